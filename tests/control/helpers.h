// What the tests of control flow share.
#pragma once

#include <gmock/gmock.h>

#include <cmath>

#include "session/fixture.h"

namespace ebb::test {

inline constexpr DType kF64 = DType::kFloat64, kI32 = DType::kInt32;
using Body = std::function<Outputs(const Output& i, const Outputs& state)>;

/// `body` for i = 0, 1, ... below `count`.
inline Outputs repeat(const Input& count, const Outputs& initial, const Body& body) {
  const Graph g = initial[0].graph();
  const Output limit = constant(g, count);
  Outputs state = initial;
  state.push_back(constant(g, 0));
  const auto step = [&](Outputs now) {
    const Output i = now.back();
    now.pop_back();
    now = body(i, now);
    now.push_back(i + 1);
    return now;
  };
  state = while_loop([&](const Outputs& now) { return now.back() < limit; }, step, state);
  state.pop_back();
  return state;
}

/// Distinct values in (-1, 1).
inline Tensor wavy(const Shape& shape, double phase = 0) {
  Tensor values = Tensor::zeros(kF64, shape);
  for (double& value : values.mutable_values<double>()) value = 0.9 * std::sin(phase += 2.4);
  return values;
}

inline auto close_to(const Doubles& expected, double tolerance = 1e-10) {
  return testing::Pointwise(testing::DoubleNear(tolerance), expected);
}

}  // namespace ebb::test
