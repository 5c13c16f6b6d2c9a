// Loops for exponentials, logarithms, powers and the hyperbolic functions.
#include "backends/cpu/simd/map_families.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/exponentials.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/elementary-inl.h"
#include "backends/cpu/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {
namespace {

using ir::Opcode;

template <class V>
HWY_INLINE V expm1(V x) {
  constexpr double kNegligible = -64;  // Beside 1, so is 2 or e to this power.
  const V lowest = splat<V>(kNegligible);
  const ExpParts<V> parts = exp_parts(at_least(at_most(x, splat<V>(kExpHighest<V>)), lowest));
  // 2^n (e^r - 2^-n), since 2^n alone may overflow when the result does not.
  const V inverse = power_of_two(at_least(hn::Neg(parts.n), lowest) + splat<V>(kShifter<V>));
  const V y = times_power_of_two(parts.expm1_r() + (splat<V>(1) - inverse), parts.n);
  return hn::Or(y, sign_bit(x));
}

template <class V>
HWY_INLINE V sigmoid(V x) {
  const V one = splat<V>(1);
  const V e = bounded_exp(hn::Or(x, hn::SignBit(TagOf<V>())));
  return hn::IfThenElse(hn::Lt(x, splat<V>(0)), e, one) / (one + e);
}

template <class V>
HWY_INLINE V tanh(V x) {
  const V a = at_most(magnitude(x), splat<V>(20));  // From there on, the result rounds to 1.
  const V e = bounded_expm1(a + a);
  return hn::Or(e / (e + splat<V>(2)), sign_bit(x));
}

// The rest take floats, widened: no product of a few of them overflows or is subnormal.

constexpr double kSinhOverflows = 100;

HWY_INLINE Doubles sinh(Doubles x) {
  const Doubles e = bounded_expm1(at_most(magnitude(x), splat<Doubles>(kSinhOverflows)));
  return hn::Or((e + e / (e + splat<Doubles>(1))) * splat<Doubles>(0.5), sign_bit(x));
}

HWY_INLINE Doubles cosh(Doubles x) {
  const Doubles half = splat<Doubles>(0.5);
  const Doubles e = bounded_exp(at_most(magnitude(x), splat<Doubles>(kSinhOverflows)));
  return hn::MulAdd(e, half, half / e);
}

HWY_INLINE Doubles asinh(Doubles x) {
  const Doubles one = splat<Doubles>(1);
  const Doubles square = at_most(x * x, splat<Doubles>(1e300));  // Avoids infinity over infinity.
  return hn::Or(log1p(magnitude(x) + square / (one + hn::Sqrt(one + square))), sign_bit(x));
}

HWY_INLINE Doubles acosh(Doubles x) {
  const Doubles one = splat<Doubles>(1);
  const Doubles y = log1p(x - one + hn::Sqrt((x - one) * (x + one)));
  return hn::IfThenElse(hn::Lt(x, one), splat<Doubles>(kNaN), y);
}

HWY_INLINE Doubles atanh(Doubles x) {
  const Doubles a = magnitude(x);
  return hn::Or(log1p((a + a) / (splat<Doubles>(1) - a)) * splat<Doubles>(0.5), sign_bit(x));
}

HWY_INLINE Doubles pow(Doubles x, Doubles y) {
  const Doubles zero = splat<Doubles>(0);
  const Doubles one = splat<Doubles>(1);
  const Doubles a = magnitude(x);
  const auto unit = hn::Or(hn::Eq(a, one), hn::Eq(y, zero));  // Whatever the other operand is.
  const Doubles size = exp(hn::IfThenZeroElse(unit, y * with_log_edges(a, ordinary_log(a))));

  const auto whole = is_whole(y);
  const auto odd = hn::AndNot(is_whole(y * splat<Doubles>(0.5)), whole);
  const auto negative = hn::And(hn::Lt(x, zero), hn::Lt(a, splat<Doubles>(kInfinity)));
  return hn::IfThenElse(hn::AndNot(whole, negative), splat<Doubles>(kNaN),
                        hn::Or(size, hn::IfThenElseZero(odd, sign_bit(x))));
}

template <class V>
MapLoop common_exponential_loop(Opcode opcode) {
  constexpr Length kLength = kIsSingle<V> ? Length::kMedium : Length::kLong;
  switch (opcode) {
    case Opcode::kExp:
      return kLoopOf<exp<V>, kLength>;
    case Opcode::kExpm1:
      return kLoopOf<expm1<V>, kLength>;
    case Opcode::kLog:
      return kLoopOf<log<V>, kLength>;
    case Opcode::kLog1p:
      return kLoopOf<log1p<V>, kLength>;
    case Opcode::kSigmoid:
      return kLoopOf<sigmoid<V>, kLength>;
    case Opcode::kTanh:
      return kLoopOf<tanh<V>, kLength>;
    default:
      return nullptr;
  }
}

MapLoop exponential_loop(const MapForm& form) {
  if (form.dtype == DType::kFloat32 && form.opcode == Opcode::kPow) {
    return loop_with_scalars<both_in_doubles<pow>, Length::kLong, 1, 2>(form.scalars);
  }
  if (form.scalars != 0 || !is_floating(form.dtype)) return nullptr;
  if (form.dtype == DType::kFloat64) return common_exponential_loop<Doubles>(form.opcode);
  switch (form.opcode) {
    case Opcode::kSinh:
      return kLoopOf<in_doubles<sinh>, Length::kLong>;
    case Opcode::kCosh:
      return kLoopOf<in_doubles<cosh>, Length::kLong>;
    case Opcode::kAsinh:
      return kLoopOf<in_doubles<asinh>, Length::kLong>;
    case Opcode::kAcosh:
      return kLoopOf<in_doubles<acosh>, Length::kLong>;
    case Opcode::kAtanh:
      return kLoopOf<in_doubles<atanh>, Length::kLong>;
    default:
      return common_exponential_loop<Vector<float>>(form.opcode);
  }
}

}  // namespace
}  // namespace ebb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ebb::cpu {

MapLoop find_exponential_loop(Isa isa, const MapForm& form) {
  return EBB_FOR_ISA(isa, exponential_loop)(form);
}

}  // namespace ebb::cpu
#endif
