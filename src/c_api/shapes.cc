// What is known of an output's shape before running.
#include <algorithm>

#include "c_api/graph.h"
#include "graph/signature.h"

namespace ebb::c_api {
namespace {

Shape known_shape(TF_Graph* graph, TF_Output output) {
  NodeTable& table = *given(graph, "The graph").table;
  table.member(output, "The output");
  const TF_DataType type = TF_OperationOutputType(output);
  if (type == TF_RESOURCE || type == TF_VARIANT) return {};  // A handle is a scalar.
  const std::scoped_lock lock(table.mutex);
  return output.oper->shaped[output.index].shape();
}

}  // namespace
}  // namespace ebb::c_api

using namespace ebb::c_api;

int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status) {
  return guarded(status, -1, [&] {
    const ebb::Shape shape = known_shape(graph, output);
    return shape.has_rank() ? shape.rank() : -1;
  });
}

void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims,
                            TF_Status* status) {
  guarded(status, [&] {
    const ebb::Shape shape = known_shape(graph, output);
    if (num_dims != (shape.has_rank() ? shape.rank() : -1)) {
      refuse(TF_INVALID_ARGUMENT, "\"{}\" has the shape {}, but num_dims is {}.", name_of(output),
             shape, num_dims);
    }
    std::ranges::copy(shape.dims(), given_array(dims, shape.dims().size(), "dims").begin());
  });
}

void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims, int num_dims,
                            TF_Status* status) {
  guarded(status, [&] {
    const ebb::Shape known = known_shape(graph, output);
    if (num_dims == -1) return;
    const std::span sizes = given_array(dims, num_dims, "dims");
    const ebb::Shape told = std::vector(sizes.begin(), sizes.end());
    const std::optional<ebb::Shape> both = ebb::merge_shapes(known, told);
    if (!both) {
      refuse(TF_INVALID_ARGUMENT, "\"{}\" has the shape {}, so it cannot have {}.", name_of(output),
             known, told);
    }
    if (*both == known) return;
    // An Operation never changes, so later nodes read through one that has the shape.
    const std::scoped_lock lock(graph->table->mutex);
    ebb::Output& shaped = output.oper->shaped[output.index];
    shaped = shaped.graph()
                 .add("PlaceholderWithDefault", {shaped}, {{"shape", *both}},
                      output.oper->def.name() + "/_/shaped")
                 .output(0);
  });
}
