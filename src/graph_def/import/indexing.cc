// Stitching, partitions, segments, sets and distinct values.
#include <algorithm>
#include <numeric>

#include "graph/emit.h"
#include "graph_def/import/conversion.h"

namespace ebb::graph_def {
namespace {

Output wide_size(const Output& x) { return size(x, DType::kInt64); }
Output wide(const Output& x) { return x.dtype() == DType::kInt64 ? x : cast(x, DType::kInt64); }

// The sizes of `x` from axis `first` on.
Output sizes_from_axis(const Output& x, const Output& first) {
  return slice(shape(x, DType::kInt64), wide(expand_dims(first, 0)), Dims{-1});
}

// `data`, with one axis in place of the leading ones that it shares with `indices`.
Output as_rows(const Output& data, const Output& indices) {
  if (const Shape own = indices.shape(); own.has_rank() && own.rank() == 1) return data;
  const Output row = sizes_from_axis(data, rank(indices));
  return reshape(data, concat({expand_dims(wide_size(indices), 0), row}, 0));
}

Output true_positions(const Output& mask) { return flatten(nonzero(mask)); }

// A vector in descending order. Equal values keep their order, and form a run.
struct Runs {
  explicit Runs(const Output& x) {
    const TopK sorted = top_k(x, size(x));
    const Output steps = range(x.graph(), 0, size(x)), last = size(x) - 1;
    values = sorted.values;
    positions = wide(sorted.indices);
    starts = logical_or(equal(steps, 0), not_equal(values, gather(values, maximum(steps - 1, 0))));
    ends = logical_or(equal(steps, last), gather(starts, minimum(steps + 1, last)));
  }

