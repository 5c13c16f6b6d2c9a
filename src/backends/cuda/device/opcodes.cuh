// What each opcode of ir/opcode.h does to one element. Its function is "op_" and its name.
#pragma once

#include "intrinsics.cuh"

inline float widen(BFloat16 x) { return from_bits<float>(uint32_t{x.bits} << 16); }

inline float widen(Float16 x) {
  const uint32_t sign = (x.bits & 0x8000U) << 16, rest = (x.bits & 0x7FFFU) << 13;
  if (rest >= 0x7C00U << 13) return from_bits<float>(sign | 0x7F800000U | rest);
  return from_bits<float>(sign | rest) * 0x1p112F;  // The difference of the exponents' biases.
}

/// The bits of the 16-bit float nearest to `x`, ties to even.
template <int kFractionBits>
uint16_t narrow(double x) {
  constexpr int kInfinity = 0x7FFF >> kFractionBits << kFractionBits;
  constexpr int kLeastExponent = 2 - (1 << (14 - kFractionBits));
  const uint64_t bits = from_bits<uint64_t>(x);
  const int sign = static_cast<int>(bits >> 48) & 0x8000;
  const int own_exponent = static_cast<int>(bits >> 52 & 0x7FF) - 1023;
  if (own_exponent == 1024) return sign | kInfinity | (x != x ? 1 << (kFractionBits - 1) : 0);
  const int exponent = own_exponent < kLeastExponent ? kLeastExponent : own_exponent;
  const int significand = static_cast<int>(rint(ldexp(fabs(x), kFractionBits - exponent)));
  return sign | lesser(((exponent - kLeastExponent) << kFractionBits) + significand, kInfinity);
}

template <class To, class From>
To op_cast(From x) {
  if constexpr (kSame<To, From>) {
    return x;
  } else if constexpr (kIsHalf<From>) {
    return op_cast<To>(widen(x));
  } else if constexpr (kIsHalf<To>) {
    return To{narrow<(kSame<To, Float16> ? 10 : 7)>(static_cast<double>(x))};
  } else if constexpr (kSame<To, bool>) {
    return x != From{0};
  } else if constexpr (kIsFloat<From> && !kIsFloat<To>) {
    if (x != x) return 0;
    if (x <= static_cast<From>(lowest<To>())) return lowest<To>();
    return x >= static_cast<From>(highest<To>()) ? highest<To>() : static_cast<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

/// Integers are unsigned in arithmetic, so that they wrap.
template <class T>
auto wrapping(T x) {
  if constexpr (kIsFloat<T>) {
    return x;
  } else if constexpr (sizeof(T) == 8) {
    return static_cast<uint64_t>(x);
  } else {
    return static_cast<uint32_t>(x);
  }
}

// clang-format off
template <class T> T op_identity(T a) { return a; }
template <class T> T op_select(bool a, T b, T c) { return a ? b : c; }
template <class T> T op_neg(T a) { return -wrapping(a); }
template <class T> T op_sign(T a) { return a > T{0} ? T{1} : a < T{0} ? static_cast<T>(-1) : a; }
template <class T> T op_add(T a, T b) { return wrapping(a) + wrapping(b); }
template <class T> T op_sub(T a, T b) { return wrapping(a) - wrapping(b); }
template <class T> T op_mul(T a, T b) { return wrapping(a) * wrapping(b); }
template <class T> T op_max(T a, T b) { return a >= b || a != a ? a : b; }
template <class T> T op_min(T a, T b) { return a <= b || a != a ? a : b; }
template <class T> bool op_less(T a, T b) { return a < b; }
template <class T> bool op_less_equal(T a, T b) { return a <= b; }
template <class T> bool op_equal(T a, T b) { return a == b; }
template <class T> bool op_not_equal(T a, T b) { return a != b; }
inline bool op_not(bool a) { return !a; }
inline bool op_and(bool a, bool b) { return a && b; }
inline bool op_or(bool a, bool b) { return a || b; }
template <class T> T op_mul_add(T a, T b, T c) { return fma(a, b, c); }
template <class T> T op_mul_no_nan(T a, T b) { return b == 0 ? 0 : a * b; }
template <class T> T op_xdivy(T a, T b) { return a == 0 ? 0 : a / b; }
template <class T> T op_round(T a) { return rint(a); }
template <class T> T op_atan2(T a, T b) { return atan2(a, b); }

#define EBB_LIBM(name) template <class T> T op_##name(T a) { return name(a); }
EBB_LIBM(floor) EBB_LIBM(ceil) EBB_LIBM(sqrt)
EBB_LIBM(exp) EBB_LIBM(expm1) EBB_LIBM(log) EBB_LIBM(log1p)
EBB_LIBM(sin) EBB_LIBM(cos) EBB_LIBM(tan) EBB_LIBM(asin) EBB_LIBM(acos) EBB_LIBM(atan)
EBB_LIBM(sinh) EBB_LIBM(cosh) EBB_LIBM(tanh) EBB_LIBM(asinh) EBB_LIBM(acosh) EBB_LIBM(atanh)
EBB_LIBM(erf) EBB_LIBM(erfc) EBB_LIBM(lgamma)
#undef EBB_LIBM
    // clang-format on

    template <class T>
    T op_abs(T a) {
  if constexpr (kIsFloat<T>) {
    return fabs(a);
  } else {
    return a < T{0} ? op_neg(a) : a;
  }
}

template <class T>
T op_div(T a, T b) {
  if constexpr (!kIsFloat<T>) {
    if (b == 0) return 0;
    if (static_cast<int64_t>(b) == -1) return op_neg(a);  // Dividing could overflow.
  }
  return a / b;
}

template <class T>
T truncated_remainder(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return fmod(a, b);
  } else {
    return b == 0 || static_cast<int64_t>(b) == -1 ? 0 : a % b;
  }
}

template <class T>
T op_floor_mod(T a, T b) {
  const T rest = truncated_remainder(a, b);
  return rest != 0 && (rest < T{0}) != (b < T{0}) ? rest + b : rest;
}

template <class T>
T op_floor_div(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return floor(a / b);
  } else {
    return op_div(a, b) - (op_floor_mod(a, b) == truncated_remainder(a, b) ? 0 : 1);
  }
}

template <class T>
T op_pow(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return pow(a, b);
  } else {
    T result = b < T{0} ? 0 : 1;
    for (; b > 0; b /= 2, a = op_mul(a, a)) {
      if (b % 2 == 1) result = op_mul(result, a);
    }
    return result;
  }
}

template <class T>
T op_sigmoid(T a) {
  const T small = exp(-fabs(a));
  return (a < 0 ? small : 1) / (1 + small);
}
