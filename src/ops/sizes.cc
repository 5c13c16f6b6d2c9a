#include "ops/sizes.h"

#include <algorithm>

#include "ops/op.h"

namespace ebb::ops {

Shape unknown_sizes(int64_t rank) {
  if (rank > Shape::kMaxRank) fail("a shape has at most {} axes, not {}.", Shape::kMaxRank, rank);
  return rank < 0 ? Shape::unknown() : Shape(Dims(rank, -1));
}

Shape shape_from_input(const Signature& op, int i) {
  const InputType& input = op.input(i, Allow::kIndices, 0, 1);
  const std::optional<SomeInts> sizes = op.some_ints(i);
  if (!sizes) return unknown_sizes(input.shape.elements());
  Dims dims;
  for (const std::optional<int64_t> size : *sizes) {
    if (size && *size < 0) op.fail("the shape {} holds the negative size {}.", input, *size);
    dims.push_back(size.value_or(-1));
  }
  return dims;
}

std::optional<int64_t> int_from_input(const Signature& op, int i) {
  op.input(i, Allow::kIndices, 0, 0);
  const std::optional<Dims> value = op.ints(i);
  if (!value) return std::nullopt;
  return value->front();
}

int64_t size_from_input(const Signature& op, int i, std::string_view what) {
  const std::optional<int64_t> size = int_from_input(op, i);
  if (size && *size < 0) op.fail("{} must be 0 or more, not {}.", what, *size);
  return size.value_or(-1);
}

Shape shape_described_by_input(const Signature& op, const Dims& each, std::string_view what) {
  const InputType &x = op.input(0), &list = op.input(1, Allow::kIndices);
  const Shape wanted = chain_sizes({{x.shape.has_rank() ? x.shape.rank() : -1}, each});
  const std::optional<Shape> merged = merge_shapes(wanted, list.shape);
  if (!merged) op.fail("{} must have the shape {}: {} for each axis of {}.", list, wanted, what, x);
  return x.shape.has_rank() ? x.shape : unknown_sizes((*merged)[0]);
}

int64_t add_sizes(int64_t a, int64_t b) {
  int64_t sum = -1;
  if (a >= 0 && b >= 0 && __builtin_add_overflow(a, b, &sum)) {
    fail("the size {} + {} exceeds int64.", a, b);
  }
  return sum;
}

int64_t multiply_sizes(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  int64_t product = -1;
  if (a > 0 && b > 0 && __builtin_mul_overflow(a, b, &product)) {
    fail("the size {} * {} exceeds int64.", a, b);
  }
  return product;
}

Dims sizes_between(const Dims& dims, size_t from, size_t to) {
  return {dims.data() + from, dims.data() + std::min(to, dims.size())};
}

Dims chain_sizes(std::initializer_list<Dims> parts) {
  Dims dims;
  for (const Dims& part : parts) dims.insert(dims.end(), part.begin(), part.end());
  return dims;
}

Output sizes_of(const Output& x, DType dtype) {
  const Shape known = x.shape();
  return known.is_known() ? resolve(x.graph(), "Shape", as_own(known, dtype)) : shape(x, dtype);
}

Output size_along(const Output& x, const Output& axis) {
  const Output at = expand_dims(axis, 0);
  return strided_slice(sizes_of(x), at, at, {1}, {.shrink_axis = 1});
}

Output reshape_like(const Output& value, const Output& x) {
  const Shape known = x.shape();
  if (!known.has_rank()) return reshape(value, sizes_of(x));
  const Dims dims = known.to_vector();
  const auto unknown = std::count(dims.begin(), dims.end(), -1);
  // The count of elements settles one unknown size, unless another size is 0.
  const bool settled = unknown == 0 || (unknown == 1 && !std::count(dims.begin(), dims.end(), 0));
  if (!settled) return reshape(value, sizes_of(x));
  return value.shape() == known ? value : reshape(value, dims);
}

Output with_shape_of(const Output& value, const Output& x) {
  return merge_shapes(value.shape(), x.shape()) == value.shape() ? value : reshape_like(value, x);
}

Output given_or_zeros(const Operation& op, const Gradients& dys, int i) {
  return dys[i] ? *dys[i] : zeros_like(op.output(i));
}

Output cast_if_needed(const Output& x, DType dtype) {
  return x.dtype() == dtype ? x : cast(x, dtype);
}

Outputs indices_of_one_dtype(const Graph& graph, std::string_view type,
                             std::initializer_list<Input> inputs) {
  Outputs all;
  bool wide = false;
  for (const Input& input : inputs) {
    all.push_back(resolve(graph, type, as_indices(input)));
    wide |= all.back().dtype() == DType::kInt64;
  }
  for (Output& one : all) {
    if (wide && one.dtype() == DType::kInt32) one = cast(one, DType::kInt64);
  }
  return all;
}

}  // namespace ebb::ops
