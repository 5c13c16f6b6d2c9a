#include <gtest/gtest.h>

#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "ebb/ops/linalg.h"
#include "ebb/ops/math.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

// clang-format off
Rows matmul_rows() {
  return {
      {"MatMul", "rows by columns", {ramp({2, 3}), ramp({3, 2})},
       {floats({2, 2}, {22, 28, 49, 64})}},
      {"MatMul", "left transposed", {ramp({3, 2}), ramp({3, 1})}, {floats({2, 1}, {22, 28})},
       {.attrs = {{"transpose_a", true}}}},
      {"MatMul", "right transposed", {ramp({2, 3}), ramp({1, 3})}, {floats({2, 1}, {14, 32})},
       {.attrs = {{"transpose_b", true}}}},
      {"MatMul", "both transposed", {ramp({3, 2}), ramp({1, 3})}, {floats({2, 1}, {22, 28})},
       {.attrs = {{"transpose_a", true}, {"transpose_b", true}}}},
      {"MatMul", "integers", {ints({1, 2}, {1, 2}), ints({2, 1}, {3, -4})}, {ints({1, 1}, {-5})}},
      {"MatMul", "an empty sum is 0", {ramp({2, 0}), ramp({0, 3})}, {filled({2, 3}, 0)}},
      {"MatMul", "an empty batch gives whole gradients", {ramp({0, 3}), ramp({3, 2})},
       {ramp({0, 2})},
       {.gradient = {ramp({0, 3}), filled({3, 2}, 0)}}},
      {"MatMul", "0 times infinity is NaN", {floats({1, 2}, {0, 1}), floats({2, 1}, {kInf, 1})},
       {floats({1, 1}, {kNan})}},
      {"MatMul", "inner sizes", {ramp({2, 3}), ramp({4, 5})}, {}, {.error = "inner sizes 3 and 4"}},
      {"MatMul", "a vector", {ramp({3}), ramp({3, 2})}, {}, {.error = "must have rank 2"}},
      {"MatMul", "two dtypes", {ramp({1, 1}), ints({1, 1}, {1})}, {}, {.error = "same dtype"}},
  };
}
const RowTable kMatMulTable(matmul_rows);

Rows batch_matmul_rows() {
  const char* op = "BatchMatMulV2";
  return {
      {op, "one product each", {ramp({2, 1, 2}), ramp({2, 2, 1})}, {floats({2, 1, 1}, {5, 25})}},
      {op, "shared right", {ramp({2, 1, 2}), ramp({2, 3})},
       {floats({2, 1, 3}, {9, 12, 15, 19, 26, 33})}},
      {op, "shared right, transposed", {ramp({2, 1, 2}), ramp({3, 2})},
       {floats({2, 1, 3}, {5, 11, 17, 11, 25, 39})}, {.attrs = {{"adj_y", true}}}},
      {op, "shared right, left transposed", {ramp({2, 2, 1}), ramp({2, 3})},
       {floats({2, 1, 3}, {9, 12, 15, 19, 26, 33})}, {.attrs = {{"adj_x", true}}}},
      {op, "shared left", {ramp({1, 2}), ramp({2, 2, 1})}, {floats({2, 1, 1}, {5, 11})}},
      {op, "both broadcast", {ramp({2, 1, 1, 2}), ramp({3, 2, 1})},
       {floats({2, 3, 1, 1}, {5, 11, 17, 11, 25, 39})}},
      {op, "integers", {longs({2, 1, 1}, {2, 3}), longs({1, 2}, {1, -1})},
       {longs({2, 1, 2}, {2, -2, 3, -3})}},
      {op, "an empty batch gives whole gradients", {ramp({0, 1, 3}), ramp({3, 2})},
       {ramp({0, 1, 2})},
       {.gradient = {ramp({0, 1, 3}), filled({3, 2}, 0)}}},
      {op, "an empty sum is 0", {ramp({2, 1, 0}), ramp({0, 3})}, {filled({2, 1, 3}, 0)},
       {.gradient = {ramp({2, 1, 0}), ramp({0, 3})}}},
      {op, "batches", {ramp({2, 1, 1}), ramp({3, 1, 1})}, {},
       {.error = "[2] and [3], do not broadcast"}},
      {op, "a vector", {ramp({2, 1, 1}), ramp({1})}, {}, {.error = "rank 2 or more"}},
  };
}
const RowTable kBatchMatMulTable(batch_matmul_rows);
// clang-format on

// What matmul() throws for operands of these shapes.
std::string matmul_error(const Shape& a, const Shape& b, MatMulOptions options = {}) {
  const Graph g;
  const Output hidden = placeholder(g, DType::kFloat32, a, "hidden");
  const Output w = placeholder(g, DType::kFloat32, b, "w");
  try {
    matmul(hidden, w, options);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(Products, SuggestATransposeOnlyIfItWouldWork) {
  EXPECT_EQ(matmul_error({-1, 128}, {10, 128}),
            R"(MatMul "MatMul": cannot multiply "hidden" float32[?,128] by "w" float32[10,128]: )"
            "inner sizes 128 and 10 differ. Setting transpose_b would make them match.");
  const std::pair<std::string, const char*> endings[] = {
      {matmul_error({3, 2}, {3, 4}), "differ. Setting transpose_a would make them match."},
      {matmul_error({2, 3}, {3, 4}, {.transpose_b = true}),
       "differ. Clearing transpose_b would make them match."},
      {matmul_error({2, 3}, {4, 2}),
       "differ. Setting transpose_a and setting transpose_b would make them match."},
      {matmul_error({2, 3}, {4, 5}), "differ."},
      {matmul_error({-1, 3}, {4, -1}), "differ."},
  };
  for (const auto& [message, ending] : endings) EXPECT_TRUE(message.ends_with(ending)) << message;
}

TEST(Products, ChooseTheOpByRankAndInferWhatIsKnown) {
  const Graph g;
  const auto x = [&](const Shape& shape) { return placeholder(g, DType::kFloat32, shape); };
  const Output plain = matmul(x({-1, 3}), x({-1, 4})),
               batched = matmul(x({5, 1, 2, 3}), x({-1, 3, 4}));
  EXPECT_EQ(plain.op().type(), "MatMul");
  EXPECT_EQ(plain.shape(), Shape({-1, 4}));
  EXPECT_EQ(batched.op().type(), "BatchMatMulV2");
  EXPECT_EQ(batched.shape(), Shape({5, -1, 2, 4}));
  EXPECT_EQ(matmul(x(Shape::unknown()), x({3, 4})).shape(), Shape::unknown());
  expect_value(matmul({{1, 2}}, constant(g, ramp({2, 1}))), floats({1, 1}, {5}));
}

TEST(Products, AMatrixSharedByABatchGetsItsGradientFromOneProduct) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat32, {-1, 7, 3});
  const Output w = placeholder(g, DType::kFloat32, {3, 4});
  const Output dw = gradient(matmul(x, w), w);
  EXPECT_EQ(dw.op().type(), "MatMul");
  EXPECT_EQ(dw.shape(), w.shape());
}

}  // namespace
}  // namespace ebb::test
