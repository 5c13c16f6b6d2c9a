// The pieces that the transcendental functions share, for float and double lanes alike.
//
// The polynomials are minimax fits by tests/bench/fit_polynomials.py, lowest degree first. Their
// stated errors are relative to the function that they serve.
#if defined(EBB_SIMD_ELEMENTARY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EBB_SIMD_ELEMENTARY_INL_H
#undef EBB_SIMD_ELEMENTARY_INL_H
#else
#define EBB_SIMD_ELEMENTARY_INL_H
#endif

#include <array>
#include <numbers>
#include <type_traits>

#include "backends/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {

template <class V>
inline constexpr bool kIsSingle = std::is_same_v<LaneOf<V>, float>;
template <class V>
inline constexpr int kFractionBits = std::numeric_limits<LaneOf<V>>::digits - 1;
template <class V>
inline constexpr int kExponentBias = std::numeric_limits<LaneOf<V>>::max_exponent - 1;

template <class V>
using BitsOf = hn::Vec<hn::RebindToUnsigned<TagOf<V>>>;

template <class V>
HWY_INLINE BitsOf<V> to_bits(V x) {
  return hn::BitCast(TagOf<BitsOf<V>>(), x);
}

template <class V>
HWY_INLINE V from_bits(BitsOf<V> bits) {
  return hn::BitCast(TagOf<V>(), bits);
}

template <class V>
HWY_INLINE V sign_bit(V x) {
  return hn::And(x, hn::SignBit(TagOf<V>()));
}

template <class V>
HWY_INLINE MaskOf<V> is_sign_set(V x) {
  return hn::Lt(hn::CopySignToAbs(splat<V>(1), x), splat<V>(0));
}

template <class V>
HWY_INLINE MaskOf<V> is_whole(V x) {
  return hn::Eq(hn::Floor(x), x);
}

template <class V, size_t kCount>
HWY_INLINE V polynomial(V x, const std::array<double, kCount>& coefficients) {
  V sum = splat<V>(coefficients[kCount - 1]);
#pragma GCC unroll 16
  for (size_t i = 2; i <= kCount; ++i) sum = hn::MulAdd(sum, x, splat<V>(coefficients[kCount - i]));
  return sum;
}

/// Adding this rounds a small number to a whole one, which the sum's low bits then hold, biased
/// as an exponent is.
template <class V>
inline constexpr double kShifter = 1.5 * (int64_t{1} << kFractionBits<V>)+kExponentBias<V>;

/// 2^n from n + kShifter, for results that are normal.
template <class V>
HWY_INLINE V power_of_two(V shifted) {
  return from_bits<V>(hn::ShiftLeft<kFractionBits<V>>(to_bits(shifted)));
}

/// x * 2^n for whole n of up to about twice the largest exponent, rounded once if x is near 1.
template <class V>
HWY_INLINE V times_power_of_two(V x, V n) {
#if EBB_AVX512
  if constexpr (kIsSingle<V>) {
    return V{_mm512_maskz_scalef_ps(0xFFFF, x.raw, n.raw)};
  } else {
    return V{_mm512_maskz_scalef_pd(0xFF, x.raw, n.raw)};
  }
#else
  const V shifter = splat<V>(kShifter<V>);
  const V half = hn::MulAdd(n, splat<V>(0.5), shifter);
  const V rest = n - (half - shifter) + shifter;
  return x * power_of_two(half) * power_of_two(rest);
#endif
}

/// e^x = 2^n e^r.
template <class V>
struct ExpParts {
  V n;
  V shifted;  ///< n + kShifter
  V r;        ///< x - n log 2
  V ratio;    ///< (e^r - 1 - r) / r^2

  HWY_INLINE V exp_r() const {
    return hn::MulAdd(hn::MulAdd(ratio, r, splat<V>(1)), r, splat<V>(1));
  }
  HWY_INLINE V expm1_r() const { return hn::MulAdd(ratio, r * r, r); }
};

