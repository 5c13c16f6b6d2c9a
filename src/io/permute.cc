#include "io/permute.h"

#include <algorithm>

#include "tensor/access.h"
#include "tensor/elements.h"

namespace ebb::io {
namespace {

// Fills `to` in order, reading `from` with the given strides. Returns where it stopped.
template <class T>
T* copy_strided(const T* from, T* to, std::span<const int64_t> sizes, const int64_t* strides) {
  if (sizes.size() == 1) {
    for (int64_t i = 0; i < sizes[0]; ++i) *to++ = from[i * *strides];
    return to;
  }
  for (int64_t i = 0; i < sizes[0]; ++i) {
    to = copy_strided(from + i * *strides, to, sizes.subspan(1), strides + 1);
  }
  return to;
}

}  // namespace

Tensor permute_axes(const Tensor& tensor, const std::vector<int>& axes) {
  if (std::is_sorted(axes.begin(), axes.end())) return tensor;
  std::vector<int64_t> sizes, strides;
  for (const int axis : axes) {
    sizes.push_back(tensor.shape()[axis]);
    int64_t& stride = strides.emplace_back(1);
    for (const int64_t later : tensor.shape().dims().subspan(axis + 1)) stride *= later;
  }
  Tensor result = TensorAccess::uninitialized(tensor.dtype(), sizes);
  if (result.size() == 0) return result;
  if (tensor.dtype() == DType::kString) {
    copy_strided(tensor.values<std::string>().data(), result.mutable_values<std::string>().data(),
                 sizes, strides.data());
    return result;
  }
  with_type(tensor.dtype(), [&]<class T>(T) {
    copy_strided(reinterpret_cast<const T*>(tensor.bytes().data()),
                 reinterpret_cast<T*>(result.mutable_bytes().data()), sizes, strides.data());
  });
  return result;
}

}  // namespace ebb::io
