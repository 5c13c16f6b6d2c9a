// The types of a tensor's elements.
#pragma once

#include <fmt/core.h>

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <type_traits>

namespace ebb {

/// Arithmetic is in the first five, and only the first two carry gradients. Strings can be fed,
/// compared and rearranged.
enum class DType {
  kFloat32,
  kFloat64,
  kInt32,
  kInt64,
  kUInt8,
  kBool,
  kString,
  kBFloat16,  ///< For storage and casts only.
  kFloat16,   ///< For storage and casts only.
  kList,      ///< Of a TensorArray's flow. No Tensor holds one.
  kResource,  ///< Reserved. No Tensor holds one.
};

/// The C++ types in which a Tensor's values can be read and written.
template <class T>
concept Element = std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, int32_t> ||
    std::same_as<T, int64_t> || std::same_as<T, uint8_t> || std::same_as<T, bool> ||
    std::same_as<T, std::string>;

/// The C++ types that can stand as operands: `x * 2`.
template <class T>
concept Literal = std::is_arithmetic_v<T> || std::same_as<T, std::string>;

/// The dtype of a Tensor whose elements are Ts.
template <Element T>
inline constexpr DType kDTypeOf = std::same_as<T, float>     ? DType::kFloat32
                                  : std::same_as<T, double>  ? DType::kFloat64
                                  : std::same_as<T, int32_t> ? DType::kInt32
                                  : std::same_as<T, int64_t> ? DType::kInt64
                                  : std::same_as<T, uint8_t> ? DType::kUInt8
                                  : std::same_as<T, bool>    ? DType::kBool
                                                             : DType::kString;

/// float32 or float64: the dtypes that carry gradients.
constexpr bool is_floating(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat64;
}

/// int32, int64 or uint8.
constexpr bool is_integer(DType dtype) {
  return dtype == DType::kInt32 || dtype == DType::kInt64 || dtype == DType::kUInt8;
}

std::string to_string(DType dtype);  ///< "float32"
std::ostream& operator<<(std::ostream& out, DType dtype);

namespace detail {

/// Lets fmt print whatever has a to_string().
struct ToStringFormatter {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  template <class T>
  auto format(const T& value, fmt::format_context& context) const {
    // Not fmt::format_to(): Clang 14 and GCC give the function behind it different symbols.
    auto out = context.out();
    for (const char c : to_string(value)) *out++ = c;
    return out;
  }
};

}  // namespace detail
}  // namespace ebb

template <>
struct fmt::formatter<ebb::DType> : ebb::detail::ToStringFormatter {};
