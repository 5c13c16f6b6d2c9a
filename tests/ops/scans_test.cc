#include <gtest/gtest.h>

#include "ebb/ebb.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

Rows scan_rows() {
  const RowOptions exclusive{.attrs = {{"exclusive", true}}},
      backward{.attrs = {{"reverse", true}}};
  const RowOptions both{.attrs = {{"exclusive", true}, {"reverse", true}}};
  const Tensor zeros = floats({2, 0, 3, 0, 0});
  return {
      {"Cumsum", "columns", {ramp({2, 2}), indices(0)}, {floats({2, 2}, {1, 2, 4, 6})}},
      {"Cumsum", "exclusive", {ramp({3}), indices(0)}, {floats({0, 1, 3})}, exclusive},
      {"Cumsum", "backward", {ramp({3}), indices(-1)}, {floats({6, 5, 3})}, backward},
      {"Cumsum", "both", {ramp({3}), indices(0)}, {floats({5, 3, 0})}, both},
      {"Cumsum",
       "leaves infinity out of its own total",
       {floats({2, kInf, 3}), indices(0)},
       {floats({0, 2, kInf})},
       exclusive},
      {"Cumsum", "integers", {ints({1, -2, 3}), indices(0)}, {ints({1, -1, 2})}},
      {"Cumsum", "empty", {ramp({2, 0}), indices(1)}, {ramp({2, 0})}, exclusive},
      {"Cumsum", "no such axis", {ramp({2}), indices(1)}, {}, {.error = "out of range"}},
      {"Cumsum", "a list of axes", {ramp({2}), indices({0})}, {}, {.error = "scalar"}},

      {"Cumprod", "columns", {ramp({2, 2}), indices(-2)}, {floats({2, 2}, {1, 2, 3, 8})}},
      {"Cumprod",
       "a zero",
       {floats({2, 0, 4, 5}), indices(0)},
       {floats({2, 0, 0, 0})},
       {.gradient = {floats({1, 50, 0, 0})}}},
      {"Cumprod", "zeros", {zeros, indices(0)}, {floats({2, 0, 0, 0, 0})}},
      {"Cumprod", "zeros, exclusive", {zeros, indices(0)}, {floats({1, 2, 0, 0, 0})}, exclusive},
      {"Cumprod", "backward", {floats({2, 0, 3}), indices(0)}, {floats({0, 0, 3})}, backward},
      {"Cumprod", "both", {floats({2, 0, 3}), indices(0)}, {floats({0, 3, 1})}, both},
      {"Cumprod", "one element", {ramp({2, 1}), indices(1)}, {filled({2, 1}, 1)}, exclusive},
      {"Cumprod", "empty", {ramp({2, 0}), indices(1)}, {ramp({2, 0})}},
  };
}
const RowTable kScanTable(scan_rows);

Rows bidiagonal_rows() {
  const char* solve = "BandedTriangularSolve";
  const Tensor bands = floats({2, 3}, {2, 1, 4, 9, 3, -1});  // [[2,0,0], [3,1,0], [0,-1,4]]
  return {
      {solve, "forward", {bands, floats({3, 1}, {2, 5, 10})}, {ramp({3, 1})}},
      {solve,
       "transposed",
       {bands, floats({3, 1}, {8, -1, 12})},
       {ramp({3, 1})},
       {.attrs = {{"adjoint", true}}}},
      {solve,
       "batches broadcast",
       {floats({2, 2, 1}, {2, 0, 4, 0}), floats({1, 2}, {4, 8})},
       {floats({2, 1, 2}, {2, 4, 1, 2})}},
      {solve, "singular", {filled({2, 3}, 0), ramp({3, 1})}, {}, {.error = "singular"}},
      {solve, "too few rows", {bands, ramp({1, 1})}, {}, {.error = "a row for each column"}},
  };
}
const RowTable kBidiagonalTable(bidiagonal_rows);

// The last product is x0 x1 x2 x3, whose fourth mixed derivative is 1 even where all four are 0.
TEST(Scans, DifferentiateAProductOfZerosFourTimes) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat64, {-1});
  Output y = cumprod(x, 0)[3];
  for (int i = 0; i < 4; ++i) y = gradient(y, x)[i];
  expect_value(y, floats(1), {{x, filled({4}, 0)}});
}

TEST(Scans, DifferentiateAProductWhoseMiddleFactorsWouldOverflow) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat32, {4}), y = cumprod(x, 0);
  expect_value(gradient(y[3], x) * x, Tensor({4}, {1.0F, 1.0F, 1.0F, 1.0F}),
               {{x, Tensor({4}, {1e-25F, 1e25F, 1e25F, 1e-25F})}});
  const Output wide = placeholder(g, DType::kFloat64, {4});
  expect_value(gradient(cumprod(wide, 0)[1], wide), floats({1e200, 0, 0, 0}),
               {{wide, floats({0, 1e200, 1e200, 1})}});
}

TEST(Scans, DifferentiateALongProduct) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat64, {-1});
  // At ones, x[i] counts once for each product from the i-th on.
  const Output later_products = gradient(cumprod(x, 0), x);
  expect_value(reverse(later_products, {0}), ramp({1000}), {{x, filled({1000}, 1)}});
}

}  // namespace
}  // namespace ebb::test
