// How every back end reports that a Factorize or a Check has failed.
#pragma once

#include <cmath>
#include <limits>
#include <optional>

#include "ir/program.h"

namespace ebb::ir {

/// Where a factorization stopped.
struct BadPivot {
  int64_t index;  ///< Along the diagonal.
  double value;
};

/// The first pivot of the factors `lu`, L below the diagonal and U on and above it, that is zero or
/// no more than the rounding error of the terms that cancelled to make it. Scaling a row or a
/// column does not make a matrix singular by this test.
template <class Matrix>
std::optional<BadPivot> vanished_pivot(const Matrix& lu) {
  const double noise = static_cast<double>(lu.rows()) * std::numeric_limits<double>::epsilon();
  for (int64_t k = 0; k < lu.rows(); ++k) {
    double cancelled = 0;
    for (int64_t j = 0; j < k; ++j) cancelled += std::abs(lu(k, j) * lu(j, k));
    if (lu(k, k) == 0 || std::abs(lu(k, k)) < noise * cancelled) return BadPivot{k, 0};
  }
  return std::nullopt;
}

/// Throws the Failure of the Factorize `node` for the matrix that is numbered `matrix` in the
/// row-major order of its batch.
[[noreturn]] void fail_pivot(const Node& node, int64_t matrix, const BadPivot& pivot);

/// For a back end that has only the failing `element` at hand, of an operand with `dims`.
[[noreturn]] void fail_check(const Check& check, int32_t origin, const Tensor& element,
                             int64_t index, const Dims& dims);

}  // namespace ebb::ir
