#include <gtest/gtest.h>

#include <cmath>

#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

Rows unary_rows() {
  const Tensor special = floats({kNan, kInf, -kInf, 0, 3e38});
  return {
      {"Neg", "floats", {floats({1.5, -2})}, {floats({-1.5, 2})}},
      {"Neg", "integers wrap", {ints({3, INT32_MIN})}, {ints({-3, INT32_MIN})}},
      {"Neg", "empty", {floats({2, 0}, {})}, {floats({2, 0}, {})}},
      {"Neg", "of bools", {bools(true)}, {}, {.error = "must be float32"}},
      {"Abs", "floats", {floats({1.5, -2})}, {floats({1.5, 2})}},
      {"Abs", "integers", {longs({-3, 0, 4})}, {longs({3, 0, 4})}},
      {"Abs", "flat at 0", {floats(0)}, {floats(0)}, {.gradient = {floats(0)}}},
      {"Sign", "floats", {floats({1.5, -2})}, {floats({1, -1})}},
      {"Sign", "passes NaN on", {floats({kNan, 0, -kInf})}, {floats({kNan, 0, -1})}},
      {"Sign", "integers", {ints({-7, 0, 7})}, {ints({-1, 0, 1})}},
      {"Square", "floats", {floats({1.5, -2, 0})}, {floats({2.25, 4, 0})}},
      {"Square", "integers", {ints({-3, 4})}, {ints({9, 16})}},
      {"Sqrt", "floats", {floats({2.25, 4})}, {floats({1.5, 2})}},
      {"Sqrt",
       "steep at 0",
       {floats({0, -1})},
       {floats({0, kNan})},
       {.gradient = {floats({kInf, kNan})}}},
      {"Sqrt", "of integers", {ints(4)}, {}, {.error = "must be float32 or float64"}},
      {"Rsqrt", "floats", {floats({0.64, 4})}, {floats({1.25, 0.5})}},
      {"Rsqrt",
       "at its ends",
       {floats({0, kInf})},
       {floats({kInf, 0})},
       {.gradient = {floats({-kInf, 0})}}},
      {"Reciprocal", "floats", {floats({0.8, -4})}, {floats({1.25, -0.25})}},
      {"Reciprocal", "of zeros", {floats({0.0, -0.0})}, {floats({kInf, -kInf})}},
      {"Floor", "toward -inf", {floats({1.5, -1.5, 2})}, {floats({1, -2, 2})}},
      {"Ceil", "toward +inf", {floats({1.5, -1.5, 2})}, {floats({2, -1, 2})}},
      {"Round", "ties to even", {floats({0.5, 1.5, 2.5, -2.5, 2.6})}, {floats({0, 2, 2, -2, 3})}},
      {"IsNan", "special values", {special}, {bools({true, false, false, false, false})}},
      {"IsInf", "special values", {special}, {bools({false, true, true, false, false})}},
      {"IsFinite", "special values", {special}, {bools({false, false, false, true, true})}},
  };
}
const RowTable kUnaryTable(unary_rows);

