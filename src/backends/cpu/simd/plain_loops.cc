// Loops that take an element at a time, compiled once for all instruction sets.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "backends/cpu/simd/map_families.h"
#include "ir/gamma.h"
#include "tensor/elements.h"

namespace ebb::cpu {
namespace {

using ir::Opcode;

/// `out` may be `a` under another type, so elements move as bytes.
template <class To, class From>
void cast_each(void* out, const void* a, const void*, const void*, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    From x;
    std::memcpy(&x, static_cast<const From*>(a) + i, sizeof(x));
    const To y = convert<To>(x);
    std::memcpy(static_cast<To*>(out) + i, &y, sizeof(y));
  }
}

template <size_t kBytes>
void copy_each(void* out, const void* a, const void*, const void*, size_t count) {
  std::memmove(out, a, count * kBytes);
}

void select_halves(void* out, const void* a, const void* b, const void* c, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const void* branch = static_cast<const bool*>(a)[i] ? b : c;
    static_cast<uint16_t*>(out)[i] = static_cast<const uint16_t*>(branch)[i];
  }
}

/// The loop for a function of one or two elements, given as a lambda without captures.
template <class T, class F>
MapLoop each(F) {
  return [](void* out, const void* a, [[maybe_unused]] const void* b, const void*, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      const T x = static_cast<const T*>(a)[i];
      if constexpr (std::is_invocable_v<F, T>) {
        static_cast<T*>(out)[i] = static_cast<T>(F{}(x));
      } else {
        static_cast<T*>(out)[i] = static_cast<T>(F{}(x, static_cast<const T*>(b)[i]));
      }
    }
  };
}

MapLoop plain_cast_loop(DType dtype, DType result) {
  return with_type(dtype, [result]<class From>(From) {
    return with_type(result, []<class To>(To) -> MapLoop {
      if constexpr (std::is_same_v<To, From>) {
        return copy_each<sizeof(To)>;
      } else {
        return cast_each<To, From>;
      }
    });
  });
}

template <class T>
struct Integers {
  using Bits = std::make_unsigned_t<T>;

  static bool negative(T a) { return std::is_signed_v<T> && static_cast<int64_t>(a) < 0; }
  static T neg(T a) { return static_cast<T>(Bits{0} - static_cast<Bits>(a)); }
  static T mul(T a, T b) { return static_cast<T>(static_cast<Bits>(a) * static_cast<Bits>(b)); }

  // The hardware traps on a zero divisor, and on the lowest integer over -1.
  static bool minus_one(T b) { return negative(b) && neg(b) == 1; }
  static T div(T a, T b) { return b == 0 ? 0 : minus_one(b) ? neg(a) : static_cast<T>(a / b); }
  static T rem(T a, T b) { return b == 0 || minus_one(b) ? 0 : static_cast<T>(a % b); }
  static bool rounded_up(T a, T b) { return rem(a, b) != 0 && negative(a) != negative(b); }

  static T pow(T base, T exponent) {
    if (negative(exponent)) return 0;
    T power = 1;
    for (; exponent != 0; exponent /= 2, base = mul(base, base)) {
      if (exponent % 2 != 0) power = mul(power, base);
    }
    return power;
  }
};

template <class T>
MapLoop plain_integer_loop(Opcode opcode) {
  using I = Integers<T>;
  switch (opcode) {
    case Opcode::kNeg:
      return each<T>([](T a) { return I::neg(a); });
    case Opcode::kAbs:
      return each<T>([](T a) { return I::negative(a) ? I::neg(a) : a; });
    case Opcode::kSign:
      return each<T>([](T a) { return (a > 0) - I::negative(a); });
    case Opcode::kDiv:
      return each<T>([](T a, T b) { return I::div(a, b); });
    case Opcode::kFloorDiv:
      return each<T>([](T a, T b) { return I::div(a, b) - I::rounded_up(a, b); });
    case Opcode::kFloorMod:
      return each<T>([](T a, T b) { return I::rem(a, b) + (I::rounded_up(a, b) ? b : 0); });
    case Opcode::kPow:
      return each<T>([](T a, T b) { return I::pow(a, b); });
    default:
      return nullptr;
  }
}

