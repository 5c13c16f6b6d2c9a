// How every back end reports that a Factorize has failed.
#pragma once

#include "ir/program.h"

namespace ebb::ir {

/// Where a factorization stopped.
struct BadPivot {
  int64_t index;  ///< Along the diagonal.
  double value;
};

/// Throws the Failure of the Factorize `node` for the matrix that is numbered `matrix` in the
/// row-major order of its batch.
[[noreturn]] void fail_pivot(const Node& node, int64_t matrix, const BadPivot& pivot);

}  // namespace ebb::ir
