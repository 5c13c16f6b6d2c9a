// Ops that read or write at indices along one axis.
#include <limits>

#include "ebb/gradients.h"
#include "ops/op.h"
#include "ops/sizes.h"

namespace ebb {
namespace {

using ops::chain_sizes;
using ops::sizes_between;

// ---- Gathering ----------------------------------------------------------------------------------

size_t count_batch_axes(const Signature& op) {
  const int64_t given = op.attr<int64_t>("batch_dims"), most = op.input(1).shape.rank();
  if (given < -most || given > most) {
    op.fail("batch_dims must be from {} to {} for {}, not {}.", -most, most, op.input(1), given);
  }
  return given < 0 ? given + most : given;
}

// The known elements of a vector at known indices.
SomeInts gathered_ints(const Signature& op) {
  const SomeInts& all = op.passed_ints(0);
  if (all.empty() || op.input(0).shape.rank() != 1) return {};
  SomeInts picked;
  for (const std::optional<int64_t> index : op.passed_ints(1)) {
    const bool known = index && *index >= 0 && *index < std::ssize(all);
    picked.push_back(known ? all[*index] : std::nullopt);
  }
  return picked;
}

Types infer_gather(const Signature& op) {
  const InputType& params = op.input(0, Allow::kAnything, 1, Shape::kMaxRank);
  const InputType& indices = op.input(1, Allow::kIndices);
  const std::optional<int64_t> given = ops::int_from_input(op, 2);
  if (!params.shape.has_rank()) return Type{params.dtype, Shape::unknown()};
  const size_t axis = op.axis(given.value_or(-1), params.shape.rank());
  if (!indices.shape.has_rank()) return Type{params.dtype, Shape::unknown()};

  const size_t batch = count_batch_axes(op);
  if (batch > axis) op.fail("the axis, {}, must come after the {} batch axes.", axis, batch);
  const Dims from = params.shape.to_vector(), picks = indices.shape.to_vector();
  const std::optional<Shape> shared =
      merge_shapes(sizes_between(from, 0, batch), sizes_between(picks, 0, batch));
  if (!shared) op.fail("the batch sizes of {} and {} differ.", params, indices);

  const Shape result = chain_sizes({shared->to_vector(), sizes_between(from, batch, axis),
                                    sizes_between(picks, batch), sizes_between(from, axis + 1)});
  if (!given) return Type{params.dtype, ops::unknown_sizes(result.rank())};
  return Type{params.dtype, result, gathered_ints(op)};
}

Values lower_gather(Lowering& op) {
  const Value params = op.input(0), indices = op.input(1);
  const int axis = op.signature().axis(op.ints(2)[0], params.rank());
  const int64_t size = params.dim(axis);
  check_range(indices, size, "index");
  const size_t batch = count_batch_axes(op.signature());
  if (batch == 0) return gather(params, indices, axis);

  // All the axes up to `axis` become one, in which each run of `size` rows has its own indices.
  const Dims from = params.dims();
  const int64_t batches = ir::product(sizes_between(from, 0, batch));
  const int64_t runs = ir::product(sizes_between(from, batch, axis));
  const int64_t picks = ir::product(sizes_between(indices.dims(), batch));
  const Value starts = reshape(op.builder().iota(batches * runs), {batches, runs, 1}) * size;
  const Value rows = starts + reshape(cast(indices, DType::kInt64), {batches, 1, picks});
  const Dims table{batches * runs * size, ir::product(sizes_between(from, axis + 1))};
  return reshape(gather(reshape(params, table), rows), op.dims());
}

// The entries of a vector before, or from, a scalar position, which may count from the end.
Output entries_before(const Output& list, const Output& position) {
  return strided_slice(list, {0}, {position}, {1});
}
Output entries_from(const Output& list, const Input& position) {
  const Output begin = expand_dims(constant(list.graph(), position), 0);
  return strided_slice(list, begin, begin, {1}, {.end = 1});
}

Output gradient_of_rows(const Output& params, const Output& indices, const Output& dy) {
  const Output whole = ops::sizes_of(params);
  if (indices.shape().has_rank() && indices.shape().rank() == 1) {
    return to_dense({dy, indices, whole});
  }
  const Output count = expand_dims(size(indices, DType::kInt64), 0);
  const Output rows = reshape(dy, concat({count, entries_from(whole, 1)}, 0));
  return to_dense({rows, flatten(indices), whole});
}

// Sees params as [batches, outer, size, inner] and indices as [batches, picks], and adds up each
// batch's picks as rows of one table.
Output gradient_along_axis(const Operation& op, const Output& dy) {
  const Output params = op.input(0), indices = op.input(1), axis = op.input(2);
  const Output from = ops::sizes_of(params), of_indices = ops::sizes_of(indices);
  const int64_t given = op.attr<int64_t>("batch_dims");
  const Output batch = given < 0 ? rank(indices) + given : constant(op.graph(), given);

  const Output batches = reduce_prod(entries_before(of_indices, batch));
  const Output picks = reduce_prod(entries_from(of_indices, batch));
  const Output outer = reduce_prod(entries_from(entries_before(from, axis), batch));
  const Output size = ops::size_along(params, axis);
  const Output inner = reduce_prod(entries_from(entries_from(from, axis), 1));

  // Gathering from a range checks the indices, even in a run that skips the forward op.
  const Output checked = gather(range(op.graph(), 0, size), indices);
  const Output starts = expand_dims(range(op.graph(), 0, batches) * size, 1);
  const Output rows = starts + reshape(checked, {batches, picks});
  const Output picked = transpose(reshape(dy, {batches, outer, picks, inner}), {0, 2, 1, 3});
  const Output table = unsorted_segment_sum(picked, rows, batches * size);
  return ops::reshape_like(transpose(reshape(table, {batches, size, outer, inner}), {0, 2, 1, 3}),
                           params);
}

Gradients gather_gradient(const Operation& op, const Output& dy) {
  const Shape params = op.input(0).shape();
  const std::optional<Dims> axis = known_ints(op.input(2));
  const bool first =
      axis && (axis->front() == 0 || (params.has_rank() && axis->front() == -params.rank()));
  // Batch axes come before the axis, so the first has none.
  return {first ? gradient_of_rows(op.input(0), op.input(1), dy) : gradient_along_axis(op, dy)};
}

constexpr OpDef kGather{
    .type = "GatherV2",
    .inputs = 3,
    .attrs =
        [] {
          return AttrDefs{{"batch_dims", int64_t{0}}};
        },
    .infer = infer_gather,
    .lower = lower_gather,
    .gradient = gather_gradient,
};

// ---- Adding up ----------------------------------------------------------------------------------

Types infer_segment_sum(const Signature& op) {
  const InputType &data = op.input(0, Allow::kNumbers), &ids = op.input(1, Allow::kIndices);
  const int64_t segments = ops::size_from_input(op, 2, "the number of segments");
  if (!data.shape.has_rank() || !ids.shape.has_rank()) return Type{data.dtype, Shape::unknown()};
  const Dims dims = data.shape.to_vector();
  if (!ids.shape.compatible_with(sizes_between(dims, 0, ids.shape.rank()))) {
    op.fail("the shape of {} must begin with that of the ids, {}.", data, ids);
  }
  return Type{data.dtype, chain_sizes({{segments}, sizes_between(dims, ids.shape.rank())})};
}

// Unlike check_range(), this lets a negative index pass: it means none.
void check_below(Value indices, int64_t limit, std::string_view what) {
  if (indices.dtype() == DType::kInt32 && limit > std::numeric_limits<int32_t>::max()) return;
  check(indices < limit, indices,
        fmt::format("{} {{value}}{} is not in [0, {}).", what,
                    indices.rank() == 0 ? "" : " at {index}", limit));
}

// Set by to_dense(), whose ids are indices of rows: a negative one is a mistake there.
constexpr const char* kIndexedSlices = "_indexed_slices";

constexpr OpDef kSegmentSum{
    .type = "UnsortedSegmentSum",
    .inputs = 3,
    .attrs =
        [] {
          return AttrDefs{AttrDef{kIndexedSlices, false}};
        },
    .infer = infer_segment_sum,
    .lower =
        [](Lowering& op) {
          if (op.attr<bool>(kIndexedSlices)) {
            check_range(op.input(1), op.dims()[0], "index");
          } else {
            check_below(op.input(1), op.dims()[0], "id");
          }
          return scatter_add(op.builder().full(op.dtype(), op.dims(), 0), op.input(1), op.input(0));
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      if (op.attr<bool>(kIndexedSlices)) return {gather(dy, op.input(1))};
      // The negative ids read a row of zeros that is put before the others.
      const Output none = expand_dims(
          zeros(op.graph(), entries_from(ops::sizes_of(op.output(0)), 1), dy.dtype()), 0);
      const Output rows = gather(concat({none, dy}, 0), maximum(op.input(1), -1) + 1);
      return {ops::with_shape_of(rows, op.input(0))};
    },
};

// ---- One-hot rows -------------------------------------------------------------------------------

int one_hot_axis(const Signature& op) {
  return op.axis(op.attr<int64_t>("axis"), op.input(0).shape.rank() + 1);
}

Types infer_one_hot(const Signature& op) {
  const InputType& indices = op.input(0);
  if (!is_integer(indices.dtype)) op.fail("{} must be int32, int64 or uint8.", indices);
  const int64_t depth = ops::size_from_input(op, 1, "the depth");
  const DType dtype = op.input(2, Allow::kAnything, 0, 0).dtype;
  op.input(3, Allow::kAnything, 0, 0);
  op.expect_same_dtype(2, 3);
  if (!indices.shape.has_rank()) return Type{dtype, indices.shape};
  Dims dims = indices.shape.to_vector();
  dims.insert(dims.begin() + one_hot_axis(op), depth);
  return Type{dtype, dims};
}

Values lower_one_hot(Lowering& op) {
  const int axis = one_hot_axis(op.signature());
  const Shape& result = op.output(0).shape;
  const int64_t depth = result[axis];
  const bool wide =
      op.input(0).dtype() == DType::kInt64 || depth > std::numeric_limits<int32_t>::max();
  const Value indices = cast(op.input(0), wide ? DType::kInt64 : DType::kInt32);
  check_below(indices, depth, "index");
  const Dims along = chain_sizes({{depth}, Dims(indices.rank() - axis, 1)});
  const Value hot = equal(reshape(indices, result.with_size(axis, 1).to_vector()),
                          reshape(op.builder().iota(depth, indices.dtype()), along));
  return select(hot, op.input(2), op.input(3));
}

Gradients one_hot_gradient(const Operation& op, const Output& dy) {
  const Graph graph = op.graph();
  const Outputs inputs{op.input(0), op.input(1), constant(graph, true), constant(graph, false)};
  const Output hot = graph.add("OneHot", inputs, {{"axis", op.attr<int64_t>("axis")}}).output(0);
  return {std::nullopt, std::nullopt, reduce_sum(where(hot, dy, 0)), reduce_sum(where(hot, 0, dy))};
}

constexpr OpDef kOneHot{
    .type = "OneHot",
    .inputs = 4,
    .attrs =
        [] {
          return AttrDefs{{"axis", int64_t{-1}}};
        },
    .infer = infer_one_hot,
    .lower = lower_one_hot,
    .gradient = one_hot_gradient,
};

}  // namespace

OpDefs ops::gathering() { return {&kGather, &kSegmentSum, &kOneHot}; }

Output gather(const Output& params, const Input& indices, const GatherOptions& options) {
  return emit(kGather, {params, as_indices(indices), as_indices(options.axis)},
              {{"batch_dims", options.batch_dims}});
}

Output unsorted_segment_sum(const Output& data, const Input& ids, const Input& segments) {
  return emit(kSegmentSum, {data, as_indices(ids), as_indices(segments)});
}

Output one_hot(const Output& indices, const Input& depth, DType dtype) {
  if (dtype == DType::kString) fail("OneHot: a string cannot be 1.");
  return emit(kOneHot, {indices, as_own(depth, DType::kInt32), as_own(Tensor(1).cast(dtype)),
                        as_own(Tensor::zeros(dtype, {}))});
}

}  // namespace ebb
