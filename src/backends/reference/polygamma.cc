// Polygamma, from the Hurwitz zeta function: psi_n(x) = (-1)^(n+1) n! zeta(n + 1, x).
//
// Eigen's is not used. It sums term by term from a negative x up to 0, which cancels and may never
// end, and it gives 0 or NaN wherever n! or a power of x alone leaves the range of a double.
#include <array>
#include <cmath>
#include <limits>

#include "backends/reference/rules.h"

namespace ebb::reference {
namespace {

// gamma(s) times the sum of (q + k)^-s over k >= 0, for s >= 2 and finite q > 0.
long double gamma_times_zeta(long double s, long double q) {
  // The Bernoulli numbers B(2j), over (2j)!.
  constexpr std::array kBernoulli{1.0L / 12,       -1.0L / 720,     1.0L / 30240,
                                  -1.0L / 1209600, 1.0L / 47900160, -691.0L / 1307674368000};
  // Terms are in units of the first. They are added until they are negligible, or change slowly
  // enough for Euler and Maclaurin's formula to give the rest.
  long double sum = 0, term = 1, k = 0;
  while (q + k < 4 * s + 20 && term > 1e-22L) {
    sum += term;
    term = std::exp(-s * std::log1p(++k / q));
  }
  if (const long double w = q + k; w >= 4 * s + 20) {
    long double rest = w / (s - 1) + 0.5L, derivative = s / w, next = s + 1;
    for (const long double coefficient : kBernoulli) {
      rest += coefficient * derivative;
      derivative *= next * (next + 1) / (w * w);
      next += 2;
    }
    sum += term * rest;
  }
  int sign = 0;
  return std::exp(lgammal_r(s, &sign) - s * std::log(q) + std::log(sum));
}

}  // namespace

double polygamma(double order, double x) {
  using Limits = std::numeric_limits<double>;
  const long double s = order + 1.0L, sign = std::fmod(order, 2) == 1 ? 1 : -1;
  if (std::isnan(x) || x == -Limits::infinity()) return Limits::quiet_NaN();
  if (x == Limits::infinity()) return static_cast<double>(sign * 0);
  if (x > 0) return static_cast<double>(sign * gamma_times_zeta(s, x));
  if (x == std::floor(x)) return sign > 0 ? Limits::infinity() : Limits::quiet_NaN();
  // The terms with x + k > 0 are one zeta, and the others are the difference of two.
  const long double q = x;
  const long double both_ways =
      sign * gamma_times_zeta(s, q - std::floor(q)) + gamma_times_zeta(s, std::ceil(q) - q);
  return static_cast<double>(both_ways - gamma_times_zeta(s, 1 - q));
}

}  // namespace ebb::reference
