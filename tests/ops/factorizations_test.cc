#include <gtest/gtest.h>

#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "ebb/ops/linalg.h"
#include "ebb/ops/math.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

// Cholesky reads one triangle but its gradient is symmetric, so finite differences need this.
Output cholesky_of_symmetric_part(const Outputs& in) {
  return cholesky((in[0] + einsum("...ij->...ji", {in[0]})) / 2);
}

// Its determinant is n + 1, since each is twice the last less the one before.
Tensor tridiagonal(int64_t n) {
  std::vector<double> values(n * n);
  for (int64_t i = 0; i < n; ++i) {
    values[i * n + i] = 2;
    if (i == 0) continue;
    values[i * n + i - 1] = -0.8;
    values[(i - 1) * n + i] = -1.25;
  }
  return {{n, n}, values};
}

// clang-format off
Rows cholesky_rows() {
  const Tensor factor = floats({2, 2}, {2, 0, 1, 3});
  return {
      {"Cholesky", "one matrix", {floats({2, 2}, {4, 2, 2, 10})}, {factor},
       {.build = cholesky_of_symmetric_part}},
      {"Cholesky", "a batch",
       {floats({2, 3, 3}, {4, 2, 2, 2, 10, 4, 2, 4, 6, 1, 0, 0, 0, 4, 0, 0, 0, 9})},
       {floats({2, 3, 3}, {2, 0, 0, 1, 3, 0, 1, 1, 2, 1, 0, 0, 0, 2, 0, 0, 0, 3})},
       {.build = cholesky_of_symmetric_part}},
      {"Cholesky", "reads one triangle; its gradient is symmetric",
       {floats({2, 2}, {4, kNan, 2, 10})},
       {factor}, {.gradient = {filled({2, 2}, 1.0 / 6)}}},
      {"Cholesky", "no rows", {ramp({2, 0, 0})}, {ramp({2, 0, 0})},
       {.gradient = {ramp({2, 0, 0})}}},
      {"Cholesky", "one bad matrix", {floats({2, 1, 1}, {4, -1})}, {},
       {.error = "matrix [1] of the batch is not positive definite"}},
      {"Cholesky", "not square", {ramp({2, 3})}, {}, {.error = "must be square"}},
      {"Cholesky", "integers", {ints({1, 1}, {4})}, {}, {.error = "float32 or float64"}},
  };
}
const RowTable kCholeskyTable(cholesky_rows);

Rows solve_rows() {
  const Tensor a = floats({2, 2}, {0, 2, 1, 3}), x = ramp({2, 1});
  const Tensor singular = floats({2, 2}, {1, 2, 2, 4});
  const Attrs adjoint{{"adjoint", true}};
  return {
      {"MatrixSolve", "pivots", {a, floats({2, 1}, {4, 7})}, {x}},
      {"MatrixSolve", "adjoint", {a, floats({2, 1}, {2, 8})}, {x}, {.attrs = adjoint}},
      {"MatrixSolve", "a batch", {floats({2, 1, 1}, {2, -4}), ramp({2, 1, 2})},
       {floats({2, 1, 2}, {0.5, 1, -0.75, -1})}},
      {"MatrixSolve", "no right-hand sides", {a, ramp({2, 0})}, {ramp({2, 0})},
       {.gradient = {filled({2, 2}, 0)}}},
      {"MatrixSolve", "singular", {singular, x}, {}, {.error = "singular"}},
      {"MatrixSolve", "row counts", {a, ramp({3, 1})}, {}, {.error = "has 2 rows"}},
      {"MatrixSolve", "does not broadcast", {a, ramp({3, 2, 1})}, {}, {.error = "same batch axes"}},

      {"MatrixInverse", "pivots", {a}, {floats({2, 2}, {-1.5, 1, 0.5, 0})}},
      {"MatrixInverse", "adjoint", {a}, {floats({2, 2}, {-1.5, 0.5, 1, 0})}, {.attrs = adjoint}},
      {"MatrixInverse", "a batch", {floats({2, 1, 1}, {2, -4})}, {floats({2, 1, 1}, {0.5, -0.25})}},
      {"MatrixInverse", "an empty batch", {ramp({0, 2, 2})}, {ramp({0, 2, 2})}},
      {"MatrixInverse", "singular", {singular}, {}, {.error = "singular"}},
      {"MatrixInverse", "singular but for rounding", {ramp({3, 3})}, {}, {.error = "singular"}},
      {"MatrixInverse", "badly scaled, but regular", {floats({2, 2}, {1, 1e-20, 1, 2e-20})},
       {floats({2, 2}, {2, -1, -1e20, 1e20})}, {.values_only = true}},
      {"MatrixInverse", "a vector", {ramp({2})}, {}, {.error = "rank 2 or more"}},
  };
}
const RowTable kSolveTable(solve_rows);

