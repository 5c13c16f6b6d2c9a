// Loops for the error function, the gamma function and their kin, in float32.
#include "backends/cpu/simd/map_families.h"
#include "backends/cpu/simd/targets.h"
#include "ir/gamma.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/special_functions.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/elementary-inl.h"
#include "backends/cpu/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {
namespace {

using ir::Opcode;
using std::numbers::pi;

// erf(x) / x - 1, in x^2, for |x| <= 1: an error of 4.0e-8.
constexpr std::array kErfCentre{0.128379122,   -0.376123262,  0.112801801,
                                -0.0267113121, 0.00491755237, -0.000563142635};
// erfc(1 + t)^(1/4) for t in [0, 3]: an error of 2.4e-8 in erfc. Squaring twice is cheaper than
// exp.
constexpr std::array kErfTail{0.629769538,    -0.415487966,   0.00436114762, 0.0506088239,
                              -0.00320934391, -0.00619132974, 0.00182830199, -0.000157095488};

template <class V>
HWY_INLINE V erf(V x) {
  const V one = splat<V>(1);
  const V a = at_most(magnitude(x), splat<V>(4.1));  // There, the result is exactly 1.
  const V centre = hn::MulAdd(polynomial(a * a, kErfCentre), a, a);
  const V root = polynomial(a - one, kErfTail);
  const V tail = hn::NegMulAdd(root * root, root * root, one);
  return hn::Or(hn::IfThenElse(hn::Lt(a, one), centre, tail), sign_bit(x));
}

// The rest take floats, widened, and are only as accurate as those need.

// erfc(x) e^(x^2) / t, in t = 2 / (2 + x), for x in [0, 10.5]: an error of 3.6e-9.
constexpr std::array kErfc{0.282089186443,  0.282236824593,  0.245335826577,    0.184701102272,
                           0.0580879774878, 0.0278043457964, -0.00990725897165, -0.302261393308,
                           0.389890676139,  -0.194294590775, 0.0363173073889};

HWY_INLINE Doubles erfc(Doubles x) {
  const Doubles two = splat<Doubles>(2);
  const Doubles a = at_most(magnitude(x), splat<Doubles>(10.5));  // There, the result rounds to 0.
  const Doubles t = two / (two + a);
  const Doubles y = bounded_exp(hn::Neg(a * a)) * t * polynomial(t, kErfc);
  return hn::IfThenElse(hn::Lt(x, splat<Doubles>(0)), two - y, y);
}

/// pi x, reduced exactly. Floats beyond the limit are even, like the limit itself.
HWY_INLINE Angle<Doubles> pi_times(Doubles x) {
  const Doubles twice = at_least(x + x, splat<Doubles>(-0x1p32));
  const Doubles shifted = twice + splat<Doubles>(kRounder<Doubles>);
  const Doubles turns = shifted - splat<Doubles>(kRounder<Doubles>);
  return {to_bits(shifted), (twice - turns) * splat<Doubles>(pi / 2)};
}

/// Carries x to where the asymptotic series hold, by gamma(x + 1) = x gamma(x), after reflecting
/// it to 1 - x if it is negative.
struct Climb {
  HWY_INLINE explicit Climb(Doubles x) : reflected(hn::Lt(x, splat<Doubles>(0))) {
    const Doubles one = splat<Doubles>(1);
    const Doubles start = hn::IfThenElse(reflected, one - x, x);
    product = one;
    slope = splat<Doubles>(0);
    top = start;
#pragma GCC unroll 1
    for (int step = 0; step < ir::kAsymptoticFrom; ++step) {
      slope = hn::MulAdd(slope, top, product);
      product = product * top;
      top = top + one;
    }
    const auto low = hn::Lt(start, splat<Doubles>(ir::kAsymptoticFrom));
    top = hn::IfThenElse(low, top, start);
    product = hn::IfThenElse(low, product, one);
    slope = hn::IfThenElseZero(low, slope);
  }

