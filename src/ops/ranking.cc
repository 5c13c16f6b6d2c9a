// Where the largest and smallest elements are.
#include <limits>

#include "ops/op.h"
#include "ops/sizes.h"

namespace ebb {
namespace {

// The dtype that `attribute` asks for, which must hold every position along an axis of `size`.
DType position_dtype(const Signature& op, std::string_view attribute, int64_t size) {
  const DType dtype = op.attr<DType>(attribute);
  if (dtype != DType::kInt32 && dtype != DType::kInt64) {
    op.fail("{} must be int32 or int64, not {}.", attribute, dtype);
  }
  if (dtype == DType::kInt32 && size - 1 > std::numeric_limits<int32_t>::max()) {
    op.fail("int32 cannot hold the positions along an axis of size {}.", size);
  }
  return dtype;
}

Types infer_arg_extreme(const Signature& op) {
  const Allow allowed = op.input(0).dtype == DType::kBool ? Allow::kBool : Allow::kNumbers;
  const InputType& x = op.input(0, allowed, 1, Shape::kMaxRank);
  const std::optional<int64_t> given = ops::int_from_input(op, 1);
  if (!x.shape.has_rank() || !given) {
    const Shape shape = x.shape.has_rank() ? ops::unknown_sizes(x.shape.rank() - 1) : x.shape;
    return Type{position_dtype(op, "output_type", -1), shape};
  }
  const int axis = op.axis(*given, x.shape.rank());
  if (x.shape[axis] == 0) op.fail("axis {} of {} is empty, so it has no extreme.", axis, x);
  Dims dims = x.shape.to_vector();
  dims.erase(dims.begin() + axis);
  return Type{position_dtype(op, "output_type", x.shape[axis]), dims};
}

template <ir::Reduction kReduction>
constexpr OpDef arg_extreme(std::string_view type) {
  return {
      .type = type,
      .inputs = 2,
      .attrs =
          [] {
            return AttrDefs{AttrDef{"output_type", DType::kInt64}};
          },
      .infer = infer_arg_extreme,
      .lower =
          [](Lowering& op) {
            const Value x = op.input(0);
            const Dims axes = op.signature().axes(op.ints(1), x.rank());
            return cast(reduce(kReduction, x, axes), op.dtype());
          },
      .gradient = no_gradient,
  };
}

constexpr OpDef kArgMax = arg_extreme<ir::Reduction::kArgMax>("ArgMax");
constexpr OpDef kArgMin = arg_extreme<ir::Reduction::kArgMin>("ArgMin");

Types infer_top_k(const Signature& op) {
  const InputType& x = op.input(0, Allow::kNumbers, 1, Shape::kMaxRank);
  const int64_t length = size_or_unknown(x.shape, -1), k = ops::size_from_input(op, 1, "k");
  if (length >= 0 && k > length) {
    op.fail("k is {}, but the last axis of {} has size {}.", k, x, length);
  }
  const Shape shape = x.shape.has_rank() ? x.shape.with_size(-1, k) : x.shape;
  return std::vector<Type>{{x.dtype, shape}, {position_dtype(op, "index_type", length), shape}};
}

Values lower_top_k(Lowering& op) {
  const Value x = op.input(0);
  Dims column = op.dims();
  const Value indices = top_indices(x, column.back());
  if (indices.size() == 0) {
    return std::vector{op.builder().full(x.dtype(), column, 0), cast(indices, op.dtype(1))};
  }
  column.back() = 1;
  const Value row_starts = reshape(op.builder().iota(ir::product(column)), column) * x.dim(-1);
  const Value values = gather(reshape(x, {x.size()}), row_starts + indices);
  return std::vector{values, cast(indices, op.dtype(1))};
}

// Each value's gradient goes back to where it came from, in the flattened input.
Gradients top_k_gradient(const Operation& op, const Gradients& dys) {
  if (!dys[0]) return {};
  const Output x = op.input(0), sizes = ops::sizes_of(x), count = size(x, DType::kInt64);
  const Output row_starts = range(x.graph(), 0, count, maximum(sizes[-1], 1));
  const Output indices =
      reshape(cast(op.output(1), DType::kInt64), {size(row_starts, DType::kInt64), op.input(1)});
  const Output places = flatten(expand_dims(row_starts, 1) + indices);
  return {reshape(unsorted_segment_sum(flatten(*dys[0]), places, count), sizes)};
}

// The result is always sorted, which "sorted = false" allows too.
constexpr OpDef kTopK{
    .type = "TopKV2",
    .inputs = 2,
    .attrs =
        [] {
          return AttrDefs{{"sorted", true}, {"index_type", DType::kInt32}};
        },
    .infer = infer_top_k,
    .lower = lower_top_k,
    .gradient = top_k_gradient,
};

}  // namespace

OpDefs ops::ranking() { return {&kArgMax, &kArgMin, &kTopK}; }

Output argmax(const Output& x, const Input& axis) { return emit(kArgMax, {x, as_indices(axis)}); }
Output argmin(const Output& x, const Input& axis) { return emit(kArgMin, {x, as_indices(axis)}); }

TopK top_k(const Output& x, const Input& k) {
  const Operation op = add_op(x.graph(), kTopK, {x, as_indices(k)});
  return {op.output(0), op.output(1)};
}

}  // namespace ebb
