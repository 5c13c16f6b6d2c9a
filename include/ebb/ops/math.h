// Arithmetic, elementwise functions and reductions.
//
// The operands of an op share one dtype, and broadcast as in NumPy. At least one must be an Output.
// Floats follow IEEE 754 and integers wrap. Integer division by zero is an error. "Numbers" are
// float32, float64, int32, int64 and uint8, and "floats" the first two. Another dtype throws.
#pragma once

#include "ebb/input.h"

namespace ebb {

// ---- Operators ----------------------------------------------------------------------------------
// One side is always an Output, so these never capture arithmetic on other types.
// They take numbers, except that uint8 cannot be negated. Integer division rounds toward zero, as
// in C++. Comparisons give bool. There is no ==: see equal() and Output::same_as().

Output operator-(const Output& x);
Output operator+(const Output& a, const Output& b);
Output operator+(const Output& a, const Input& b);
Output operator+(const Input& a, const Output& b);
Output operator-(const Output& a, const Output& b);
Output operator-(const Output& a, const Input& b);
Output operator-(const Input& a, const Output& b);
Output operator*(const Output& a, const Output& b);
Output operator*(const Output& a, const Input& b);
Output operator*(const Input& a, const Output& b);
Output operator/(const Output& a, const Output& b);
Output operator/(const Output& a, const Input& b);
Output operator/(const Input& a, const Output& b);
Output operator<(const Output& a, const Output& b);
Output operator<(const Output& a, const Input& b);
Output operator<(const Input& a, const Output& b);
Output operator>(const Output& a, const Output& b);
Output operator>(const Output& a, const Input& b);
Output operator>(const Input& a, const Output& b);
Output operator<=(const Output& a, const Output& b);
Output operator<=(const Output& a, const Input& b);
Output operator<=(const Input& a, const Output& b);
Output operator>=(const Output& a, const Output& b);
Output operator>=(const Output& a, const Input& b);
Output operator>=(const Input& a, const Output& b);

// ---- Of two operands ----------------------------------------------------------------------------

/// Of numbers, bools or strings. They give bool.
Output equal(const Input& a, const Input& b);
Output not_equal(const Input& a, const Input& b);

// Of bools.
Output logical_and(const Input& a, const Input& b);
Output logical_or(const Input& a, const Input& b);
Output logical_not(const Output& x);

// Of numbers.

/// These pass NaN on. At a tie, `a` gets the gradient.
Output maximum(const Input& a, const Input& b);
Output minimum(const Input& a, const Input& b);
/// Each bound is a scalar or has the shape of `x`. At a bound, `x` gets the gradient. If the
/// bounds cross, `low` wins.
Output clip(const Output& x, const Input& low, const Input& high);
Output add_n(const Outputs& terms);  ///< Of one shape: they do not broadcast.
/// An integer to a negative power fails the run. The slope by `exponent` is 0 unless base > 0.
Output pow(const Input& base, const Input& exponent);
Output squared_difference(const Input& a, const Input& b);  ///< (a - b)^2
Output floor_div(const Input& a, const Input& b);  ///< Rounds toward -infinity. No gradient flows.
Output floor_mod(const Input& a, const Input& b);  ///< The remainder with the sign of `b`.

// Of floats.

Output atan2(const Input& y, const Input& x);  ///< The angle of the point (x, y), in [-pi, pi].
Output div_no_nan(const Input& a, const Input& b);  ///< a / b, but 0 where `b` is 0.
Output mul_no_nan(const Input& a, const Input& b);  ///< a * b, but 0 where `b` is 0.
Output xdivy(const Input& x, const Input& y);       ///< x / y, but 0 where `x` is 0.
Output xlogy(const Input& x, const Input& y);       ///< x * log(y), but 0 where `x` is 0.
/// Derivative number `order` of digamma. No gradient flows to `order`.
Output polygamma(const Input& order, const Input& x);

// ---- Of one operand -----------------------------------------------------------------------------
// Each keeps the shape of `x`. Where a derivative is infinite or NaN, an incoming gradient of
// exactly 0 still gives 0.

Output abs(const Output& x);     ///< Of numbers but uint8. Its slope at 0 is 0.
Output sign(const Output& x);    ///< Likewise: -1, 0 or 1.
Output square(const Output& x);  ///< Of numbers.

// Of floats. No gradient flows through these three.
Output floor(const Output& x);
Output ceil(const Output& x);
Output round(const Output& x);  ///< Ties go to the even neighbour.

// Of floats. Outside its domain, each gives NaN or an infinity, as in C.
Output sqrt(const Output& x);
Output rsqrt(const Output& x);  ///< 1 / sqrt(x)
Output reciprocal(const Output& x);
Output exp(const Output& x);
Output exp2(const Output& x);
Output exp10(const Output& x);
Output expm1(const Output& x);
Output log(const Output& x);
Output log2(const Output& x);
Output log10(const Output& x);
Output log1p(const Output& x);
Output sin(const Output& x);
Output cos(const Output& x);
Output tan(const Output& x);
Output asin(const Output& x);
Output acos(const Output& x);
Output atan(const Output& x);
Output sinh(const Output& x);
Output cosh(const Output& x);
Output tanh(const Output& x);
Output asinh(const Output& x);
Output acosh(const Output& x);
Output atanh(const Output& x);
Output erf(const Output& x);
Output erfc(const Output& x);
Output lgamma(const Output& x);
Output digamma(const Output& x);  ///< The derivative of lgamma().

// Of floats. They give bool.
Output is_nan(const Output& x);
Output is_inf(const Output& x);
Output is_finite(const Output& x);

// ---- Reductions ---------------------------------------------------------------------------------
// `axes` is one axis or a list of distinct ones; without it, each reduces over all of them.
// Over nothing, a sum is 0, a mean NaN and a maximum -infinity. Tied extremes share the gradient
// equally. The variance is the population's: it divides by n.
// Each keeps the dtype: bool for reduce_all() and reduce_any(), a float for reduce_variance() and
// reduce_logsumexp(), and a number for the rest.

struct ReduceOptions {
  bool keep_dims = false;  ///< Leaves each reduced axis in place, with size 1.
};
Output reduce_sum(const Output& x);
Output reduce_sum(const Output& x, const Input& axes, ReduceOptions options = {});
Output reduce_mean(const Output& x);
Output reduce_mean(const Output& x, const Input& axes, ReduceOptions options = {});
Output reduce_prod(const Output& x);
Output reduce_prod(const Output& x, const Input& axes, ReduceOptions options = {});
Output reduce_max(const Output& x);
Output reduce_max(const Output& x, const Input& axes, ReduceOptions options = {});
Output reduce_min(const Output& x);
Output reduce_min(const Output& x, const Input& axes, ReduceOptions options = {});
Output reduce_variance(const Output& x);
Output reduce_variance(const Output& x, const Input& axes, ReduceOptions options = {});
Output reduce_logsumexp(const Output& x);
Output reduce_logsumexp(const Output& x, const Input& axes, ReduceOptions options = {});
Output reduce_all(const Output& x);
Output reduce_all(const Output& x, const Input& axes, ReduceOptions options = {});
Output reduce_any(const Output& x);
Output reduce_any(const Output& x, const Input& axes, ReduceOptions options = {});

/// The int64 index of the first extreme along `axis`, which is dropped and must not be empty.
Output argmax(const Output& x, const Input& axis);
Output argmin(const Output& x, const Input& axis);

struct TopK {
  Output values, indices;
};
/// The `k` largest along the last axis, largest first; ties go to the lower index (int32). It is an
/// error if the axis has fewer.
TopK top_k(const Output& x, const Input& k);

/// `exclusive` leaves each element out of its own total; `reverse` runs from the end.
struct ScanOptions {
  bool exclusive = false, reverse = false;
};
/// Running totals and products along one axis, with the dtype and shape of `x`.
Output cumsum(const Output& x, const Input& axis, ScanOptions options = {});
Output cumprod(const Output& x, const Input& axis, ScanOptions options = {});

}  // namespace ebb
