// View and Copy.
#include <algorithm>

#include "backends/reference/rules.h"

namespace ebb::reference {
namespace {

// Calls `f(i, at)` for each element of `window`: the i-th in row-major order lies at `at`.
template <class F>
void for_each_element(const ir::Strided& window, const F& f) {
  const size_t rank = window.dims.size();
  const int64_t size = ir::product(window.dims);
  const int64_t columns = rank == 0 ? 1 : window.dims.back();
  const int64_t step = rank == 0 ? 0 : window.strides.back();
  ir::Dims position(rank == 0 ? 0 : rank - 1);
  int64_t row = window.offset;
  for (int64_t i = 0; i < size; i += columns) {
    for (int64_t column = 0; column < columns; ++column) f(i + column, row + column * step);
    for (size_t axis = position.size(); axis-- > 0;) {
      row += window.strides[axis];
      if (++position[axis] < window.dims[axis]) break;
      row -= window.strides[axis] * window.dims[axis];
      position[axis] = 0;
    }
  }
}

}  // namespace

Tensor value_of(const ir::View& view, const ir::Node& node, Operands operands) {
  Tensor result = uninitialized(node);
  with_type(node.dtype, [&]<class T>(T) {
    const T* in = read<T>(operands[0]);
    T* out = write<T>(result);
    for_each_element({node.dims, view.strides, view.offset},
                     [&](int64_t i, int64_t at) { out[i] = in[at]; });
  });
  return result;
}

Tensor value_of(const ir::Copy& copy, const ir::Node& node, Operands operands) {
  Tensor result = uninitialized(node);
  with_type(node.dtype, [&]<class T>(T) {
    T* out = write<T>(result);
    if (operands.size() > copy.places.size()) {
      std::fill_n(out, result.size(), *read<T>(operands.back()));
    }
    for (size_t piece = 0; piece < copy.places.size(); ++piece) {
      const ir::View& place = copy.places[piece];
      const T* in = read<T>(operands[piece]);
      for_each_element({operands[piece].shape().to_vector(), place.strides, place.offset},
                       [&](int64_t i, int64_t at) { out[at] = in[i]; });
    }
  });
  return result;
}

}  // namespace ebb::reference