  Output values, positions, starts, ends;
};

// For each number below `count`, 1 + its last position in the vector `indices`, or 0.
Output last_positions(const Output& indices, const Output& count) {
  const Runs runs(indices);
  return scatter_nd(expand_dims(wide(runs.values), 1), where(runs.ends, runs.positions + 1, 0),
                    wide(expand_dims(count, 0)));
}

// The usual case, in which a gradient stitches a shape, is settled here.
std::optional<Dims> constant_stitch(const Outputs& indices) {
  constexpr int64_t kLargest = 1 << 16;
  Dims sources;
  int64_t position = 0;
  for (const Output& part : indices) {
    const std::optional<Dims> known = known_ints(part);
    if (!known) return std::nullopt;
    for (const int64_t index : *known) {
      if (index < 0 || index > kLargest) return std::nullopt;
      if (index >= std::ssize(sources)) sources.resize(index + 1);
      sources[index] = position++;
    }
  }
  return sources;
}

Output convert_stitch(Conversion& c) {
  const int count = static_cast<int>(c.inputs().size()) / 2;
  const Outputs indices(c.inputs().begin(), c.inputs().begin() + count);
  Outputs flat, rows;
  for (int i = 0; i < count; ++i) rows.push_back(as_rows(c.input(count + i), indices[i]));
  const Output all = concat(rows, 0);
  if (const std::optional<Dims> sources = constant_stitch(indices)) return gather(all, *sources);
  for (const Output& part : indices) flat.push_back(flatten(part));
  const Output targets = concat(flat, 0), length = maximum(reduce_max(targets), -1) + 1;
  return gather(all, maximum(last_positions(targets, length) - 1, 0));
}

Outputs convert_partition(Conversion& c) {
  const Output rows = as_rows(c.input(0), c.input(1)), ids = flatten(c.input(1));
  const int64_t count = std::ssize(types_of(c.node(), *find_signature(c.node().op()),
                                            find_signature(c.node().op())->output_arg()));
  const Output worst = where(reduce_any(ids < 0), reduce_min(ids), reduce_max(ids));
  const Output valid = reduce_all(logical_and(ids >= 0, ids < count));
  c.add_check(valid, worst, "there is no partition {value}.");
  Outputs parts;
  for (int64_t i = 0; i < count; ++i) parts.push_back(gather(rows, true_positions(equal(ids, i))));
  return parts;
}

// The values in the order of their first appearance, and each element's place among them.
Outputs convert_unique(Conversion& c) {
  const Output x = with_shape(c.input(0), {-1}), count = wide_size(x);
  const Runs runs(x);
  const Output starts = wide(runs.starts), run_numbers = cumsum(starts, 0) - 1;
  const Output is_first = unsorted_segment_sum(starts, runs.positions, count);
  const Output firsts = unsorted_segment_sum(starts * runs.positions, run_numbers, count);
  const Output sorted_places = gather(cumsum(is_first, 0) - 1, gather(firsts, run_numbers));
  const Output places = unsorted_segment_sum(sorted_places, runs.positions, count);

  const auto dtype = c.attr<DType>("out_idx");
  Outputs outputs{gather(x, true_positions(is_first)), cast(places, dtype)};
  if (c.node().op() == "UniqueWithCounts") {
    outputs.push_back(unsorted_segment_sum(ones_like(outputs[1]), places, size(outputs[0])));
  }
  return outputs;
}

Outputs convert_list_diff(Conversion& c) {
  const Output x = c.input(0);
  const Output kept = true_positions(reduce_all(not_equal(expand_dims(x, 1), c.input(1)), 1));
  return {gather(x, kept), cast(kept, c.attr<DType>("out_idx"))};
}

Output without_last(const Output& vector) { return strided_slice(vector, {0}, {-1}, {1}); }

// Each row is a set. The result is sparse: indices, values that ascend in each row, and a shape.
Outputs convert_set_operation(Conversion& c) {
  const Output a = c.input(0), b = c.input(1), groups = without_last(shape(a, DType::kInt64));
  const Output others = without_last(shape(b, DType::kInt64));
  const Output alike = reduce_all(equal(groups, others));
  c.add_check(alike, reduce_prod(others),
              "the {value} sets of its second input are not laid out as the first's.");
  const Output both = concat({a, b}, -1), count = shape(both)[-1];
  const Output x = reverse(top_k(both, count).values, {-1}), steps = range(c.graph(), 0, count);
  const auto is_in = [&](const Output& set) {
    return reduce_any(equal(expand_dims(x, -1), expand_dims(set, -2)), -1);
  };
  const Output previous = gather(x, maximum(steps - 1, 0), {.axis = -1});
  Output kept = logical_or(equal(steps, 0), not_equal(x, previous));
  const auto operation = c.attr<std::string>("set_operation");
  if (operation == "a-b" || operation == "b-a") {
    kept = logical_and(kept, logical_not(is_in(operation == "a-b" ? b : a)));
  } else if (operation == "intersection") {
    kept = logical_and(kept, logical_and(is_in(a), is_in(b)));
  } else if (operation != "union") {
    fail(R"(its set_operation is "{}", not a-b, b-a, intersection or union.)", operation);
  }
  const Output at = nonzero(kept), places = gather_nd(cumsum(wide(kept), -1) - 1, at);
  const Output rows = gather(at, range(c.graph(), 0, size(groups)), {.axis = 1});
  const Output longest = maximum(reduce_max(places), -1) + 1;
  return {concat({rows, expand_dims(places, 1)}, 1), gather_nd(x, at),
          concat({groups, expand_dims(longest, 0)}, 0)};
}

Output convert_sparse_to_dense(Conversion& c) {
  const Output sizes = c.input(1), given = c.input(0);
  const Output at = reshape(given, {-1, size(sizes)});
  const Output count = shape(at)[0], values = broadcast_to(c.input(2), expand_dims(count, 0));
  const Output hits = scatter_nd(at, ones(c.graph(), expand_dims(count, 0), DType::kInt32), sizes);
  const Output distinct = reduce_all(hits <= 1);
  c.add_check(distinct, reduce_max(hits), "an index is given {value} times.");
  const Output sources = scatter_nd(at, range(c.graph(), 0, count) + 1, sizes);
  return gather(concat({expand_dims(c.input(3), 0), values}, 0), sources);
}

Output segment_sums(const Output& data, const Output& ids) {
  return unsorted_segment_sum(data, ids, maximum(reduce_max(ids), -1) + 1);
}

Output segment_means(const Output& data, const Output& ids) {
  return segment_sums(data, ids) / maximum(segment_sums(ones_like(data), ids), 1);
}

template <Output (*kReduce)(const Output&, const Output&)>
Output convert_sparse_segments(Conversion& c) {
  return kReduce(gather(c.input(0), c.input(1)), c.input(2));
}

// Version 2 gives only the rows that were used, and their numbers in ascending order.
Outputs convert_sparse_segments_grad(Conversion& c) {
  const Output indices = c.input(1), ids = c.input(2);
  Output rows = gather(c.input(0), ids);
  if (c.node().op().starts_with("SparseSegmentMean")) {
    rows = rows / gather(segment_sums(ones_like(rows), ids), ids);
  }
  const Output dense = unsorted_segment_sum(rows, indices, c.input(3));
  if (!c.node().op().ends_with("V2")) return {dense};
  const Runs runs(indices);
  const Output used = reverse(gather(runs.values, true_positions(runs.starts)), {0});
  return {gather(dense, used), used};
}

Output convert_bucketize(Conversion& c) {
  const auto bounds = c.attr<std::vector<double>>("boundaries");
  if (!std::ranges::is_sorted(bounds)) fail("its boundaries must be in ascending order.");
  // TensorFlow compares an integer with them as a float32.
  const Output x = is_floating(c.input(0).dtype()) ? c.input(0) : cast(c.input(0), DType::kFloat32);
  const Tensor limits = Tensor({std::ssize(bounds)}, bounds).cast(x.dtype());
  return reduce_sum(cast(logical_not(expand_dims(x, -1) < limits), DType::kInt32), -1);
}

Output convert_tensor_scatter_add(Conversion& c) {
  const Output x = c.input(0),
               sums = scatter_nd(c.input(1), c.input(2), shape(x, c.input(1).dtype()));
  return c.node().op() == "TensorScatterAdd" ? x + sums : x - sums;
}

// The positions of the indexed slices stand in for indices of several axes.
Output convert_tensor_scatter_update(Conversion& c) {
  const Output x = c.input(0), sizes = shape(x, DType::kInt64), depth = shape(c.input(1))[-1];
  const Output leading = slice(sizes, {0}, expand_dims(depth, 0)), count = reduce_prod(leading);
  const Output numbers = reshape(range(c.graph(), 0, count), leading);
  const Output rows =
      with_rows_replaced(as_rows(x, numbers), gather_nd(numbers, c.input(1)), c.input(2));
  return with_shape(reshape(rows, sizes), x.shape());
}

}  // namespace

Output with_rows_replaced(const Output& rows, const Output& indices, const Output& updates) {
  const Output count = shape(rows, DType::kInt64)[0], flat = flatten(indices);
  const Output wanted =
      concat({shape(indices, DType::kInt64), sizes_from_axis(rows, constant(rows.graph(), 1))}, 0);
  const Output last = last_positions(flat, count);
  const Output sources = where(last > 0, count + last - 1, range(rows.graph(), 0, count));
  const Output both = concat({rows, as_rows(broadcast_to(updates, wanted), indices)}, 0);
  return with_shape(gather(both, sources), rows.shape());
}

Converters converters::indexing() {
  return {
      {"Gather", [](Conversion& c) { return gather(c.input(0), c.input(1)); }},
      {"DynamicStitch", convert_stitch},
      {"ParallelDynamicStitch", convert_stitch},
      {"DynamicPartition", convert_partition},
      {"Unique", convert_unique},
      {"UniqueWithCounts", convert_unique},
      {"ListDiff", convert_list_diff},
      {"SegmentSum", [](Conversion& c) { return segment_sums(c.input(0), c.input(1)); }},
      {"SegmentMean", [](Conversion& c) { return segment_means(c.input(0), c.input(1)); }},
      {"SparseSegmentSum", convert_sparse_segments<segment_sums>},
      {"SparseSegmentMean", convert_sparse_segments<segment_means>},
      {"SparseSegmentSumGrad", convert_sparse_segments_grad},
      {"SparseSegmentSumGradV2", convert_sparse_segments_grad},
      {"SparseSegmentMeanGrad", convert_sparse_segments_grad},
      {"SparseSegmentMeanGradV2", convert_sparse_segments_grad},
      {"Bucketize", convert_bucketize},
      {"SparseToDense", convert_sparse_to_dense},
      {"DenseToDenseSetOperation", convert_set_operation},
      {"TensorScatterAdd", convert_tensor_scatter_add},
      {"TensorScatterSub", convert_tensor_scatter_add},
      {"TensorScatterUpdate", convert_tensor_scatter_update},
  };
}

}  // namespace ebb::graph_def
