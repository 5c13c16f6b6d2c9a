#include "control/eager.h"
#include "ebb/control_flow.h"
#include "graph/emit.h"
#include "graph/node.h"
#include "graph/registry.h"
#include "ops/lists.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

bool is_in_eager_graph(const Output& flow) { return Access::edge(flow).node->graph->is_eager(); }

Output index_for(const Output& flow, const Input& index) {
  return resolve(flow.graph(), "TensorArray", as_indices(index));
}

}  // namespace

TensorArray::TensorArray(const Graph& graph, DType dtype, const Input& size,
                         const Shape& element_shape)
    : flow_(add_op(graph, find_op("TensorListReserve"), {as_indices(size)},
                   {{"element_dtype", dtype}, {"element_shape", element_shape}}, "TensorArray")
                .output(0)) {}

TensorArray::TensorArray(const Output& flow) : flow_(flow) {
  if (!ops::is_list(flow)) fail("TensorArray: {} is not the flow() of an array.", flow);
}

TensorArray TensorArray::write(const Input& index, const Output& value) const {
  const Transaction transaction(flow_);
  if (is_in_eager_graph(flow_)) {
    return TensorArray(control::eager::write(flow_, index_for(flow_, index), value));
  }
  return TensorArray(emit(find_op("TensorListSetItem"), {flow_, as_indices(index), value}));
}

Output TensorArray::read(const Input& index) const {
  const Transaction transaction(flow_);
  if (is_in_eager_graph(flow_)) return control::eager::read(flow_, index_for(flow_, index));
  return emit(find_op("TensorListGetItem"), {flow_, as_indices(index)});
}

Output TensorArray::stack() const {
  return is_in_eager_graph(flow_) ? control::eager::stack(flow_)
                                  : emit(find_op("TensorListStack"), {flow_});
}

}  // namespace ebb
