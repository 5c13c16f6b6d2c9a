#include "ops/axes.h"

#include <algorithm>

#include "ops/op.h"
#include "ops/sizes.h"

namespace ebb::ops {
namespace {

// bool [rank]: which axes of `x` are among `axes`.
Output axis_mask(const Output& x, const Output& axes) {
  const Output count = rank(x);
  const Output listed = floor_mod(cast(flatten(axes), DType::kInt32), count);
  return reduce_any(equal(expand_dims(range(x.graph(), 0, count), 1), listed), 1);
}

// The positions of the elements of an integer vector, smallest first; ties keep their order.
Output ascending_order(const Output& keys) { return top_k(-keys, size(keys)).indices; }

}  // namespace

Output group_size(const Output& x, const Output& reduced, DType dtype) {
  const int64_t elements = x.shape().elements(), groups = reduced.shape().elements();
  if (elements >= 0 && groups >= 0) {
    return constant(x.graph(), Tensor(elements / std::max<int64_t>(groups, 1)).cast(dtype));
  }
  return cast(floor_div(size(x, DType::kInt64), maximum(size(reduced, DType::kInt64), 1)), dtype);
}

Output with_axes_restored(const Output& reduced, const Output& x, const Output& axes) {
  if (reduced.shape() == Shape{}) return reduced;
  std::optional<Dims> known = known_ints(axes);
  if (known && known->size() == 1) return expand_dims(reduced, known->front());
  if (!known || !x.shape().has_rank()) {
    return reshape(reduced, where(axis_mask(x, axes), 1, sizes_of(x)));
  }
  for (int64_t& axis : *known) axis += axis < 0 ? x.shape().rank() : 0;
  std::sort(known->begin(), known->end());
  // Broadcasting supplies leading axes by itself.
  const bool leading = known->empty() || known->back() + 1 == std::ssize(*known);
  return leading ? reduced : expand_dims(reduced, *known);
}

GroupsAsRows::GroupsAsRows(const Output& x, const Output& axes) : sizes_(sizes_of(x)) {
  const Output grouped = axis_mask(x, axes);
  order_ = ascending_order(cast(grouped, DType::kInt32));
  rows_ = reduce_prod(where(grouped, 1, sizes_));
  columns_ = reduce_prod(where(grouped, sizes_, 1));
}

Output GroupsAsRows::to_rows(const Output& like_x) const {
  return reshape(transpose(like_x, order_), {rows_, columns_});
}

Output GroupsAsRows::from_rows(const Output& matrix) const {
  const Output reordered = reshape(matrix, gather(sizes_, order_));
  // The last reshape moves nothing: it tells inference what is known of the shape.
  return reshape(transpose(reordered, ascending_order(order_)), sizes_);
}

}  // namespace ebb::ops
