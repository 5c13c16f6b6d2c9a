// Eigen views of a Tensor, without copies. The only public header that includes Eigen.
#pragma once

#include <Eigen/Core>
#include <string>
#include <unsupported/Eigen/CXX11/Tensor>

#include "ebb/ebb.h"

namespace ebb {

namespace detail {

template <class T>
using EigenMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <Element T>
const T* viewed_values(const char* caller, const Tensor& tensor, int rank) {
  if (tensor.has_value() && tensor.dtype() == kDTypeOf<T> && tensor.shape().rank() == rank) {
    return tensor.values<T>().data();
  }
  const std::string found = tensor.has_value()
                                ? "is " + to_string(tensor.dtype()) + to_string(tensor.shape())
                                : "holds nothing";
  throw Error(Error::Code::kInvalidArgument,
              std::string(caller) + ": the view is of " + to_string(kDTypeOf<T>) + " with rank " +
                  std::to_string(rank) + ", but the Tensor " + found + ".");
}

}  // namespace detail

/// A read-only view of `tensor`'s own memory, valid until `tensor` is destroyed, moved from,
/// assigned to or written.
///
///     const ebb::Tensor images = session.run(x);
///     float corner = ebb::as_eigen_tensor<float, 4>(images)(0, 0, 0, 0);
///
/// Throws ebb::Error unless the dtype is T and the rank is Rank.
template <Element T, int Rank>
Eigen::TensorMap<const Eigen::Tensor<T, Rank, Eigen::RowMajor>> as_eigen_tensor(
    const Tensor& tensor) {
  const T* values = detail::viewed_values<T>("as_eigen_tensor", tensor, Rank);
  Eigen::array<Eigen::Index, Rank> sizes{};
  for (int axis = 0; axis < Rank; ++axis) sizes[axis] = tensor.shape()[axis];
  return {values, sizes};
}

/// The same, as a matrix. Throws ebb::Error unless the dtype is T and the rank is 2: a vector
/// needs Tensor::reshape() first, to say whether it is a row or a column.
template <Element T>
Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>> as_eigen_matrix(
    const Tensor& tensor) {
  const T* values = detail::viewed_values<T>("as_eigen_matrix", tensor, 2);
  return {values, tensor.shape()[0], tensor.shape()[1]};
}

// A view of a temporary would dangle.
template <Element T, int Rank>
void as_eigen_tensor(const Tensor&&) = delete;
template <Element T>
void as_eigen_matrix(const Tensor&&) = delete;

/// Copies a matrix, array or expression of either storage order, keeping its scalar type.
///
///     ebb::Tensor gram = ebb::from_eigen(m.transpose() * m);
///
/// A vector becomes rank 1, and anything else rank 2. The type decides, not the sizes: a
/// `VectorXf` or `m.row(0)` is a vector, and a `MatrixXf` with one column is not.
template <class Derived>
Tensor from_eigen(const Eigen::DenseBase<Derived>& values) {
  using T = typename Derived::Scalar;
  static_assert(Element<T>, "A Tensor cannot hold this scalar type: cast<float>() it first.");
  const Shape shape =
      Derived::IsVectorAtCompileTime ? Shape{values.size()} : Shape{values.rows(), values.cols()};
  Tensor result = Tensor::zeros(kDTypeOf<T>, shape);
  Eigen::Map<detail::EigenMatrix<T>> target(result.mutable_values<T>().data(), values.rows(),
                                            values.cols());
  target = values.derived().matrix();
  return result;
}

}  // namespace ebb
