// Arrays of values: what a Session is fed and what it returns.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ebb/dtype.h"
#include "ebb/error.h"
#include "ebb/shape.h"

namespace ebb {

namespace detail {
struct Storage;
struct TensorAccess;
}  // namespace detail

/// A row-major array with value semantics: copies share memory until one is written.
///
///     const ebb::Tensor m({2, 2}, {1.0F, 2.0F, 3.0F, 4.0F});
///     std::cout << m.rows(1, 2);  // float32[1,2] [[3, 4]]
///
/// A numeric scalar is stored in the Tensor itself and never allocates. A result from a GPU may
/// still be on its way: reading its elements waits for it.
///
/// Several threads may read one Tensor, and each may write to a copy of its own.
class Tensor {
 public:
  Tensor();  ///< Holds nothing: what fetching an Operation gives. Reading it throws.
  /// Of rank 0, with the dtype of T: `7` is int32, and `0.5` float64.
  template <Element T>
  Tensor(T scalar) : Tensor(kDTypeOf<T>, Shape(), 1) {
    mutable_values<T>()[0] = std::move(scalar);
  }
  template <Element T>
  Tensor(std::initializer_list<T>) = delete;  ///< Shape or values? Give both.
  /// These copy `values`, and throw unless there is one for each element of `shape`.
  template <Element T>
  Tensor(const Shape& shape, std::initializer_list<T> values)
      : Tensor(kDTypeOf<T>, shape, values.size()) {
    std::copy(values.begin(), values.end(), mutable_values<T>().begin());
  }
  template <Element T>
  Tensor(const Shape& shape, const std::vector<T>& values)
      : Tensor(kDTypeOf<T>, shape, values.size()) {
    std::copy(values.begin(), values.end(), mutable_values<T>().begin());
  }
  /// Zeros, false or empty strings. Throws if `shape` is not fully known or does not fit in memory.
  static Tensor zeros(DType dtype, const Shape& shape);
  /// Reads the caller's memory in place, at any alignment. That must last as long as this Tensor,
  /// its copies, rows() or reshape() are read. Ebb never writes to it, and copies whatever it keeps
  /// beyond the call that was given it. Throws if `shape` is not fully known, or has elements while
  /// `values` is null.
  template <Element T>
  static Tensor borrow(const Shape& shape, const T* values) {
    return borrow(kDTypeOf<T>, shape, values);
  }

  Tensor(const Tensor&) = default;
  Tensor& operator=(const Tensor&) = default;
  Tensor(Tensor&& other) noexcept;  ///< Leaves `other` holding nothing.
  Tensor& operator=(Tensor&& other) noexcept;
  ~Tensor() = default;

  bool has_value() const { return shape_.has_rank(); }  ///< False if it holds nothing.
  DType dtype() const { return dtype_; }
  const Shape& shape() const& { return shape_; }
  Shape shape() const&& { return shape_; }
  int64_t size() const { return size_; }  ///< The number of elements.

  // These throw unless T is the dtype.

  /// The only element. Throws unless there is exactly one.
  template <Element T>
  T item() const {
    if (size_ != 1) fail_item();
    return values<T>()[0];
  }
  /// A copy of the elements.
  template <Element T>
  std::vector<T> to_vector() const {
    const std::span<const T> all = values<T>();
    return std::vector<T>(all.begin(), all.end());
  }
  /// Valid until this Tensor is destroyed, moved from, assigned to or written.
  template <Element T>
  std::span<const T> values() const& {
    if (dtype_ != kDTypeOf<T> || !has_value()) fail_access(kDTypeOf<T>);
    return {static_cast<const T*>(data()), static_cast<size_t>(size_)};
  }
  template <Element T>
  std::span<const T> values() const&& = delete;  ///< It would dangle.
  /// First copies the values if they are shared or borrowed. Valid until this Tensor is copied,
  /// destroyed, moved from or assigned to.
  template <Element T>
  std::span<T> mutable_values() & {
    if (dtype_ != kDTypeOf<T> || !has_value()) fail_access(kDTypeOf<T>);
    return {static_cast<T*>(own()), static_cast<size_t>(size_)};
  }

  /// The elements as memory, which is how float16 and bfloat16 are reached. Throws for strings.
  std::span<const std::byte> bytes() const&;
  std::span<const std::byte> bytes() const&& = delete;
  std::span<std::byte> mutable_bytes() &;  ///< As mutable_values(). A bool must be 0 or 1.

  /// Rows `begin` up to `end` of axis 0, not copied. Throws unless 0 <= begin <= end <= its size.
  Tensor rows(int64_t begin, int64_t end) const;
  /// Not copied. One size may be -1: the rest. Throws if the number of elements would change.
  Tensor reshape(const Shape& shape) const;
  /// Floats become integers toward zero, saturating, with NaN as 0; integers wrap; anything but
  /// zero is true. Throws for a cast between strings and anything else.
  Tensor cast(DType dtype) const;

 private:
  friend struct detail::TensorAccess;

  Tensor(DType dtype, const Shape& shape, size_t count);
  static Tensor borrow(DType dtype, const Shape& shape, const void* values);
  const void* data() const { return data_ != nullptr ? data_ : storage_ ? awaited() : scalar_; }
  bool is_inline() const { return data_ == nullptr && !storage_; }
  const void* awaited() const;
  void* own();
  [[noreturn]] void fail_item() const;
  [[noreturn]] void fail_access(DType wanted) const;

  DType dtype_ = DType::kFloat32;
  Shape shape_;
  int64_t size_ = 0;
  std::shared_ptr<detail::Storage> storage_;  // Null if borrowed or inline.
  const void* data_ = nullptr;                // Null if inline, or promised by a device.
  alignas(8) std::byte scalar_[8]{};
};

/// "float32[2,2] [[1, 2], [3, 4]]". Large tensors show only the ends of each axis.
std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace ebb

template <>
struct fmt::formatter<ebb::Tensor> : ebb::detail::ToStringFormatter {};
