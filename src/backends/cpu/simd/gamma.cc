#include "backends/cpu/simd/gamma.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace ebb::cpu {
namespace {

constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

bool is_pole(double x) { return x <= 0 && x == std::floor(x); }

/// pi cot(pi x), exactly 0 halfway between integers.
double pi_cot_pi(double x) {
  using std::numbers::pi;
  const double r = x - std::round(x);
  if (std::abs(r) <= 0.25) return pi / std::tan(pi * r);
  return pi * std::tan(pi * (std::copysign(0.5, r) - r));
}

/// n! / x^n, where either alone may be out of range.
double factorial_over_power(double n, double x) {
  constexpr double kLargestFactorial = 170;
  if (n > kLargestFactorial) return std::exp(log_gamma(n + 1) - n * std::log(x));
  const double root = std::pow(x, -n / 2);
  return std::tgamma(n + 1) * root * root;
}

/// n! times the sum of (x + k)^-(n + 1) over k = 0, 1 ..., for n >= 1 and finite x > 0. After the
/// first terms comes the Euler-Maclaurin formula, which converges badly only where n is so large
/// that it has no weight.
double polygamma_magnitude(double n, double x) {
  double sum = 0;
  for (int k = kAsymptoticFrom - 1; k >= 0; --k) sum += std::pow(x / (x + k), n) / (x + k);
  const double w = x + kAsymptoticFrom;
  if (const double weight = std::pow(x / w, n); weight > 0) {
    double tail = 1 / n + 0.5 / w;
    double term = 1 / n;
    double j = 0;
    for (const double bernoulli : kBernoulli) {
      term *= (n + j) / ((j + 1) * w) * (n + j + 1) / ((j + 2) * w);
      tail += bernoulli * term;
      j += 2;
    }
    sum += weight * tail;
  }
  return factorial_over_power(n, x) * sum;
}

}  // namespace

double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

double digamma(double x) {
  if (is_pole(x)) return kUndefined;
  if (x < 0) return digamma(1 - x) - pi_cot_pi(x);
  double steps = 0;
  for (; x < kAsymptoticFrom; ++x) steps += 1 / x;
  double series = 0;
  for (size_t j = kBernoulli.size(); j > 0; --j) {
    series = (series + kBernoulli[j - 1] / static_cast<double>(2 * j)) / (x * x);
  }
  return std::log(x) - steps - (0.5 / x + series);
}

double polygamma(double order, double x) {
  if (order < 0 || order != std::floor(order) || std::isinf(order)) return kUndefined;
  if (order == 0) return digamma(x);
  const bool odd = std::fmod(order, 2) == 1;
  const double sign = odd ? 1 : -1;
  if (std::isinf(x)) return x > 0 ? sign * 0 : kUndefined;
  if (is_pole(x)) return odd ? std::numeric_limits<double>::infinity() : kUndefined;
  if (!(x < 0)) return sign * polygamma_magnitude(order, x);

  // The sum over k >= 0 is the sum over all integers, which is periodic, less that over k < 0.
  const double r = x - std::round(x);
  double periodic = 0;
  if (odd || std::abs(r) != 0.5) {
    const double side = odd || r < 0 ? 1 : -1;
    const double nearer = polygamma_magnitude(order, std::abs(r));
    if (std::isinf(nearer)) return side * nearer;
    periodic = side * (nearer + sign * polygamma_magnitude(order, 1 - std::abs(r)));
  }
  return periodic - polygamma_magnitude(order, 1 - x);
}

}  // namespace ebb::cpu
