// Ops on positions: indices with a coordinate for each of several axes.
#include "ops/op.h"
#include "ops/sizes.h"

namespace ebb {
namespace {

using ops::chain_sizes;
using ops::sizes_between;

// The shape of what the positions in input `i` pick from a tensor of shape `whole`.
Shape shape_at_positions(const Signature& op, int i, const Shape& whole) {
  const InputType& indices = op.input(i, Allow::kIndices, 1, Shape::kMaxRank);
  const int64_t depth = size_or_unknown(indices.shape, -1);
  if (depth < 0 || !whole.has_rank()) return Shape::unknown();
  if (depth > whole.rank()) {
    op.fail("the positions in {} have {} coordinates: too many for the shape {}.", indices, depth,
            whole);
  }
  return chain_sizes({sizes_between(indices.shape.to_vector(), 0, indices.shape.rank() - 1),
                      sizes_between(whole.to_vector(), depth)});
}

Value vector_of_sizes(ir::Builder& builder, const Dims& values) {
  return builder.constant(Tensor({std::ssize(values)}, values));
}

// A tensor whose indexed axes are made one, and the rows that some positions then name.
struct RowsAtPositions {
  Dims table;
  Value rows;
};

RowsAtPositions rows_at_positions(Value indices, const Dims& whole) {
  const Dims leading = sizes_between(whole, 0, indices.dim(-1));
  const Value wide = cast(indices, DType::kInt64);
  check(
      (wide >= 0) & (wide < vector_of_sizes(*indices.builder, leading)), indices,
      fmt::format("index {{value}} at {{index}} is out of range for the shape {}.", Shape(whole)));
  const Value offsets = wide * vector_of_sizes(*indices.builder, ir::dense_strides(leading));
  return {chain_sizes({{ir::product(leading)}, sizes_between(whole, leading.size())}),
          reduce(ir::Reduction::kSum, offsets, {indices.rank() - 1})};
}

constexpr OpDef kGatherNd{
    .type = "GatherNd",
    .inputs = 2,
    .infer =
        [](const Signature& op) {
          return Type{op.input(0).dtype, shape_at_positions(op, 1, op.input(0).shape)};
        },
    .lower =
        [](Lowering& op) {
          const RowsAtPositions at = rows_at_positions(op.input(1), op.input(0).dims());
          return gather(reshape(op.input(0), at.table), at.rows);
        },
    // With one more axis, since TensorFlow's ScatterNd does not take a lone position.
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {
          scatter_nd(expand_dims(op.input(1), 0), expand_dims(dy, 0), ops::sizes_of(op.input(0)))};
    },
};

constexpr OpDef kScatterNd{
    .type = "ScatterNd",
    .inputs = 3,
    .infer =
        [](const Signature& op) {
          const InputType& updates = op.input(1);
          if (updates.dtype != DType::kBool) op.input(1, Allow::kNumbers);
          const Shape whole = ops::shape_from_input(op, 2);
          const Shape wanted = shape_at_positions(op, 0, whole);
          if (!updates.shape.compatible_with(wanted)) {
            op.fail("the updates {} must have the shape {}.", updates, wanted);
          }
          return Type{updates.dtype, whole};
        },
    .lower =
        [](Lowering& op) {
          const RowsAtPositions at = rows_at_positions(op.input(0), op.dims());
          // Bools are counted, so that a place is true if any of its updates is.
          const DType summed = op.dtype() == DType::kBool ? DType::kInt64 : op.dtype();
          const Value table = scatter_add(op.builder().full(summed, at.table, 0), at.rows,
                                          cast(op.input(1), summed));
          return reshape(cast(table, op.dtype()), op.dims());
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {std::nullopt, ops::with_shape_of(gather_nd(dy, op.input(0)), op.input(1))};
    },
};

Values lower_nonzero(Lowering& op) {
  ir::Builder& builder = op.builder();
  const Value x = op.input(0);
  const Value found = reshape(cast(x, DType::kBool), {x.size()});
  const Value ones = cast(found, DType::kInt64);
  const int64_t count = op.measure(reduce(ir::Reduction::kSum, ones, {0}));

  // Each element that is found sends its offset to the next free row; a scatter skips row -1.
  const Value rows = select(found, scan(ir::Reduction::kSum, ones, 0) - 1, -1);
  const Value offsets =
      scatter_add(builder.full(DType::kInt64, {count}, 0), rows, builder.iota(x.size()));
  const Value steps =
      reshape(offsets, {count, 1}) / vector_of_sizes(builder, ir::dense_strides(x.dims()));
  return map(ir::Opcode::kFloorMod, {steps, vector_of_sizes(builder, x.dims())});
}

constexpr OpDef kNonzero{
    .type = "Where",
    .infer =
        [](const Signature& op) {
          const Shape& x = op.input(0).shape;
          return Type{DType::kInt64, {-1, x.has_rank() ? x.rank() : -1}};
        },
    .lower = lower_nonzero,
    .gradient = no_gradient,
};

}  // namespace

OpDefs ops::positions() { return {&kGatherNd, &kScatterNd, &kNonzero}; }

Output gather_nd(const Output& params, const Input& indices) {
  return emit(kGatherNd, {params, as_indices(indices)});
}

Output scatter_nd(const Input& indices, const Output& updates, const Input& shape) {
  const Transaction transaction(updates);
  const Outputs places =
      ops::indices_of_one_dtype(updates.graph(), kScatterNd.type, {indices, shape});
  return emit(kScatterNd, {places[0], updates, places[1]});
}

Output nonzero(const Output& x) { return emit(kNonzero, {x}); }

}  // namespace ebb