// (e^r - 1 - r) / r^2 for |r| <= 0.347: errors of 1.3e-8 and 1.8e-17.
inline constexpr std::array kExpSingle{0.499999981, 0.166665431, 0.0416672021, 0.00836659548,
                                       0.00138825169};
inline constexpr std::array kExpDouble{
    0.50000000000000052,   0.16666666666666588,    0.041666666666575943,  0.0083333333333900058,
    0.0013888888931852885, 0.00019841269718313524, 2.4801504905177906e-5, 2.7557407814651551e-6,
    2.7626192211951422e-7, 2.5053819254405418e-8};

/// Beyond these, e^x is 0 and infinity.
template <class V>
inline constexpr double kExpLowest = kIsSingle<V> ? -105 : -746;
template <class V>
inline constexpr double kExpHighest = kIsSingle<V> ? 89 : 710;

/// For x from kExpLowest to kExpHighest, or NaN.
template <class V>
HWY_INLINE ExpParts<V> exp_parts(V x) {
  // The first part of log 2 is short enough for n times it to be exact.
  constexpr double kLog2High = kIsSingle<V> ? 0x1.62e4p-1 : 0x1.62e42fefa38p-1;
  constexpr double kLog2Low = kIsSingle<V> ? 0x1.7f7d1cp-20 : 0x1.ef35793c7673p-45;
  const V shifted = hn::MulAdd(x, splat<V>(std::numbers::log2e), splat<V>(kShifter<V>));
  const V n = shifted - splat<V>(kShifter<V>);
  const V r = hn::NegMulAdd(n, splat<V>(kLog2Low), hn::NegMulAdd(n, splat<V>(kLog2High), x));
  return {n, shifted, r, kIsSingle<V> ? polynomial(r, kExpSingle) : polynomial(r, kExpDouble)};
}

/// e^x for x up to kExpHighest.
template <class V>
HWY_INLINE V bounded_exp(V x) {
  const ExpParts<V> parts = exp_parts(at_least(x, splat<V>(kExpLowest<V>)));
  return times_power_of_two(parts.exp_r(), parts.n);
}

template <class V>
HWY_INLINE V exp(V x) {
  // Masked scores are common, and a product that underflows is slow.
  const MaskOf<V> vanishes = hn::Lt(x, splat<V>(kExpLowest<V>));
  const ExpParts<V> parts =
      exp_parts(at_most(hn::IfThenZeroElse(vanishes, x), splat<V>(kExpHighest<V>)));
  return hn::IfThenZeroElse(vanishes, times_power_of_two(parts.exp_r(), parts.n));
}

/// e^x - 1 for x from 0 to well short of overflow.
template <class V>
HWY_INLINE V bounded_expm1(V x) {
  const ExpParts<V> parts = exp_parts(x);
  const V scale = power_of_two(parts.shifted);
  return hn::MulAdd(parts.expm1_r(), scale, scale - splat<V>(1));
}

/// x = 2^exponent * mantissa, with the mantissa from sqrt(1/2) to sqrt(2).
template <class V>
struct LogParts {
  V exponent;
  V mantissa;
};

/// For x that is positive, normal and finite.
template <class V>
HWY_INLINE LogParts<V> log_parts(V x) {
  const BitsOf<V> lowest = to_bits(splat<V>(std::numbers::sqrt2 / 2));
  const BitsOf<V> carried = to_bits(x) + (to_bits(splat<V>(1)) - lowest);
  const BitsOf<V> fraction = hn::AndNot(to_bits(splat<V>(-kInfinity)), carried);
  const V shifted = from_bits<V>(hn::Or(hn::ShiftRight<kFractionBits<V>>(carried),
                                        to_bits(splat<V>(kShifter<V> - kExponentBias<V>))));
  return {shifted - splat<V>(kShifter<V>), from_bits<V>(fraction + lowest)};
}

