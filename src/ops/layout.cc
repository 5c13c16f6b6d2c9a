// Ops that reorder and repeat.
#include <numeric>

#include "ops/op.h"
#include "ops/sizes.h"

namespace ebb {
namespace {

// ---- Reordering ---------------------------------------------------------------------------------

constexpr OpDef kInvertPermutation{
    .type = "InvertPermutation",
    .infer =
        [](const Signature& op) {
          const InputType& order = op.input(0, Allow::kIndices, 1, 1);
          return Type{order.dtype, {size_or_unknown(order.shape, 0)}};
        },
    .lower =
        [](Lowering& op) {
          const Value order = op.input(0);
          const auto scattered = [&](Value updates) {
            return scatter_add(op.builder().full(op.dtype(), op.dims(), 0), order, updates);
          };
          const Value positions = op.builder().iota(order.size(), op.dtype());
          check_range(order, order.size(), "entry");
          check(scattered(op.builder().full(op.dtype(), op.dims(), 1)) <= 1, positions,
                "{value} appears more than once in the permutation.");
          return scattered(positions);
        },
    .gradient = no_gradient,
};

Input inverse_permutation(const Output& order) {
  if (const std::optional<Dims> known = known_ints(order)) {
    const int64_t count = std::ssize(*known);
    Dims inverse(count);
    for (int64_t i = 0; i < count; ++i) inverse[((*known)[i] + count) % count] = i;
    return inverse;
  }
  return emit(kInvertPermutation, {where(order < 0, order + size(order, order.dtype()), order)});
}

constexpr OpDef kTranspose{
    .type = "Transpose",
    .inputs = 2,
    .infer =
        [](const Signature& op) {
          const Shape x = ops::shape_described_by_input(op, {}, "one entry");
          if (!x.has_rank()) return Type{op.input(0).dtype, x};
          const std::optional<Dims> order = op.ints(1);
          if (!order) return Type{op.input(0).dtype, ops::unknown_sizes(x.rank())};
          Dims dims;
          for (const int64_t axis : op.axes(*order, x.rank())) dims.push_back(x.dims()[axis]);
          return Type{op.input(0).dtype, dims};
        },
    .lower =
        [](Lowering& op) {
          return transpose(op.input(0), op.signature().axes(op.ints(1), op.input(0).rank()));
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {ops::with_shape_of(transpose(dy, inverse_permutation(op.input(1))), op.input(0))};
    },
};

constexpr OpDef kReverse{
    .type = "ReverseV2",
    .inputs = 2,
    .infer =
        [](const Signature& op) {
          const InputType& x = op.input(0);
          op.input(1, Allow::kIndices, 0, 1);
          const std::optional<Dims> axes = op.ints(1);
          if (axes && x.shape.has_rank()) op.axes(*axes, x.shape.rank());
          return x;
        },
    .lower =
        [](Lowering& op) {
          Value x = op.input(0);
          for (const int64_t axis : op.signature().axes(op.ints(1), x.rank())) {
            x = reverse(x, static_cast<int>(axis));
          }
          return x;
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {reverse(dy, op.input(1))};
    },
};

// ---- Repeating ----------------------------------------------------------------------------------

Types infer_tile(const Signature& op) {
  const Shape x = ops::shape_described_by_input(op, {}, "one count");
  if (!x.has_rank()) return Type{op.input(0).dtype, x};
  const SomeInts times = op.some_ints(1).value_or(SomeInts(x.rank()));
  Dims dims;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::optional<int64_t> count = times[axis];
    if (count && *count < 0) op.fail("cannot repeat axis {} {} times.", axis, *count);
    dims.push_back(ops::multiply_sizes(x[axis], count.value_or(-1)));
  }
  return Type{op.input(0).dtype, dims};
}

// Each axis becomes two: which copy, along which x is broadcast, and where in it.
Values lower_tile(Lowering& op) {
  const Value x = op.input(0);
  if (op.output(0).shape.elements() == 0) return op.builder().full(op.dtype(), op.dims(), 0);
  const Dims times = op.ints(1), strides = ir::dense_strides(x.dims());
  ir::Strided copies;
  for (int axis = 0; axis < x.rank(); ++axis) {
    copies.dims.insert(copies.dims.end(), {times[axis], x.dim(axis)});
    copies.strides.insert(copies.strides.end(), {0, strides[axis]});
  }
  return reshape(view(x, copies.coalesced()), op.dims());
}

Gradients tile_gradient(const Operation& op, const Output& dy) {
  const Output x = op.input(0), times = ops::cast_if_needed(op.input(1), DType::kInt64);
  const Output pairs = flatten(stack({times, ops::sizes_of(x)}, 1));
  const Output copy_axes = range(op.graph(), 0, size(pairs), 2);
  return {ops::with_shape_of(reduce_sum(reshape(dy, pairs), copy_axes), x)};
}

constexpr OpDef kTile{
    .type = "Tile",
    .inputs = 2,
    .infer = infer_tile,
    .lower = lower_tile,
    .gradient = tile_gradient,
};

}  // namespace

OpDefs ops::layout() { return {&kTranspose, &kInvertPermutation, &kReverse, &kTile}; }

Output transpose(const Output& x) {
  const Transaction transaction(x);
  if (!x.shape().has_rank()) return transpose(x, range(x.graph(), rank(x) - 1, -1, -1));
  Dims reversed(x.shape().rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return transpose(x, reversed);
}

Output transpose(const Output& x, const Input& permutation) {
  return emit(kTranspose, {x, as_indices(permutation)});
}

Output reverse(const Output& x, const Input& axes) { return emit(kReverse, {x, as_indices(axes)}); }
Output tile(const Output& x, const Input& times) { return emit(kTile, {x, as_indices(times)}); }

}  // namespace ebb
