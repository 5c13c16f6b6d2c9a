// The C++ type of each dtype, and the one definition of conversion between them.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "ebb/dtype.h"
#include "tensor/fail.h"

namespace ebb {

struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

template <class T>
inline constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

constexpr bool is_half(DType dtype) {
  return dtype == DType::kFloat16 || dtype == DType::kBFloat16;
}

/// Bytes per element. Throws for the dtypes that no Tensor holds.
int64_t size_of(DType dtype);

/// Calls `f(T{})` with the C++ type of a dtype other than string.
template <class F>
decltype(auto) with_type(DType dtype, F&& f) {
  switch (dtype) {
    case DType::kFloat32:
      return f(float{});
    case DType::kFloat64:
      return f(double{});
    case DType::kInt32:
      return f(int32_t{});
    case DType::kInt64:
      return f(int64_t{});
    case DType::kUInt8:
      return f(uint8_t{});
    case DType::kBool:
      return f(bool{});
    case DType::kBFloat16:
      return f(BFloat16{});
    case DType::kFloat16:
      return f(Float16{});
    default:
      fail("{} is not a numeric dtype.", dtype);
  }
}

/// Calls `f(float{})` or `f(double{})`.
template <class F>
decltype(auto) with_floating_type(DType dtype, F&& f) {
  return dtype == DType::kFloat32 ? f(float{}) : f(double{});
}

float widen(Float16 x);
inline float widen(BFloat16 x) { return std::bit_cast<float>(uint32_t{x.bits} << 16); }
/// The bits of the 16-bit float nearest to `x`, ties to even, given its fraction's width.
uint16_t narrow(double x, int fraction_bits);

/// What Tensor::cast and the Cast op do to one element.
template <class To, class From>
To convert(From x) {
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else if constexpr (kIsHalf<From>) {
    return convert<To>(widen(x));
  } else if constexpr (kIsHalf<To>) {
    return To{narrow(static_cast<double>(x), std::is_same_v<To, Float16> ? 10 : 7)};
  } else if constexpr (std::is_same_v<To, bool>) {
    return x != From{0};
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    constexpr To kLow = std::numeric_limits<To>::min(), kHigh = std::numeric_limits<To>::max();
    if (x != x) return 0;
    if (x <= static_cast<From>(kLow)) return kLow;
    return x >= static_cast<From>(kHigh) ? kHigh : static_cast<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

}  // namespace ebb
