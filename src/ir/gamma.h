// The logarithm of the gamma function and its derivatives, an element at a time. Kernels for the
// GPU compile this file too, so it uses only C's mathematical library.
#pragma once

#ifndef __CUDACC_RTC__
#include <math.h>
#endif

namespace ebb::ir {

/// Asymptotic series cut off after so many Bernoulli numbers are good to float64 from
/// kAsymptoticFrom on.
constexpr int kBernoulliNumbers = 7, kAsymptoticFrom = 10;

/// B2, B4 ... B14.
constexpr double bernoulli(int i) {
  constexpr double kNumbers[]{1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                              5.0 / 66, -691.0 / 2730, 7.0 / 6};
  return kNumbers[i];
}

/// log |gamma(x)|.
inline double log_gamma(double x) {
#ifdef __CUDACC_RTC__
  return lgamma(x);
#else
  int sign = 0;  // lgamma() would write it to a global variable.
  return lgamma_r(x, &sign);
#endif
}

inline bool is_pole(double x) { return x <= 0 && x == floor(x); }

/// pi cot(pi x), exactly 0 halfway between integers.
inline double pi_cot_pi(double x) {
  constexpr double kPi = 3.141592653589793;
  const double r = x - round(x);
  if (fabs(r) <= 0.25) return kPi / tan(kPi * r);
  return kPi * tan(kPi * (copysign(0.5, r) - r));
}

/// n! / x^n, where either alone may be out of range.
inline double factorial_over_power(double n, double x) {
  constexpr double kLargestFactorial = 170;
  if (n > kLargestFactorial) return exp(log_gamma(n + 1) - n * log(x));
  const double root = pow(x, -n / 2);
  return tgamma(n + 1) * root * root;
}

/// n! times the sum of (x + k)^-(n + 1) over k = 0, 1 ..., for n >= 1 and finite x > 0. After the
/// first terms comes the Euler-Maclaurin formula, which converges badly only where n is so large
/// that it has no weight.
inline double polygamma_magnitude(double n, double x) {
  double sum = 0;
  for (int k = kAsymptoticFrom - 1; k >= 0; --k) sum += pow(x / (x + k), n) / (x + k);
  const double w = x + kAsymptoticFrom;
  if (const double weight = pow(x / w, n); weight > 0) {
    double tail = 1 / n + 0.5 / w;
    double term = 1 / n;
    double j = 0;
    for (int i = 0; i < kBernoulliNumbers; ++i) {
      term *= (n + j) / ((j + 1) * w) * (n + j + 1) / ((j + 2) * w);
      tail += bernoulli(i) * term;
      j += 2;
    }
    sum += weight * tail;
  }
  return factorial_over_power(n, x) * sum;
}

/// NaN at 0 and the negative integers.
inline double digamma(double x) {
  if (is_pole(x)) return NAN;
  const double reflection = x < 0 ? pi_cot_pi(x) : 0;
  if (x < 0) x = 1 - x;
  double steps = 0;
  for (; x < kAsymptoticFrom; ++x) steps += 1 / x;
  double series = 0;
  for (int j = kBernoulliNumbers; j > 0; --j) {
    series = (series + bernoulli(j - 1) / (2 * j)) / (x * x);
  }
  return log(x) - steps - (0.5 / x + series) - reflection;
}

/// NaN unless `order` is a whole number, 0 or more. At 0 and the negative integers, odd orders
/// give infinity and even ones NaN, since they change sign there.
inline double polygamma(double order, double x) {
  if (order < 0 || order != floor(order) || isinf(order)) return NAN;
  if (order == 0) return digamma(x);
  const bool odd = fmod(order, 2) == 1;
  const double sign = odd ? 1 : -1;
  if (isinf(x)) return x > 0 ? sign * 0 : NAN;
  if (is_pole(x)) return odd ? HUGE_VAL : NAN;
  if (!(x < 0)) return sign * polygamma_magnitude(order, x);

  // The sum over k >= 0 is the sum over all integers, which is periodic, less that over k < 0.
  const double r = x - round(x);
  double periodic = 0;
  if (odd || fabs(r) != 0.5) {
    const double side = odd || r < 0 ? 1 : -1;
    const double nearer = polygamma_magnitude(order, fabs(r));
    if (isinf(nearer)) return side * nearer;
    periodic = side * (nearer + sign * polygamma_magnitude(order, 1 - fabs(r)));
  }
  return periodic - polygamma_magnitude(order, 1 - x);
}

}  // namespace ebb::ir
