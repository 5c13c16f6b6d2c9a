// Literals, Tensors and lists as operands.
#include <gtest/gtest.h>

#include "ebb/ebb.h"
#include "refusals.h"

namespace ebb::test {
namespace {

std::string value_of(const Output& y) { return to_string(Session(y.graph()).run(y)); }

TEST(Operands, LiteralsKeepTheirTypeOrTakeTheirNeighbours) {
  const Graph g;
  const Output half = constant(g, 0.5F), three = constant(g, 3);
  const std::pair<Output, const char*> rows[] = {
      {constant(g, 2.0), "float64[] 2"},
      {constant(g, size_t{2}), "int64[] 2"},
      {constant(g, {1, 2.5F}), "float32[2] [1, 2.5]"},
      {constant(g, {{true}, {false}}), "bool[2,1] [[true], [false]]"},
      {constant(g, std::string("a")), "string[] \"a\""},
      {half * 3, "float32[] 1.5"},
      {2.0 * three, "int32[] 6"},
      {half + Input{1, half}, "float32[2] [1.5, 1]"},
      {zeros(g, {three, constant(g, int64_t{1})}, DType::kInt32), "int32[3,1] [[0], [0], [0]]"},
  };
  for (const auto& [y, expected] : rows) EXPECT_EQ(value_of(y), expected);
}

TEST(Operands, NothingIsTruncated) {
  const Graph g;
  const Output n = placeholder(g, DType::kInt32, {4}, "n");
  EXPECT_TRUE(refuses([&] { n * 0.5; }, {"Mul", "0.5", "\"n\" int32[4]"}));
  EXPECT_TRUE(refuses([&] { n + (int64_t{1} << 40); }, {"1099511627776"}));
  EXPECT_TRUE(refuses([&] { n + Tensor(1.0); }, {"float64", "int32"}));
  EXPECT_TRUE(refuses([&] { reshape(n, {2.5, 2}); }, {"Reshape", "2.5"}));
  EXPECT_TRUE(refuses([&] { constant(g, {{1, 2}, {3}}); }, {"int32[2]", "int32[1]"}));
  EXPECT_TRUE(refuses([&] { constant(g, ~uint64_t{0}); }, {"int64"}));
  EXPECT_TRUE(refuses([&] { maximum(1, 2); }, {"Maximum", "constant()"}));
  EXPECT_EQ(g.operations().size(), 1);
}

TEST(Operands, BorrowedMemoryIsCopied) {
  std::vector<float> memory{1, 2};
  const Output kept = constant(Graph(), Tensor::borrow({2}, memory.data()));
  memory = {8, 9};
  EXPECT_EQ(value_of(kept), "float32[2] [1, 2]");
}

}  // namespace
}  // namespace ebb::test
