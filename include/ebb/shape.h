// The sizes of a tensor's axes.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ebb/dtype.h"

namespace ebb {

/// Sizes by axis; -1 is a size not known until run time. `Shape{}` is a scalar's.
/// Shapes of rank 6 or less never allocate.
class Shape {
 public:
  static constexpr int kMaxRank = 64;  ///< The most axes that any tensor can have.

  Shape() = default;
  /// These throw if a size is below -1 or the rank is above kMaxRank.
  Shape(std::initializer_list<int64_t> dims) { assign({dims.begin(), dims.size()}); }
  Shape(const std::vector<int64_t>& dims) { assign(dims); }
  static Shape unknown();  ///< Even the rank is unknown.

  bool has_rank() const { return rank_ >= 0; }
  int rank() const;  ///< Throws if it is unknown.
  /// Negative axes count from the end. Throws if there is no such axis, or the rank is unknown.
  int64_t operator[](int axis) const;
  /// Empty if the rank is unknown. Valid until this Shape is destroyed or assigned to.
  std::span<const int64_t> dims() const& {
    return {rank_ > kInline ? large_.get() : small_.data(), rank_ > 0 ? size_t(rank_) : 0};
  }
  std::span<const int64_t> dims() const&& = delete;  ///< It would dangle.
  std::vector<int64_t> to_vector() const;            ///< Throws if the rank is unknown.
  Shape with_size(int axis, int64_t size) const;     ///< A copy with one size replaced.

  bool is_known() const;  ///< The rank and every size are.
  /// The product of the sizes, or -1 unless is_known(). Throws kResourceExhausted above 2^56.
  int64_t elements() const;
  /// Whether one tensor could have both shapes.
  bool compatible_with(const Shape& other) const;

  /// Unknown sizes equal each other here; see compatible_with().
  bool operator==(const Shape& other) const {
    return rank_ == other.rank_ && (rank_ > kInline ? same_large(other) : small_ == other.small_);
  }

 private:
  static constexpr int kInline = 6;
  void assign(std::span<const int64_t> dims);
  bool same_large(const Shape& other) const;

  // Copied even from an rvalue, so that a moved-from Shape keeps its sizes.
  struct Large : std::shared_ptr<int64_t[]> {
    Large() = default;
    Large(const Large&) = default;
    Large& operator=(const Large&) = default;
    using shared_ptr::operator=;
  };

  int rank_ = 0;
  std::array<int64_t, kInline> small_{};  // Zero past the rank.
  Large large_;
};

std::string to_string(const Shape& shape);  ///< "[?,784]", or "[...]" if the rank is unknown.
std::ostream& operator<<(std::ostream& out, const Shape& shape);

}  // namespace ebb

template <>
struct fmt::formatter<ebb::Shape> : ebb::detail::ToStringFormatter {};
