// The logarithm of the gamma function and its derivatives, an element at a time.
#pragma once

#include <array>

namespace ebb::cpu {

/// The Bernoulli numbers B2, B4 ... B14. Asymptotic series cut off there are good to float64 from
/// kAsymptoticFrom on.
inline constexpr std::array<double, 7> kBernoulli{1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                                  5.0 / 66, -691.0 / 2730, 7.0 / 6};
inline constexpr int kAsymptoticFrom = 10;

/// log |gamma(x)|. Unlike std::lgamma, it writes no global variable.
double log_gamma(double x);

/// NaN at 0 and the negative integers.
double digamma(double x);

/// NaN unless `order` is a whole number, 0 or more. At 0 and the negative integers, odd orders
/// give infinity and even ones NaN, since they change sign there.
double polygamma(double order, double x);

}  // namespace ebb::cpu
