// Decaying sums that never become subnormal.
//
// While a gradient is zero, as for a dead unit or an unused row, an optimizer's state shrinks at
// every step. Among subnormal numbers it would get stuck, and many processors take a hundred times
// as long over those. Ebb leaves the floating-point mode alone, so the formulas avoid them instead.
#pragma once

#include "ebb/ops/math.h"

namespace ebb::train {

/// `beta * sum + term`, rounded to a multiple of about 1e-28 (in float64, 1e-167).
inline Output decayed_sum(double beta, const Output& sum, const Output& term) {
  const double shift = sum.dtype() == DType::kFloat32 ? 0x1p-70 : 0x1p-500;
  return beta * sum + term + shift - shift;
}

/// `beta * sum + x * x`, plus about 2e-38 (in float64, 4e-308).
inline Output decayed_square_sum(double beta, const Output& sum, const Output& x) {
  const double least = sum.dtype() == DType::kFloat32 ? 0x1p-125 : 0x1p-1021;
  return beta * sum + (square(x) + least);
}

}  // namespace ebb::train
