#include "train/summed_rows.h"

#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "graph/emit.h"

namespace ebb::train {

SummedRows::SummedRows(const IndexedSlices& slices) {
  const Output count = size(slices.indices);
  const TopK sorted = top_k(slices.indices, count);
  indices_ = sorted.values;
  const Output starts = not_equal(indices_, slice(pad(indices_, {{1, 0}}, -1), {0}, {count}));
  const Output groups = maximum(cumsum(cast(starts, DType::kInt32), 0) - 1, 0);
  sums_ =
      gather(unsorted_segment_sum(gather(slices.values, sorted.indices), groups, count), groups);

  std::vector<int64_t> column(sums_.shape().rank(), 1);
  column[0] = -1;
  first_ = reshape(starts, column);
}

Output SummedRows::once(const Output& rows) const { return where(first_, rows, 0); }

Output SummedRows::of(const Variable& table) const { return gather(read_latest(table), indices_); }

Operation SummedRows::add_to(const Variable& table, const Output& changes) const {
  return table.scatter_add(indices_, once(changes)).op();
}

}  // namespace ebb::train
