// What the library, but not its users, may do to a Tensor.
#pragma once

#include "ebb/tensor.h"
#include "tensor/sender.h"

namespace ebb {
namespace detail {

struct TensorAccess {
  static Tensor uninitialized(DType dtype, const Shape& shape);
  static Tensor borrow(DType dtype, const Shape& shape, const void* values) {
    return Tensor::borrow(dtype, shape, values);
  }
  /// `tensor`, copied if it borrows its memory.
  static Tensor owned(Tensor tensor);
  static const std::byte* data(const Tensor& tensor) {
    return static_cast<const std::byte*>(tensor.data());
  }
  /// Where its elements are or will be, without waiting for them.
  static const std::byte* address(const Tensor& tensor);
  /// Makes `tensor` an uninitialised numeric one, in the memory it has if that is unshared and
  /// large enough. Returns where to write.
  static std::byte* recycle(Tensor& tensor, DType dtype, const Shape& shape);
  /// As recycle(), in new memory. `size` is the number of elements of `shape`.
  static std::byte* renew(Tensor& tensor, DType dtype, const Shape& shape, int64_t size);
  /// As recycle(), for elements that `sender` will write when they are first read.
  static std::byte* promise(Tensor& tensor, DType dtype, const Shape& shape,
                            const std::shared_ptr<Sender>& sender);
  /// The same dtype, shape and bits.
  static bool identical(const Tensor& a, const Tensor& b);
};

}  // namespace detail
using detail::TensorAccess;

/// "float32[2,3]"
std::string type_name(DType dtype, const Shape& shape);

}  // namespace ebb
