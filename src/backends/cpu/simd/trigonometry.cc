// Loops for the trigonometric functions and their inverses.
#include <cmath>

#include "backends/cpu/simd/map_families.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/trigonometry.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/elementary-inl.h"
#include "backends/cpu/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {
namespace {

using ir::Opcode;
using std::numbers::pi;

/// Parts that add up to pi / 2, and the largest angle that they reduce accurately. Without FMA, all
/// but the last part must be short enough for its product with the number of turns to be exact.
template <class V>
struct QuarterTurn {
  static constexpr std::array kParts{0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                                     0x1.b839a252049c1p-104};
  static constexpr double kLargest = 0x1p20;
};

template <>
struct QuarterTurn<Vector<float>> {
#if HWY_NATIVE_FMA
  static constexpr std::array kParts{0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50};
  static constexpr double kLargest = 0x1p17;
#else
  static constexpr std::array kParts{0x1.922p0, -0x1.2aep-18, -0x1.deap-31, 0x1.184698p-44};
  static constexpr double kLargest = 6400;
#endif
};

template <class V>
HWY_INLINE Angle<V> reduced_angle(V x) {
  const V shifted = hn::MulAdd(x, splat<V>(2 / pi), splat<V>(kRounder<V>));
  const V turns = shifted - splat<V>(kRounder<V>);
#pragma GCC unroll 4
  for (const double part : QuarterTurn<V>::kParts) x = hn::NegMulAdd(turns, splat<V>(part), x);
  return {to_bits(shifted), x};
}

/// Larger angles need hundreds of bits of pi, and go to libm.
template <class V>
HWY_INLINE V with_large_angles(V y, V x, double (*function)(double, double)) {
  return with_rare_lanes(y, hn::Gt(magnitude(x), splat<V>(QuarterTurn<V>::kLargest)), function, x,
                         x);
}

double libm_sin(double x, double) { return std::sin(x); }
double libm_cos(double x, double) { return std::cos(x); }
double libm_tan(double x, double) { return std::tan(x); }

template <class V>
HWY_INLINE V sin(V x) {
  return with_large_angles(hn::Xor(reduced_angle(magnitude(x)).sin(), sign_bit(x)), x, libm_sin);
}

template <class V>
HWY_INLINE V cos(V x) {
  return with_large_angles(reduced_angle(x).cos(), x, libm_cos);
}

// The rest take floats, widened, and are only as accurate as those need.

HWY_INLINE Doubles tan(Doubles x) {
  const Angle<Doubles> angle = reduced_angle(magnitude(x));
  return with_large_angles(hn::Xor(angle.sin() / angle.cos(), sign_bit(x)), x, libm_tan);
}

// (atan(t) - t) / t^3, in t^2, for t in [0, 1]: an error of 2.6e-9.
constexpr std::array kAtan{-0.333332990856,  0.199985481612,   -0.142642404326,
                           0.109521798697,   -0.0840343492073, 0.0579573582507,
                           -0.0311776361557, 0.0109145048012,  -0.00179360144054};

HWY_INLINE Doubles atan2(Doubles y, Doubles x) {
  // Stand-ins beyond the range of floats give 0 / 0 and infinity / infinity their IEEE angles.
  const Doubles huge = splat<Doubles>(1e150);
  const Doubles rise = at_most(magnitude(y), huge);
  const Doubles run = at_least(at_most(magnitude(x), huge), splat<Doubles>(1e-150));
  const auto steep = hn::Gt(rise, run);
  const Doubles t = hn::IfThenElse(steep, run, rise) / hn::IfThenElse(steep, rise, run);
  Doubles angle = hn::MulAdd(polynomial(t * t, kAtan), t * t * t, t);
  angle = hn::IfThenElse(steep, splat<Doubles>(pi / 2) - angle, angle);
  angle = hn::IfThenElse(is_sign_set(x), splat<Doubles>(pi) - angle, angle);
  return hn::Or(angle, sign_bit(y));
}

/// sqrt(1 - x^2). The square of a float is exact.
HWY_INLINE Doubles other_side(Doubles x) {
  return hn::Sqrt(hn::NegMulAdd(x, x, splat<Doubles>(1)));
}

HWY_INLINE Doubles asin(Doubles x) { return atan2(x, other_side(x)); }
HWY_INLINE Doubles acos(Doubles x) { return atan2(other_side(x), x); }
HWY_INLINE Doubles atan(Doubles x) { return atan2(x, splat<Doubles>(1)); }

MapLoop trigonometric_loop(const MapForm& form) {
  if (form.scalars != 0 || !is_floating(form.dtype)) return nullptr;
  if (form.dtype == DType::kFloat64) {
    if (form.opcode == Opcode::kSin) return kLoopOf<sin<Doubles>, Length::kLong>;
    return form.opcode == Opcode::kCos ? kLoopOf<cos<Doubles>, Length::kLong> : nullptr;
  }
  switch (form.opcode) {
    case Opcode::kSin:
      return kLoopOf<sin<Vector<float>>, Length::kMedium>;
    case Opcode::kCos:
      return kLoopOf<cos<Vector<float>>, Length::kMedium>;
    case Opcode::kTan:
      return kLoopOf<in_doubles<tan>, Length::kLong>;
    case Opcode::kAsin:
      return kLoopOf<in_doubles<asin>, Length::kLong>;
    case Opcode::kAcos:
      return kLoopOf<in_doubles<acos>, Length::kLong>;
    case Opcode::kAtan:
      return kLoopOf<in_doubles<atan>, Length::kLong>;
    case Opcode::kAtan2:
      return kLoopOf<both_in_doubles<atan2>, Length::kLong>;
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace ebb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ebb::cpu {

MapLoop find_trigonometric_loop(Isa isa, const MapForm& form) {
  return EBB_FOR_ISA(isa, trigonometric_loop)(form);
}

}  // namespace ebb::cpu
#endif
