#include <gtest/gtest.h>

#include <cmath>

#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

Rows binary_rows() {
  const double pi = std::acos(-1);
  const Tensor column = floats({2, 1}, {1, 2}), row = floats({3, 5});
  return {
      {"AddV2", "both broadcast", {column, row}, {floats({2, 2}, {4, 6, 5, 7})}},
      {"AddV2", "scalars", {floats(1), floats(2)}, {floats(3)}},
      {"AddV2",
       "an empty batch",
       {floats({0, 2}, {}), row},
       {floats({0, 2}, {})},
       {.gradient = {floats({0, 2}, {}), floats({0, 0})}}},
      {"AddV2", "beyond float64", {longs(1L << 60), longs(1)}, {longs((1L << 60) + 1)}},
      {"AddV2", "sizes differ", {ramp({2, 3}), row}, {}, {.error = "do not broadcast"}},
      {"AddV2", "dtypes differ", {row, ints(1)}, {}, {.error = "same dtype"}},
      {"AddV2", "of bools", {bools(true), bools(true)}, {}, {.error = "must be float32"}},
      {"Sub", "both broadcast", {column, row}, {floats({2, 2}, {-2, -4, -1, -3})}},
      {"Sub", "integers wrap", {ints(INT32_MIN), ints(1)}, {ints(INT32_MAX)}},
      {"Mul", "both broadcast", {column, row}, {floats({2, 2}, {3, 5, 6, 10})}},
      {"Mul", "is plain IEEE", {floats({0, 2}), floats(kInf)}, {floats({kNan, kInf})}},
      {"SquaredDifference", "both broadcast", {column, row}, {floats({2, 2}, {4, 16, 1, 9})}},
      {"SquaredDifference", "integers", {ints({1, 7}), ints(4)}, {ints({9, 9})}},
      {"AddN", "one term", {row}, {row}},
      {"AddN", "three terms", {row, row, ramp({2})}, {floats({7, 12})}},
      {"AddN", "integers", {ints(1), ints(2)}, {ints(3)}},
      {"AddN", "does not broadcast", {row, floats(1)}, {}, {.error = "must have the shape"}},
      {"Pow",
       "both broadcast",
       {floats({2, 1}, {1, 4}), floats({1.5, -1})},
       {floats({2, 2}, {1, 1, 8, 0.25})}},
      {"Pow",
       "is a polynomial through 0",
       {floats({2, 1}, {0, -2}), fixed(floats({0, 1, 2, 3}))},
       {floats({2, 4}, {1, 0, 0, 0, 1, -2, 4, -8})}},
      {"Pow", "to the power 0", {floats(2), floats(0)}, {floats(1)}},
      {"Pow",
       "of 0",
       {floats({0, 0, 0}), floats({0, 1, 3})},
       {floats({1, 0, 0})},
       {.gradient = {floats({0, 1, 0}), floats({0, 0, 0})}}},
      {"Pow", "integers", {ints({-3, 0, 7}), ints({3, 0, 11})}, {ints({-27, 1, 1977326743})}},
      {"Pow", "a negative integer power", {ints(2), ints({1, -4})}, {}, {.error = "power -4"}},
      {"Atan2",
       "flat at infinity",
       {floats({kInf, 1}), floats({1, -kInf})},
       {floats({pi / 2, pi})},
       {.gradient = {floats({0, 0}), floats({0, 0})}}},
      {"Atan2",
       "each quadrant",
       {floats({2, 1}, {1, -1}), floats({1, -1})},
       {floats({2, 2}, {pi / 4, 3 * pi / 4, -pi / 4, -3 * pi / 4})}},
      {"Atan2", "on an axis", {floats({0, 2}), floats({2, 0})}, {floats({0, pi / 2})}},
      {"Atan2",
       "squares nothing huge or tiny",
       {floats({1e25, 1e-25}), floats({1e25, 1e-25})},
       {floats({pi / 4, pi / 4})},
       {.gradient = {floats({5e-26, 5e24}), floats({-5e-26, -5e24})}, .relative = true}},
  };
}
const RowTable kBinaryTable(binary_rows);

