// What the transcendental opcodes should give, and how far from it the loops are.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <random>
#include <type_traits>
#include <vector>

#include "backends/cpu/simd/loops.h"

namespace ebb::cpu::exact {

/// A type with digits to spare beyond T's.
template <class T>
using Wider = std::conditional_t<std::is_same_v<T, float>, double, long double>;

inline constexpr long double kUndefined = std::numeric_limits<long double>::quiet_NaN();

/// The n-th derivative of cot(pi x): pi^n times a polynomial in cot(pi x), as cot' = -1 - cot^2.
inline long double cotangent_derivative(int n, long double x) {
  constexpr long double kPi = std::numbers::pi_v<long double>;
  std::vector<long double> terms{0, 1};
  for (int step = 0; step < n; ++step) {
    std::vector<long double> next(terms.size() + 1);
    for (size_t k = 1; k < terms.size(); ++k) {
      next[k - 1] -= kPi * k * terms[k];
      next[k + 1] -= kPi * k * terms[k];
    }
    terms = next;
  }
  const long double r = x - std::round(x);
  const long double cot = std::abs(r) == 0.5L ? 0 : 1 / std::tan(kPi * r);
  long double sum = 0;
  for (size_t k = terms.size(); k > 0; --k) sum = sum * cot + terms[k - 1];
  return sum;
}

/// The digamma function's textbook formulas, differentiated n times. Only for small n.
inline long double polygamma(int n, long double x) {
  const long double sign = n % 2 == 1 ? 1 : -1;
  if (std::isinf(x)) return x < 0 ? kUndefined : n == 0 ? x : sign * 0;
  if (x <= 0 && x == std::floor(x)) {
    return n % 2 == 1 ? std::numeric_limits<long double>::infinity() : kUndefined;
  }
  if (x < 0) {
    return -sign * polygamma(n, 1 - x) -
           std::numbers::pi_v<long double> * cotangent_derivative(n, x);
  }
  const auto derivative_of_power = [&](int p) {  // Of x^-p, without its sign.
    long double y = 1;
    for (int k = 0; k < n + p; ++k) y = y / x * (k < n ? p + k : 1);
    return y;
  };
  long double sum = 0;
  for (; x < 40 + 4 * n; ++x) sum += derivative_of_power(1);
  sum += n == 0 ? -std::log(x) : derivative_of_power(1) * x / n;
  sum += derivative_of_power(1) / 2 + derivative_of_power(2) / 12 - derivative_of_power(4) / 120;
  sum +=
      derivative_of_power(6) / 252 - derivative_of_power(8) / 240 + derivative_of_power(10) / 132;
  return sign * sum;
}

/// For the opcodes of transcendentals().
template <class W>
W value(ir::Opcode opcode, W a, W b) {
  using enum ir::Opcode;
  // clang-format off
  switch (opcode) {
    case kPow: return std::pow(a, b);
    case kExp: return std::exp(a);
    case kExpm1: return std::expm1(a);
    case kLog: return std::log(a);
    case kLog1p: return std::log1p(a);
    case kSin: return std::sin(a);
    case kCos: return std::cos(a);
    case kTan: return std::tan(a);
    case kAsin: return std::asin(a);
    case kAcos: return std::acos(a);
    case kAtan: return std::atan(a);
    case kAtan2: return std::atan2(a, b);
    case kSinh: return std::sinh(a);
    case kCosh: return std::cosh(a);
    case kTanh: return std::tanh(a);
    case kAsinh: return std::asinh(a);
    case kAcosh: return std::acosh(a);
    case kAtanh: return std::atanh(a);
    case kSigmoid: return 1 / (1 + std::exp(-a));
    case kErf: return std::erf(a);
    case kErfc: return std::erfc(a);
    case kLgamma: return std::lgamma(a);
    case kDigamma: return static_cast<W>(polygamma(0, a));
    case kPolygamma: return static_cast<W>(polygamma(static_cast<int>(a), b));
    default: return static_cast<W>(kUndefined);
  }
  // clang-format on
}

inline std::vector<ir::Opcode> transcendentals() {
  std::vector<ir::Opcode> opcodes{ir::Opcode::kPow};
  for (auto i = static_cast<size_t>(ir::Opcode::kExp); i < ir::kOpcodes.size(); ++i) {
    opcodes.push_back(static_cast<ir::Opcode>(i));
  }
  return opcodes;
}

/// The error in units of T's last place at `wanted`. It is infinite for a wrong NaN or sign, and
/// for anything but zero where zero is exact.
template <class T>
double ulp_error(T got, Wider<T> wanted) {
  using Limits = std::numeric_limits<T>;
  using W = Wider<T>;
  constexpr double kWrong = std::numeric_limits<double>::infinity();
  if (std::isnan(got) || std::isnan(wanted)) {
    return std::isnan(got) == std::isnan(wanted) ? 0 : kWrong;
  }
  if (std::signbit(got) != std::signbit(wanted)) return kWrong;
  if (wanted == 0 || std::isinf(wanted)) return got == wanted ? 0 : kWrong;
  // Infinity counts as the number after the largest.
  constexpr W kBeyond = W{Limits::max()} / (1 - Limits::epsilon() / 2);
  const W goal = std::min(std::abs(wanted), kBeyond);
  const int exponent =
      std::clamp(std::ilogb(goal), Limits::min_exponent - 1, Limits::max_exponent - 1);
  const W distance = std::abs(std::min<W>(std::abs(got), kBeyond) - goal);
  return static_cast<double>(std::ldexp(distance, Limits::digits - 1 - exponent));
}

template <class T>
struct Arguments {
  std::vector<T> a;
  std::vector<T> b;  ///< As long as `a`.

