// The value of each primitive, and what the files that define them share.
#pragma once

#include <span>
#include <type_traits>

#include "ir/program.h"
#include "tensor/access.h"
#include "tensor/arithmetic.h"

namespace ebb::reference {

using Operands = std::span<const Tensor>;

// maps.cc
Tensor value_of(const ir::Map& map, const ir::Node& node, Operands operands);
// strided.cc
Tensor value_of(const ir::View& view, const ir::Node& node, Operands operands);
Tensor value_of(const ir::Copy& copy, const ir::Node& node, Operands operands);
// along_axis.cc
Tensor value_of(const ir::Gather& gather, const ir::Node& node, Operands operands);
Tensor value_of(const ir::Scatter& scatter, const ir::Node& node, Operands operands);
Tensor value_of(const ir::Reduce& reduce, const ir::Node& node, Operands operands);
Tensor value_of(const ir::Scan& scan, const ir::Node& node, Operands operands);
Tensor value_of(const ir::Sort& sort, const ir::Node& node, Operands operands);
// windows.cc
Tensor value_of(const ir::Conv& conv, const ir::Node& node, Operands operands);
Tensor value_of(const ir::Pool& pool, const ir::Node& node, Operands operands);
// matrices.cc
Tensor value_of(const ir::MatMul& matmul, const ir::Node& node, Operands operands);
Tensor value_of(const ir::Factorize& factorize, const ir::Node& node, Operands operands);

/// The `order`-th derivative of digamma, for a whole order of 1 or more. At a pole it is infinity
/// if both sides agree on that, and otherwise NaN.
double polygamma(double order, double x);

/// What sums and products of T are carried in. Unsigned integers wrap without undefined behaviour.
template <class T>
using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t,
                                std::conditional_t<std::is_same_v<T, float>, double, long double>>;

/// Like Tensor::values(), but also for halves.
template <class T>
const T* read(const Tensor& tensor) {
  return reinterpret_cast<const T*>(TensorAccess::data(tensor));
}
template <class T>
T* write(Tensor& tensor) {
  return reinterpret_cast<T*>(tensor.mutable_bytes().data());
}

inline Tensor uninitialized(const ir::Node& node) {
  return TensorAccess::uninitialized(node.dtype, node.dims);
}

}  // namespace ebb::reference
