// Rectangular parts of tensors.
#pragma once

#include "ir/strides.h"

namespace ebb::plan {

struct Box {
  ir::Dims begin, count;
};

/// `count` elements of `dims` from `first` on, in row-major order, which are known to form a box.
Box box_of(const ir::Dims& dims, int64_t first, int64_t count);

/// Part of the matrices `dims`. The last axis of `cut` goes to their rows, their columns or
/// neither, and the others to their batch.
Box box_of_matrices(const ir::Dims& dims, const Box& cut, bool cuts_rows, bool cuts_columns);

ir::Strided narrowed(ir::Strided window, const Box& box);

}  // namespace ebb::plan