  void add(T first, T second = 0) {
    a.push_back(first);
    b.push_back(second);
  }
};

/// Half have random bits, and half are of the moderate sizes where functions bend.
template <class T>
T random_argument(std::mt19937_64& random) {
  using Bits = std::conditional_t<std::is_same_v<T, float>, uint32_t, uint64_t>;
  if (random() % 2 == 0) return std::bit_cast<T>(static_cast<Bits>(random()));
  const auto unit = std::ldexp(static_cast<double>(static_cast<int64_t>(random())), -63);
  return static_cast<T>(std::ldexp(unit, static_cast<int>(random() % 14) - 3));
}

template <class T>
Arguments<T> random_arguments(ir::Opcode opcode, size_t count, std::mt19937_64& random) {
  Arguments<T> arguments;
  for (size_t i = 0; i < count; ++i) {
    T a = random_argument<T>(random);
    T b = random_argument<T>(random);
    if (opcode == ir::Opcode::kPolygamma) a = static_cast<T>(random() % (i % 8 == 0 ? 36 : 5));
    if (opcode == ir::Opcode::kPow && i % 4 == 0) b = std::round(b);
    if (opcode == ir::Opcode::kPow && i % 4 == 1) a = 1 + a / b / b;
    arguments.add(a, b);
  }
  return arguments;
}

template <class T>
std::vector<T> evaluate(Isa isa, ir::Opcode opcode, const Arguments<T>& arguments) {
  std::vector<T> results(arguments.a.size());
  find_map_loop(isa, {opcode, kDTypeOf<T>, kDTypeOf<T>})(
      results.data(), arguments.a.data(), arguments.b.data(), nullptr, results.size());
  return results;
}

/// The largest error that a loop has made, and where.
struct Worst {
  double ulp = 0;
  double a = 0;
  double b = 0;
};

/// Updates `worst`, which has an entry for each of supported_isas().
template <class T>
void measure(ir::Opcode opcode, const Arguments<T>& arguments, std::vector<Worst>& worst) {
  const std::vector<Isa> isas = supported_isas();
  worst.resize(isas.size());
  if (arguments.a.empty()) return;
  std::vector<Wider<T>> wanted(arguments.a.size());
  for (size_t i = 0; i < wanted.size(); ++i) {
    wanted[i] = value<Wider<T>>(opcode, arguments.a[i], arguments.b[i]);
  }
  for (size_t k = 0; k < isas.size(); ++k) {
    const std::vector<T> got = evaluate(isas[k], opcode, arguments);
    for (size_t i = 0; i < got.size(); ++i) {
      const double ulp = ulp_error(got[i], wanted[i]);
      if (ulp > worst[k].ulp) worst[k] = {ulp, arguments.a[i], arguments.b[i]};
    }
  }
}

/// The `reach` numbers on either side of x.
template <class T>
void add_neighbours(Arguments<T>& arguments, T x, int reach) {
  for (int i = 0; i < reach; ++i) x = std::nextafter(x, std::numeric_limits<T>::lowest());
  for (int i = 0; i <= 2 * reach; ++i) {
    arguments.add(x);
    x = std::nextafter(x, std::numeric_limits<T>::max());
  }
}

/// Where cancellation is worst: the neighbours of about the first `count` zeros and poles, which
/// an even sweep would step over. Empty for functions that have none but at 0.
template <class T>
Arguments<T> delicate_arguments(ir::Opcode opcode, int count) {
  using enum ir::Opcode;
  Arguments<T> arguments;
  const auto add_zero_between = [&](T low, T high) {
    const auto negative = [&](T x) { return value<Wider<T>>(opcode, x, 0) < 0; };
    const bool low_side = negative(low);
    for (T mid = (low + high) / 2; low < mid && mid < high; mid = (low + high) / 2) {
      (negative(mid) == low_side ? low : high) = mid;
    }
    add_neighbours(arguments, low, 2);
  };
  if (opcode == kLog || opcode == kAcos || opcode == kAcosh) add_neighbours<T>(arguments, 1, count);
  if (opcode == kLgamma || opcode == kDigamma) {
    for (const double zero : {1.0, 1.4616321449683623, 2.0}) {
      add_neighbours(arguments, static_cast<T>(zero), count);
    }
  }
  for (int k = 1; k <= count; ++k) {
    const auto pole = static_cast<T>(-k);
    if (opcode == kSin || opcode == kCos || opcode == kTan) {
      add_neighbours(arguments, static_cast<T>(k * std::numbers::pi_v<long double> / 2), 1);
    } else if (opcode == kDigamma) {
      add_zero_between(std::nextafter(pole, T{0}), pole + 1);
    } else if (opcode == kLgamma && k < 20) {
      add_zero_between(pole - T{0.5}, pole);
      add_zero_between(pole, pole + T{0.5});
    }
  }
  return arguments;
}

/// Whether the float64 form is vector code, which promises the same 4 ULP as float32.
inline bool is_vectorised_in_float64(ir::Opcode opcode) {
  using enum ir::Opcode;
  return (opcode >= kExp && opcode <= kCos) || opcode == kTanh || opcode == kSigmoid;
}

}  // namespace ebb::cpu::exact
