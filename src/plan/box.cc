#include "plan/box.h"

#include <algorithm>

namespace ebb::plan {

Box box_of(const ir::Dims& dims, int64_t first, int64_t count) {
  const ir::Dims strides = ir::dense_strides(dims);
  Box box;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    box.begin.push_back(first / strides[axis] % dims[axis]);
    box.count.push_back(std::clamp<int64_t>(count / strides[axis], 1, dims[axis]));
  }
  return box;
}

Box box_of_matrices(const ir::Dims& dims, const Box& cut, bool cuts_rows, bool cuts_columns) {
  Box box{ir::Dims(dims.size()), dims};
  std::copy(cut.begin.begin(), cut.begin.end() - 1, box.begin.begin());
  std::copy(cut.count.begin(), cut.count.end() - 1, box.count.begin());
  if (cuts_rows || cuts_columns) {
    const size_t axis = dims.size() - (cuts_rows ? 2 : 1);
    box.begin[axis] = cut.begin.back();
    box.count[axis] = cut.count.back();
  }
  return box;
}

ir::Strided narrowed(ir::Strided window, const Box& box) {
  for (size_t axis = 0; axis < box.begin.size(); ++axis) {
    window.offset += box.begin[axis] * window.strides[axis];
  }
  window.dims = box.count;
  return window;
}

}  // namespace ebb::plan