  MaskOf<Doubles> reflected;
  Doubles top;
  Doubles product;  ///< gamma(top) / gamma(start)
  Doubles slope;    ///< The derivative of `product`.
};

/// B(2j) / (2j) for digamma's series, and B(2j) / (2j (2j - 1)) for that of its integral.
constexpr std::array<double, ir::kBernoulliNumbers> asymptotic_series(bool integrated) {
  std::array<double, ir::kBernoulliNumbers> series{};
  for (size_t j = 1; j <= series.size(); ++j) {
    series[j - 1] = ir::bernoulli(static_cast<int>(j) - 1) /
                    static_cast<double>(2 * j * (integrated ? 2 * j - 1 : 1));
  }
  return series;
}

constexpr std::array kStirlingSeries = asymptotic_series(true);
constexpr std::array kDigammaSeries = asymptotic_series(false);

double scalar_lgamma(double x, double) { return ir::log_gamma(x); }

HWY_INLINE Doubles lgamma(Doubles x) {
  constexpr double kHalfLogTwoPi = 0.91893853320467274;
  const Doubles one = splat<Doubles>(1);
  const Climb climb(x);
  const Doubles w = climb.top;
  const Doubles inverse = one / w;
  const Doubles series = hn::MulAdd(polynomial(inverse * inverse, kStirlingSeries), inverse,
                                    splat<Doubles>(kHalfLogTwoPi));
  const Doubles stirling = hn::MulAdd(w - splat<Doubles>(0.5), ordinary_log(w), series - w);

  Doubles factor = climb.product;
  if (!hn::AllFalse(TagOf<Doubles>(), climb.reflected)) {
    const Doubles reflection = splat<Doubles>(pi) / magnitude(pi_times(x).sin());
    factor = hn::IfThenElse(climb.reflected, factor * reflection, factor);
  }
  Doubles y = stirling - with_log_edges(factor, ordinary_log(factor));
  y = hn::IfThenElse(climb.reflected, hn::Neg(y), y);
  y = hn::IfThenElse(hn::IsInf(x), splat<Doubles>(kInfinity), y);

  // Next to a zero, the difference above has too few digits left.
  const auto exact_zero = hn::Or(hn::Eq(x, one), hn::Eq(x, splat<Doubles>(2)));
  const auto near_zero = hn::AndNot(exact_zero, hn::Lt(magnitude(y), splat<Doubles>(0x1p-16)));
  return with_rare_lanes(hn::IfThenZeroElse(exact_zero, y), near_zero, scalar_lgamma, x, x);
}

HWY_INLINE MaskOf<Doubles> is_pole(Doubles x) {
  return hn::And(hn::Le(x, splat<Doubles>(0)), is_whole(x));
}

HWY_INLINE Doubles digamma(Doubles x) {
  const Climb climb(x);
  const Doubles inverse = splat<Doubles>(1) / climb.top;
  const Doubles series =
      hn::MulAdd(polynomial(inverse * inverse, kDigammaSeries), inverse, splat<Doubles>(0.5));
  Doubles y = ordinary_log(climb.top) - climb.slope / climb.product - series * inverse;
  if (!hn::AllFalse(TagOf<Doubles>(), climb.reflected)) {
    const Angle<Doubles> angle = pi_times(x);
    y = y - hn::IfThenElseZero(climb.reflected, splat<Doubles>(pi) * angle.cos() / angle.sin());
  }
  y = hn::IfThenElse(hn::IsInf(x), x, y);
  return hn::IfThenElse(is_pole(x), splat<Doubles>(kNaN), y);
}

/// Higher orders take the scalar function, which guards against overflow.
constexpr int kHighestVectorOrder = 31;

/// base^n, for whole n from 0 to `highest`.
HWY_INLINE Doubles whole_power(Doubles base, Doubles n, int highest) {
  const BitsOf<Doubles> bits = to_bits(n + splat<Doubles>(kRounder<Doubles>));
  Doubles power = splat<Doubles>(1);
  for (int bit = 1; bit <= highest; bit *= 2, base = base * base) {
    const auto set =
        hn::TestBit(bits, hn::Set(TagOf<BitsOf<Doubles>>(), static_cast<uint64_t>(bit)));
    power = hn::IfThenElse(hn::RebindMask(TagOf<Doubles>(), set), power * base, power);
  }
  return power;
}

/// The sum of (x + k)^-(n + 1) over k = 0, 1 ..., by the method of ir/gamma.h.
HWY_INLINE Doubles hurwitz_zeta(Doubles n, Doubles x, int highest) {
  const Doubles one = splat<Doubles>(1);
  Doubles sum = splat<Doubles>(0);
#pragma GCC unroll 1
  for (int k = 0; k < ir::kAsymptoticFrom; ++k, x = x + one) {
    sum = sum + whole_power(one / x, n + one, highest + 1);
  }
  const Doubles inverse = one / x;
  Doubles term = one / n;
  Doubles tail = hn::MulAdd(inverse, splat<Doubles>(0.5), term);
  double j = 0;
  for (int i = 0; i < ir::kBernoulliNumbers; ++i) {
    const double bernoulli = ir::bernoulli(i);
    const Doubles rising = (n + splat<Doubles>(j)) * (n + splat<Doubles>(j + 1));
    term = term * rising * inverse * inverse * splat<Doubles>(1 / ((j + 1) * (j + 2)));
    tail = hn::MulAdd(term, splat<Doubles>(bernoulli), tail);
    j += 2;
  }
  return hn::MulAdd(whole_power(inverse, n, highest), tail, sum);
}

HWY_INLINE Doubles polygamma(Doubles order, Doubles x) {
  const TagOf<Doubles> d;
  const Doubles zero = splat<Doubles>(0);
  const Doubles one = splat<Doubles>(1);
  const auto in_reach =
      hn::And(hn::Ge(order, one), hn::Le(order, splat<Doubles>(kHighestVectorOrder)));
  const auto usual = hn::AndNot(is_pole(x), hn::And(in_reach, is_whole(order)));
  const Doubles n = hn::IfThenElse(usual, order, one);
  const int highest = static_cast<int>(hn::GetLane(hn::MaxOfLanes(d, n)));
  const Doubles sign = hn::IfThenElse(is_whole(n * splat<Doubles>(0.5)), hn::Neg(one), one);

  const auto reflected = hn::Lt(x, zero);
  const Doubles zeta = hurwitz_zeta(n, hn::IfThenElse(reflected, one - x, x), highest);
  Doubles y = sign * zeta;
  if (!hn::AllFalse(d, reflected)) {
    const Doubles r = x - hn::Round(x);
    const Doubles periodic = hn::MulAdd(sign, hurwitz_zeta(n, one - magnitude(r), highest),
                                        hurwitz_zeta(n, magnitude(r), highest));
    const Doubles side = hn::IfThenElse(hn::Lt(r, zero), one, sign);
    y = hn::IfThenElse(reflected, side * periodic - zeta, y);
  }
  for (int k = 2; k <= highest; ++k) {
    y = hn::IfThenElse(hn::Le(splat<Doubles>(k), n), y * splat<Doubles>(k), y);
  }

  const auto zeroth = hn::Eq(order, zero);
  if (!hn::AllFalse(d, zeroth)) y = hn::IfThenElse(zeroth, digamma(x), y);
  return with_rare_lanes(y, hn::Not(hn::Or(usual, zeroth)), ir::polygamma, order, x);
}

MapLoop special_function_loop(const MapForm& form) {
  if (form.scalars != 0 || form.dtype != DType::kFloat32) return nullptr;
  switch (form.opcode) {
    case Opcode::kErf:
      return kLoopOf<erf<Vector<float>>, Length::kMedium>;
    case Opcode::kErfc:
      return kLoopOf<in_doubles<erfc>, Length::kLong>;
    case Opcode::kLgamma:
      return kLoopOf<in_doubles<lgamma>, Length::kLong>;
    case Opcode::kDigamma:
      return kLoopOf<in_doubles<digamma>, Length::kLong>;
    case Opcode::kPolygamma:
      return kLoopOf<both_in_doubles<polygamma>, Length::kLong>;
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace ebb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ebb::cpu {

MapLoop find_special_function_loop(Isa isa, const MapForm& form) {
  return EBB_FOR_ISA(isa, special_function_loop)(form);
}

}  // namespace ebb::cpu
#endif
