// What the gradients of reductions and scans ask about axes that may be known only at run time.
#pragma once

#include "ebb/input.h"

namespace ebb::ops {

/// How many elements of `x` went into each element of `reduced`, as a scalar of `dtype`.
/// It may be anything if `reduced` is empty.
Output group_size(const Output& x, const Output& reduced, DType dtype);

/// `reduced`, which is shaped like a reduction of `x` that dropped `axes`, made to broadcast
/// against `x`.
Output with_axes_restored(const Output& reduced, const Output& x, const Output& axes);

/// Sees tensors shaped like `x` as matrices, with a row for each group that `axes` span.
class GroupsAsRows {
 public:
  GroupsAsRows(const Output& x, const Output& axes);

  Output to_rows(const Output& like_x) const;
  Output from_rows(const Output& matrix) const;

 private:
  Output sizes_, order_, rows_, columns_;
};

}  // namespace ebb::ops