Rows transcendental_rows() {
  struct Point {
    const char* op;
    double x, y;
  };
  const double pi = std::acos(-1), e = std::exp(1), ln2 = std::log(2), euler = 0.5772156649015329;
  const Point points[] = {
      {"Exp", 1, e},
      {"Exp", -ln2, 0.5},
      {"Expm1", ln2, 1},
      {"Expm1", 1e-20, 1e-20},
      {"Log", e, 1},
      {"Log1p", 1, ln2},
      {"Log1p", 1e-20, 1e-20},
      {"Sin", pi / 6, 0.5},
      {"Cos", pi / 3, 0.5},
      {"Tan", -pi / 4, -1},
      {"Asin", 0.5, pi / 6},
      {"Acos", -0.5, 2 * pi / 3},
      {"Atan", -1, -pi / 4},
      {"Sinh", -ln2, -0.75},
      {"Cosh", -ln2, 1.25},
      {"Asinh", -0.75, -ln2},
      {"Acosh", 1.25, ln2},
      {"Atanh", 0.6, ln2},
      {"Erf", -1, -0.8427007929497149},
      {"Erfc", 1, 0.15729920705028513},
      {"Erfc", 5, 1.5374597944280349e-12},
      {"Lgamma", 5, std::log(24)},
      {"Lgamma", -0.5, std::log(4 * pi) / 2},
      {"Digamma", 1, -euler},
      {"Digamma", 0.5, -euler - 2 * ln2},
  };
  Rows rows = {
      {"Exp", "at its ends", {floats({-kInf, 1000, kNan})}, {floats({0, kInf, kNan})}},
      {"Exp", "of integers", {ints(1)}, {}, {.error = "must be float32 or float64"}},
      {"Log", "at its ends", {floats({0, -1, kInf})}, {floats({-kInf, kNan, kInf})}},
      {"Asin",
       "steep at its ends",
       {floats({1, -1})},
       {floats({pi / 2, -pi / 2})},
       {.gradient = {floats({kInf, kInf})}}},
      {"Erf",
       "saturates",
       {floats({-1e30, 1e30})},
       {floats({-1, 1})},
       {.gradient = {floats({0, 0})}}},
      {"Lgamma",
       "reflects",
       {floats({-0.75, -12.25})},
       {floats({std::lgamma(-0.75), std::lgamma(-12.25)})}},
      {"Polygamma",
       "broadcasts",
       {fixed(floats({2, 1}, {0, 1})), floats({1, 2})},
       {floats({2, 2}, {-euler, 1 - euler, pi * pi / 6, pi * pi / 6 - 1})}},
      {"Polygamma",
       "is constant in its order",
       {floats(1), floats(1)},
       {floats(pi * pi / 6)},
       {.gradient = {floats(0), floats(-2.404113806319188)}}},
      {"exp2",
       "powers",
       {floats({3, -1, 0.5})},
       {floats({8, 0.5, std::sqrt(2)})},
       {.build = [](const Outputs& in) { return exp2(in[0]); }}},
      {"exp10",
       "powers",
       {floats({1, -1, 0.5})},
       {floats({10, 0.1, std::sqrt(10)})},
       {.build = [](const Outputs& in) { return exp10(in[0]); }}},
      {"log2",
       "powers",
       {floats({8, 0.5, e})},
       {floats({3, -1, 1 / ln2})},
       {.build = [](const Outputs& in) { return log2(in[0]); }}},
      {"log10",
       "powers",
       {floats({1000, 1})},
       {floats({3, 0})},
       {.build = [](const Outputs& in) { return log10(in[0]); }}},
  };
  for (const Point& point : points) {
    rows.push_back({point.op,
                    fmt::format("at {}", point.x),
                    {floats(point.x)},
                    {floats(point.y)},
                    {.relative = true}});
  }
  return rows;
}
const RowTable kTranscendentalTable(transcendental_rows);

TEST(OtherBases, AreWithinFourUlpInFloat32) {
  struct Sweep {
    Output (*function)(const Output&);
    double (*exact)(double);
    double (*spread)(double);  // Maps (-1, 1) over the domain.
  };
  const auto positive = [](double u) { return std::exp2(126 * u * u * u); };
  const Sweep sweeps[] = {
      {exp2, std::exp2, [](double u) { return 126 * u; }},
      {exp10, [](double x) { return std::pow(10, x); }, [](double u) { return 37 * u; }},
      {log2, std::log2, positive},
      {log10, std::log10, positive},
  };
  for (const Sweep& sweep : sweeps) {
    std::vector<float> xs;
    for (const double u : noise({2000}).to_vector<double>())
      xs.push_back(static_cast<float>(sweep.spread(u)));
    const Graph graph;
    const Output x = placeholder(graph, DType::kFloat32), y = sweep.function(x);
    for (const Backend backend : backends()) {
      const auto ys =
          Session(graph, {.backend = backend}).run(y, {{x, Tensor({2000}, xs)}}).to_vector<float>();
      for (size_t i = 0; i < xs.size(); ++i) {
        const float ulp = std::nextafter(std::abs(ys[i]), INFINITY) - std::abs(ys[i]);
        ASSERT_NEAR(ys[i], sweep.exact(xs[i]), 4 * ulp) << y << " at " << xs[i];
      }
    }
  }
}

TEST(OtherBases, GiveWholeLogarithmsOfPowers) {
  const Graph graph;
  expect_value(log2(constant(graph, {8.0F, 0x1p29F, 0x1p-100F})),
               Tensor({3}, {3.0F, 29.0F, -100.0F}), {}, 0);
  expect_value(log10(constant(graph, {1e3F, 1e9F})), Tensor({2}, {3.0F, 9.0F}), {}, 0);
  expect_invalid([&] { exp2(constant(graph, 3)); }, {"exp2", "int32"});
}

}  // namespace
}  // namespace ebb::test