Rows triangular_solve_rows() {
  const char* op = "MatrixTriangularSolve";
  const Tensor a = floats({2, 2}, {2, 1, 3, 4}), x = ramp({2, 1});
  const Tensor zero_first = floats({2, 2}, {0, 1, 1, 1});
  const Attrs upper{{"lower", false}};
  return {
      {op, "lower", {a, floats({2, 1}, {2, 11})}, {x}},
      {op, "upper", {a, floats({2, 1}, {4, 8})}, {x}, {.attrs = upper}},
      {op, "lower, adjoint", {a, floats({2, 1}, {8, 8})}, {x}, {.attrs = {{"adjoint", true}}}},
      {op, "upper, adjoint", {a, floats({2, 1}, {2, 9})}, {x},
       {.attrs = {{"lower", false}, {"adjoint", true}}}},
      {op, "ignores the other triangle", {floats({2, 2}, {2, 1, kNan, 4}), floats({2, 1}, {4, 8})},
       {x},
       {.attrs = upper,
        .gradient = {floats({2, 2}, {-0.5, -1, 0, -0.25}), floats({2, 1}, {0.5, 0.125})}}},
      {op, "both broadcast", {floats({2, 1, 1, 1}, {2, 4}), ramp({2, 1, 1})},
       {floats({2, 2, 1, 1}, {0.5, 1, 0.25, 0.5})}},
      {op, "a zero in a lower diagonal", {zero_first, x}, {}, {.error = "pivot 0 is 0"}},
      {op, "a zero in an upper diagonal", {zero_first, x}, {},
       {.attrs = upper, .error = "its diagonal is 0 at [0]"}},
  };
}
const RowTable kTriangularSolveTable(triangular_solve_rows);

Rows determinant_rows() {
  const char* op = "MatrixDeterminant";
  return {
      {op, "pivots", {floats({2, 2}, {0, 2, 1, 3})}, {floats(-2)}},
      {op, "a batch", {ramp({2, 2, 2})}, {floats({-2, -2})}},
      {op, "one element", {floats({1, 1}, {0})}, {floats(0)}},
      {op, "no rows", {ramp({2, 0, 0})}, {floats({1, 1})}, {.gradient = {ramp({2, 0, 0})}}},
      {op, "an empty batch", {ramp({0, 2, 2})}, {ramp({0})}, {.gradient = {ramp({0, 2, 2})}}},
      {op, "singular: the cofactors", {floats({2, 2}, {1, 2, 3, 6})}, {floats(0)},
       {.gradient = {floats({2, 2}, {6, -3, -2, 1})}}},
      {op, "singular but for rounding", {ramp({3, 3})}, {floats(0)}},
      {op, "of rank 1", {filled({3, 3}, 1)}, {floats(0)}},
      {op, "too large to expand", {tridiagonal(7)}, {floats(8)}},
      {op, "not square", {ramp({3, 2})}, {}, {.error = "must be square"}},
      {op, "the gradient of a large singular matrix is refused", {filled({7, 7}, 1)}, {},
       {.build = [](const Outputs& in) { return gradient(determinant(in[0]), in[0]); },
        .error = "needs_the_inverse_above_6_by_6"}},
  };
}
const RowTable kDeterminantTable(determinant_rows);
// clang-format on

TEST(Factorizations, InferEachSizeFromTheOthers) {
  const Graph g;
  const auto x = [&](const Shape& shape) { return placeholder(g, DType::kFloat32, shape); };
  EXPECT_EQ(inverse(x({-1, -1, 3})).shape(), Shape({-1, 3, 3}));
  EXPECT_EQ(determinant(x({5, -1, -1})).shape(), Shape({5}));
  EXPECT_EQ(solve(x({5, -1, 3}), x({-1, -1, 2})).shape(), Shape({5, 3, 2}));
  EXPECT_EQ(triangular_solve(x({-1, -1}), x({4, 3, 2})).shape(), Shape({4, 3, 2}));
}

TEST(Factorizations, TriangularOptionsChooseTheSystem) {
  const Graph g;
  const Output a = constant(g, floats({2, 2}, {2, 1, 3, 4})),
               b = constant(g, floats({2, 1}, {2, 9}));
  expect_value(triangular_solve(a, b, {.lower = false, .transpose = true}), ramp({2, 1}));
}

}  // namespace
}  // namespace ebb::test
