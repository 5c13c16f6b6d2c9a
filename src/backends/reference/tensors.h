// Tensors as Eigen sees them.
#pragma once

#include <unsupported/Eigen/CXX11/Tensor>

#include "backends/reference/rules.h"

namespace ebb::reference {

template <class T, int kRank>
using Array = Eigen::Tensor<T, kRank, Eigen::RowMajor, int64_t>;

/// The elements of `tensor`, with the given sizes.
template <class T, class... Sizes>
auto reading(const Tensor& tensor, Sizes... sizes) {
  return Eigen::TensorMap<const Array<T, sizeof...(Sizes)>>(read<T>(tensor), sizes...);
}
template <class T, class... Sizes>
auto writing(Tensor& tensor, Sizes... sizes) {
  return Eigen::TensorMap<Array<T, sizeof...(Sizes)>>(write<T>(tensor), sizes...);
}

}  // namespace ebb::reference
