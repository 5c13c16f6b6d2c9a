// Sparse gradients: an UnsortedSegmentSum that is marked as standing for its rows.
#include "autodiff/conform.h"
#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "graph/emit.h"
#include "graph/node.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

constexpr std::string_view kSparseMarker = "_indexed_slices";

void expect_index_vector(std::string_view field, const Output& x) {
  const bool integers = x.dtype() == DType::kInt32 || x.dtype() == DType::kInt64;
  if (!integers || !x.shape().compatible_with({-1})) {
    fail("to_dense: {} must be a vector of int32 or int64, not {}.", field, x);
  }
}

// [?] + dense_shape[1:], as far as it is known.
Shape shape_of_values(const Output& dense_shape) {
  const Type& type = Access::edge(dense_shape).type();
  const int64_t rank = type.shape.elements();
  if (rank == -1) return Shape::unknown();
  if (rank < 1 || rank > Shape::kMaxRank) {
    fail("to_dense: dense_shape, {}, must have from 1 to {} sizes.", dense_shape, Shape::kMaxRank);
  }
  Dims dims(rank, -1);
  for (size_t axis = 1; axis < type.ints.size(); ++axis) dims[axis] = type.ints[axis].value_or(-1);
  return dims;
}

// The values, with whatever dense_shape tells of their static shape.
Output sharpened_values(const IndexedSlices& slices) {
  const Shape expected = shape_of_values(slices.dense_shape);
  if (!expected.compatible_with(slices.values.shape())) {
    fail("to_dense: the values are {}, but dense_shape, {}, calls for the shape {}.", slices.values,
         slices.dense_shape, expected);
  }
  if (!autodiff::knows_more(expected, slices.values.shape())) return slices.values;
  const Output count = shape(slices.indices, slices.dense_shape.dtype());
  return reshape(slices.values, concat({count, slice(slices.dense_shape, {1}, {-1})}, 0));
}

}  // namespace

Output to_dense(const IndexedSlices& slices) {
  const Graph graph = graph_of("to_dense", {slices.values, slices.indices, slices.dense_shape});
  const Transaction transaction(graph);
  expect_index_vector("indices", slices.indices);
  expect_index_vector("dense_shape", slices.dense_shape);
  const Output indices =
      slices.indices.shape().has_rank() ? slices.indices : flatten(slices.indices);
  const Output values = sharpened_values({slices.values, indices, slices.dense_shape});
  const Output rows = strided_slice(slices.dense_shape, {0}, {1}, {1}, {.shrink_axis = 1});
  const Attrs marked{{std::string(kSparseMarker), true}};
  return graph.add("UnsortedSegmentSum", {values, indices, rows}, marked).output(0);
}

std::optional<IndexedSlices> as_indexed_slices(const Output& x) {
  const Node& node = *Access::edge(x).node;
  if (node.def->type != "UnsortedSegmentSum" || !x.op().attr<bool>(kSparseMarker)) {
    return std::nullopt;
  }
  const Node& rows = *node.inputs[2].node;
  if (rows.def->type != "StridedSlice") return std::nullopt;
  return IndexedSlices{Access::output(node.inputs[0]), Access::output(node.inputs[1]),
                       Access::output(rows.inputs[0])};
}

}  // namespace ebb