// (log(1 + f) - f) / f^2 for f in [-0.293, 0.4143]: an error of 3.0e-8.
inline constexpr std::array kLogSingle{-0.499999916, 0.333339514, -0.250017626, 0.199620242,
                                       -0.16570271,  0.14918269,  -0.14309575,  0.0873665944};
// 2 (atanh(s) - s) / s^3, in s^2, for |s| <= 0.1716: an error of 1.2e-18.
inline constexpr std::array kLogDouble{
    0.66666666666667346, 0.39999999999413581, 0.28571428742657644, 0.2222219854304482,
    0.18183566010270401, 0.15314004624596786, 0.14796436229574427};

/// log(2^exponent (1 + f)), where 1 + f is a mantissa of LogParts.
template <class V>
HWY_INLINE V log_of_parts(V exponent, V f) {
  V log1p_f;
  if constexpr (kIsSingle<V>) {
    log1p_f = hn::MulAdd(polynomial(f, kLogSingle), f * f, f);
  } else {
    // log(1 + f) = 2 atanh(s), and 2s = f - sf, so the rounding of s matters little.
    const V s = f / (f + splat<V>(2));
    const V z = s * s;
    log1p_f = hn::NegMulAdd(s, hn::NegMulAdd(z, polynomial(z, kLogDouble), f), f);
  }
  return hn::MulAdd(exponent, splat<V>(std::numbers::ln2), log1p_f);
}

/// Whether every lane is positive, normal and finite.
template <class V>
HWY_INLINE bool all_ordinary(V x) {
  const V smallest = splat<V>(std::numeric_limits<LaneOf<V>>::min());
  return hn::AllTrue(TagOf<V>(), hn::And(hn::Ge(x, smallest), hn::Lt(x, splat<V>(kInfinity))));
}

/// Corrects `y`, the logarithm of x, where x is zero, negative, infinite or NaN.
template <class V>
HWY_INLINE V with_log_edges(V x, V y) {
  y = hn::IfThenElse(hn::Lt(x, splat<V>(kInfinity)), y, x);
  y = hn::IfThenElse(hn::Lt(x, splat<V>(0)), splat<V>(kNaN), y);
  return hn::IfThenElse(hn::Eq(x, splat<V>(0)), splat<V>(-kInfinity), y);
}

/// For x that is positive, normal and finite.
template <class V>
HWY_INLINE V ordinary_log(V x) {
  const LogParts<V> parts = log_parts(x);
  return log_of_parts(parts.exponent, parts.mantissa - splat<V>(1));
}

template <class V>
HWY_INLINE V log(V x) {
  if (HWY_LIKELY(all_ordinary(x))) return ordinary_log(x);
  const MaskOf<V> subnormal = hn::Lt(x, splat<V>(std::numeric_limits<LaneOf<V>>::min()));
  const LogParts<V> parts = log_parts(hn::IfThenElse(subnormal, x * splat<V>(0x1p64), x));
  const V exponent = parts.exponent - hn::IfThenElseZero(subnormal, splat<V>(64));
  return with_log_edges(x, log_of_parts(exponent, parts.mantissa - splat<V>(1)));
}

template <class V>
HWY_INLINE V log1p(V x) {
  // Only the exponent comes from 1 + x, which has lost the low bits of x.
  const V sum = x + splat<V>(1);
  const V exponent = log_parts(sum).exponent;
  // The largest exponents have no normal reciprocal, hence two steps.
  const V scale = power_of_two(splat<V>(kShifter<V> + 2) - exponent) * splat<V>(0.25);
  const V f = hn::MulAdd(x, scale, scale - splat<V>(1));
  const V y = hn::Or(log_of_parts(exponent, f), sign_bit(x));
  return HWY_LIKELY(all_ordinary(sum)) ? y : with_log_edges(sum, y);
}