Rows quotient_rows() {
  const Tensor column = floats({2, 1}, {0, 3}), row = floats({2, -4});
  const Tensor ratios = floats({2, 2}, {0, 0, 1.5, -0.75});
  return {
      {"RealDiv", "both broadcast", {column, row}, {ratios}},
      {"RealDiv", "by zero", {floats({1, -1, 0}), floats(0)}, {floats({kInf, -kInf, kNan})}},
      {"RealDiv",
       "squares nothing huge or tiny",
       {floats({2e-25, 2e25}), floats({1e-25, 1e25})},
       {floats({2, 2})},
       {.gradient = {floats({1e25, 1e-25}), floats({-2e25, -2e-25})}, .relative = true}},
      {"TruncateDiv", "toward zero", {ints({7, -7, 7}), ints({2, 2, -2})}, {ints({3, -3, -3})}},
      {"TruncateDiv", "wraps", {ints(INT32_MIN), ints(-1)}, {ints(INT32_MIN)}},
      {"TruncateDiv", "by zero", {ints(1), ints({1, 0})}, {}, {.error = "divisor at [1] is 0"}},
      {"TruncateDiv", "of floats", {row, row}, {}, {.error = "integer dtype"}},
      {"FloorDiv", "floats", {floats({7, -7}), floats(2)}, {floats({3, -4})}},
      {"FloorDiv",
       "integers",
       {longs({7, -7, 7, -6}), longs({2, 2, -2, 2})},
       {longs({3, -4, -4, -3})}},
      {"FloorDiv", "nothing by zero", {ints({}), ints(0)}, {ints({})}},
      {"FloorDiv", "by zero", {longs({1, 2}), longs(0)}, {}, {.error = "division by zero"}},
      {"FloorMod",
       "has the divisor's sign",
       {floats({2, 1}, {7, -7}), row},
       {floats({2, 2}, {1, -1, 1, -3})}},
      {"FloorMod", "integers", {ints({7, -7, INT32_MIN}), ints({-3, 3, -1})}, {ints({-2, 2, 0})}},
      {"FloorMod", "by zero", {ints(1), ints(0)}, {}, {.error = "division by zero"}},
      {"DivNoNan", "both broadcast", {column, row}, {ratios}},
      {"DivNoNan",
       "by zero",
       {floats({3, kNan}), floats(0)},
       {floats({0, 0})},
       {.gradient = {floats({0, 0}), floats(0)}}},
      {"MulNoNan", "is smooth through 0", {column, floats({0, 2})}, {floats({2, 2}, {0, 0, 0, 6})}},
      {"MulNoNan",
       "only the second overrules",
       {floats({kInf, kNan, 0}), floats({0, 0, kInf})},
       {floats({0, 0, kNan})}},
      {"Xdivy", "is smooth through 0", {column, row}, {ratios}},
      {"Xdivy",
       "0 by 0",
       {floats(0), floats({0, kNan})},
       {floats({0, 0})},
       {.gradient = {Tensor(), floats({0, 0})}}},
      {"Xlogy",
       "is smooth through 0",
       {column, floats({1, 2})},
       {floats({2, 2}, {0, 0, 0, std::log(8)})}},
      {"Xlogy",
       "0 log 0",
       {floats(0), floats({0, -1})},
       {floats({0, 0})},
       {.gradient = {Tensor(), floats({0, 0})}}},
  };
}
const RowTable kQuotientTable(quotient_rows);

TEST(Operators, TakeALiteralOnEitherSide) {
  const Graph graph;
  const Output x = constant(graph, floats({1, 2, 4})), two = constant(graph, 2.0);
  expect_value((8 - x) * (x - 3) + 2 * (x + 1) - (1 + x) * 3, floats({-16, -9, -1}));
  expect_value(8 / x + x / 2 - x / -two, floats({9, 6, 6}));
  for (const Output& less : {x<2, 2> x, x<two, two> x})
    expect_value(less, bools({true, false, false}));
  for (const Output& more : {x > 2, 2 < x}) expect_value(more, bools({false, false, true}));
  for (const Output& most : {x <= 2, 2 >= x, x <= two, two >= x})
    expect_value(most, bools({true, true, false}));
  for (const Output& least : {x >= 2, 2 <= x}) expect_value(least, bools({false, true, true}));
}

TEST(Operators, DivideIntegersAsCppDoes) {
  const Graph graph;
  const Output x = constant(graph, {7, -7});
  expect_value(x / 2, ints({3, -3}));
  expect_value(15 / x, ints({2, -2}));
  expect_invalid([&] { x * 0.5; }, {"Mul", "0.5", "int32[2]"});
}

TEST(Operators, InferWhatBroadcastingSettles) {
  const Graph graph;
  const auto of = [&](const Shape& shape) { return placeholder(graph, DType::kFloat32, shape); };
  EXPECT_EQ((of({-1, 1, 3}) + of({5, -1})).shape(), Shape({-1, 5, 3}));
  EXPECT_EQ((of({2}) + of(Shape::unknown())).shape(), Shape::unknown());
  EXPECT_EQ(add_n({of({-1, 3}), of(Shape::unknown()), of({2, -1})}).shape(), Shape({2, 3}));
  expect_invalid([&] { of({-1, 3}) + of({2}); }, {"AddV2", "float32[?,3]", "float32[2]"});
  expect_invalid([] { add_n({}); }, {"AddN", "empty"});
}

TEST(AddN, KeepsItsAccuracyOverManyTerms) {
  const Graph graph;
  const Output tenth = placeholder(graph, DType::kFloat32, {});
  expect_value(add_n(Outputs(10000, tenth)), 1000.0F, {{tenth, 0.1F}});
}

}  // namespace
}  // namespace ebb::test
