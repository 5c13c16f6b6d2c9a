#include "ir/strides.h"

#include <cstdlib>
#include <functional>
#include <numeric>

namespace ebb::ir {

int64_t product(std::span<const int64_t> dims) {
  return std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies<>());
}

Dims dense_strides(const Dims& dims) {
  Dims strides(dims.size());
  std::exclusive_scan(dims.rbegin(), dims.rend(), strides.rbegin(), int64_t{1},
                      std::multiplies<>());
  return strides;
}

Dims unravel(int64_t index, const Dims& dims) {
  Dims position(dims.size());
  for (size_t axis = dims.size(); axis-- > 0; index /= dims[axis]) {
    position[axis] = index % dims[axis];
  }
  return position;
}

bool Strided::is_dense() const {
  int64_t expected = 1;
  for (size_t axis = dims.size(); axis-- > 0; expected *= dims[axis]) {
    if (dims[axis] != 1 && strides[axis] != expected) return false;
  }
  return true;
}

bool Strided::is_uniform() const {
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != 1 && strides[axis] != 0) return false;
  }
  return true;
}

Strided Strided::coalesced() const {
  Strided result{.offset = offset};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    if (!result.dims.empty() && result.strides.back() == strides[axis] * dims[axis]) {
      result.dims.back() *= dims[axis];
      result.strides.back() = strides[axis];
    } else {
      result.dims.push_back(dims[axis]);
      result.strides.push_back(strides[axis]);
    }
  }
  return result;
}

// Each axis of `outer` must walk along one axis of `inner`, and together they must stay within
// that axis, since a carry into the next one is not a constant stride.
std::optional<Strided> compose(const Strided& outer, const Strided& inner) {
  const Strided base = inner.coalesced();
  const Dims unit = dense_strides(base.dims);
  Strided result{outer.dims, Dims(outer.dims.size()), base.offset};

  Dims lowest(unit.size());
  for (size_t axis = 0; axis < unit.size(); ++axis) {
    lowest[axis] = outer.offset / unit[axis] % base.dims[axis];
    result.offset += lowest[axis] * base.strides[axis];
  }
  Dims highest = lowest;
  for (size_t i = 0; i < outer.dims.size(); ++i) {
    const int64_t stride = outer.strides[i];
    if (outer.dims[i] == 1 || stride == 0) continue;
    size_t axis = 0;
    while (unit[axis] > std::abs(stride)) ++axis;
    if (stride % unit[axis] != 0) return std::nullopt;
    const int64_t step = stride / unit[axis];
    (step < 0 ? lowest : highest)[axis] += step * (outer.dims[i] - 1);
    if (lowest[axis] < 0 || highest[axis] >= base.dims[axis]) return std::nullopt;
    result.strides[i] = step * base.strides[axis];
  }
  return result;
}

}  // namespace ebb::ir
