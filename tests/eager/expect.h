// What the tests of eager graphs share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "ebb/ebb.h"
#include "heap_bytes.h"
#include "refusals.h"

namespace ebb::test {

inline constexpr DType kF32 = DType::kFloat32, kF64 = DType::kFloat64;

inline std::vector<double> numbers(const Tensor& t) { return t.cast(kF64).to_vector<double>(); }
inline std::vector<double> numbers(const Output& x) { return numbers(x.value()); }

inline auto near(const std::vector<double>& expected, double tolerance = 1e-12) {
  return testing::Pointwise(testing::DoubleNear(tolerance), expected);
}

}  // namespace ebb::test