// (sin(r) - r) / r^3, in r^2, for |r| <= 0.8: errors of 4.4e-9 and 4.7e-18.
inline constexpr std::array kSinSingle{-0.166666532, 0.0083320709, -0.000195030707};
inline constexpr std::array kSinDouble{-0.16666666666666622,    0.00833333333331984,
                                       -0.00019841269827728813, 2.7557312965228147e-6,
                                       -2.5050643636544291e-8,  1.5890127484733929e-10};
// (cos(r) - 1) / r^2, likewise: errors of 4.5e-8 and 5.2e-20.
inline constexpr std::array kCosSingle{-0.499998709, 0.0416549264, -0.00135805569};
inline constexpr std::array kCosDouble{
    -0.49999999999999999,   0.04166666666666642,   -0.0013888888888856472, 2.480158728127758e-5,
    -2.7557312394930091e-7, 2.0875491386652208e-9, -1.1348840817730404e-11};

/// The angle turns * pi / 2 + r, for r within about pi / 4 of 0.
template <class V>
class Angle {
 public:
  /// Only the two lowest bits of `turns` count.
  HWY_INLINE Angle(BitsOf<V> turns, V r) : turns_(turns) {
    const V z = r * r;
    sin_r_ =
        hn::MulAdd(kIsSingle<V> ? polynomial(z, kSinSingle) : polynomial(z, kSinDouble), z * r, r);
    cos_r_ = hn::MulAdd(kIsSingle<V> ? polynomial(z, kCosSingle) : polynomial(z, kCosDouble), z,
                        splat<V>(1));
  }

  HWY_INLINE V sin() const { return sin_after(turns_); }
  HWY_INLINE V cos() const { return sin_after(turns_ + splat<BitsOf<V>>(1)); }

 private:
  HWY_INLINE V sin_after(BitsOf<V> turns) const {
    const MaskOf<V> odd = hn::RebindMask(TagOf<V>(), hn::TestBit(turns, splat<BitsOf<V>>(1)));
    const V half_turn = sign_bit(from_bits<V>(hn::ShiftLeft<8 * sizeof(LaneOf<V>) - 2>(turns)));
    return hn::Xor(hn::IfThenElse(odd, cos_r_, sin_r_), half_turn);
  }

  BitsOf<V> turns_;
  V sin_r_;
  V cos_r_;
};

/// Like kShifter, without the bias.
template <class V>
inline constexpr double kRounder = kShifter<V> - kExponentBias<V>;

/// `y`, but with `function(a, b)` in the `rare` lanes, where vector code does not reach.
template <class V>
HWY_INLINE V with_rare_lanes(V y, MaskOf<V> rare, double (*function)(double, double), V a, V b) {
  using T = LaneOf<V>;
  const TagOf<V> d;
  constexpr size_t kCount = kLanesOf<TagOf<V>>;
  if (HWY_LIKELY(hn::AllFalse(d, rare))) return y;
  HWY_ALIGN T chosen[kCount], as[kCount], bs[kCount], ys[kCount];
  hn::Store(hn::IfThenElseZero(rare, splat<V>(1)), d, chosen);
  hn::Store(a, d, as);
  hn::Store(b, d, bs);
  hn::Store(y, d, ys);
#pragma GCC unroll 1
  for (size_t i = 0; i < kCount; ++i) {
    if (chosen[i] != 0) ys[i] = static_cast<T>(function(as[i], bs[i]));
  }
  return hn::Load(d, ys);
}

/// The lanes of the float32 functions that are computed in float64.
using Doubles = Vector<double>;
using Singles = Like<float, Doubles>;

template <Doubles (*kFunction)(Doubles)>
HWY_INLINE Singles in_doubles(Singles x) {
  return to_float(kFunction(to_double(x)));
}

template <Doubles (*kFunction)(Doubles, Doubles)>
HWY_INLINE Singles both_in_doubles(Singles a, Singles b) {
  return to_float(kFunction(to_double(a), to_double(b)));
}

}  // namespace ebb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