MapLoop plain_byte_loop(Opcode opcode) {
  using T = uint8_t;
  switch (opcode) {
    case Opcode::kAdd:
      return each<T>([](T a, T b) { return a + b; });
    case Opcode::kSub:
      return each<T>([](T a, T b) { return a - b; });
    case Opcode::kMul:
      return each<T>([](T a, T b) { return a * b; });
    case Opcode::kMax:
      return each<T>([](T a, T b) { return std::max(a, b); });
    case Opcode::kMin:
      return each<T>([](T a, T b) { return std::min(a, b); });
    default:
      return plain_integer_loop<T>(opcode);
  }
}

template <class T>
MapLoop floor_mod_loop() {
  return each<T>([](T a, T b) {
    const T r = std::fmod(a, b);
    return r != 0 && (r < 0) != (b < 0) ? r + b : r;
  });
}

MapLoop plain_double_loop(Opcode opcode) {
  using T = double;
  switch (opcode) {
    case Opcode::kFloorMod:
      return floor_mod_loop<T>();
    case Opcode::kPow:
      return each<T>([](T a, T b) { return std::pow(a, b); });
    case Opcode::kTan:
      return each<T>([](T a) { return std::tan(a); });
    case Opcode::kAsin:
      return each<T>([](T a) { return std::asin(a); });
    case Opcode::kAcos:
      return each<T>([](T a) { return std::acos(a); });
    case Opcode::kAtan:
      return each<T>([](T a) { return std::atan(a); });
    case Opcode::kAtan2:
      return each<T>([](T a, T b) { return std::atan2(a, b); });
    case Opcode::kSinh:
      return each<T>([](T a) { return std::sinh(a); });
    case Opcode::kCosh:
      return each<T>([](T a) { return std::cosh(a); });
    case Opcode::kAsinh:
      return each<T>([](T a) { return std::asinh(a); });
    case Opcode::kAcosh:
      return each<T>([](T a) { return std::acosh(a); });
    case Opcode::kAtanh:
      return each<T>([](T a) { return std::atanh(a); });
    case Opcode::kErf:
      return each<T>([](T a) { return std::erf(a); });
    case Opcode::kErfc:
      return each<T>([](T a) { return std::erfc(a); });
    case Opcode::kLgamma:
      return each<T>([](T a) { return ir::log_gamma(a); });
    case Opcode::kDigamma:
      return each<T>([](T a) { return ir::digamma(a); });
    case Opcode::kPolygamma:
      return each<T>([](T a, T b) { return ir::polygamma(a, b); });
    default:
      return nullptr;
  }
}

}  // namespace

MapLoop find_plain_loop(const MapForm& form) {
  if (form.scalars != 0) return nullptr;
  if (form.opcode == Opcode::kIdentity) return plain_cast_loop(form.dtype, form.dtype);
  if (form.opcode == Opcode::kCast) return plain_cast_loop(form.dtype, form.result);
  if (is_half(form.dtype)) return form.opcode == Opcode::kSelect ? select_halves : nullptr;
  switch (form.dtype) {
    case DType::kFloat32:
      return form.opcode == Opcode::kFloorMod ? floor_mod_loop<float>() : nullptr;
    case DType::kFloat64:
      return plain_double_loop(form.opcode);
    case DType::kInt32:
      return plain_integer_loop<int32_t>(form.opcode);
    case DType::kInt64:
      return plain_integer_loop<int64_t>(form.opcode);
    case DType::kUInt8:
      return plain_byte_loop(form.opcode);
    default:
      return nullptr;
  }
}

}  // namespace ebb::cpu
