// Running one row, in every form that it takes. Each fault is a failure of the current test.
#pragma once

#include <string>

#include "ops/rows.h"

namespace ebb::test {

/// Its outputs, its gradient if it gives one, or its error.
void check_values(const Row& row);

bool suits_finite_differences(const Row& row);
void check_finite_differences(const Row& row);

/// How two tensors differ by more than RowOptions allows, or "".
std::string difference(const Tensor& got, const Tensor& expected, double tolerance, bool relative);

}  // namespace ebb::test
