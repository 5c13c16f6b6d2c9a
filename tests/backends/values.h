// Making, evaluating and comparing the values of small programs, for the back ends' tests.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>

#include "ir/builder.h"

namespace ebb::test {

/// Floats in [-1, 1), integers in [-100, 100) before they wrap, or even odds for bools.
Tensor noise(DType dtype, const ir::Dims& dims, uint64_t seed = 0);

/// What the reference back end makes of `value`, whose leaves are constants. Throws ir::Failure.
Tensor reference_value(ir::Value value);

/// Whether the dtypes and shapes are equal, and each element is within `tolerance` times the larger
/// of 1 and the expected size. NaN matches NaN, and integers must be equal.
testing::AssertionResult close_to(const Tensor& actual, const Tensor& expected,
                                  double tolerance = 0);

}  // namespace ebb::test
