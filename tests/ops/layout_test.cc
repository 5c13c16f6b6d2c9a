#include <gtest/gtest.h>

#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

Rows layout_rows() {
  const RowInput no_axes = indices({0}, {});
  const Tensor flipped = floats({3, 2}, {1, 4, 2, 5, 3, 6});
  return {
      {"Transpose", "a matrix", {ramp({2, 3}), indices({1, 0})}, {flipped}},
      {"Transpose",
       "a cycle, with a negative axis",
       {ramp({2, 1, 3}), indices({-1, 0, 1})},
       {flipped.reshape({3, 2, 1})}},
      {"Transpose", "a scalar", {floats(1), no_axes}, {floats(1)}},
      {"Transpose", "nothing", {ramp({0, 2}), indices({1, 0})}, {ramp({2, 0})}},
      {"Transpose", "one axis twice", {ramp({2, 2}), indices({0, 0})}, {}, {.error = "twice"}},
      {"Transpose", "too few axes", {ramp({2, 2}), indices({0})}, {}, {.error = "for each axis"}},
      {"transpose",
       "reverses the axes",
       {ramp({2, 1, 3})},
       {flipped.reshape({3, 1, 2})},
       {.build = [](const Outputs& in) { return transpose(in[0]); }}},

      {"InvertPermutation", "a cycle", {ints({2, 0, 1})}, {ints({1, 2, 0})}},
      {"InvertPermutation", "a repeat", {longs({1, 1})}, {}, {.error = "1 appears more than once"}},
      {"InvertPermutation", "a gap", {ints({0, 2})}, {}, {.error = "not in [0, 2)"}},

      {"ReverseV2", "each row", {ramp({2, 2}), indices({-1})}, {floats({2, 2}, {2, 1, 4, 3})}},
      {"ReverseV2", "both axes", {ramp({2, 2}), indices({1, 0})}, {floats({2, 2}, {4, 3, 2, 1})}},
      {"ReverseV2", "no axes", {ramp({2}), no_axes}, {ramp({2})}},
      {"ReverseV2", "nothing", {ramp({0, 2}), indices({0})}, {ramp({0, 2})}},
      {"ReverseV2", "one axis twice", {ramp({2}), indices({0, -1})}, {}, {.error = "twice"}},

      {"Tile",
       "both axes",
       {ramp({1, 2}), indices({2, 2})},
       {floats({2, 4}, {1, 2, 1, 2, 1, 2, 1, 2})}},
      {"Tile", "a column", {ramp({2, 1}), indices({1, 3})}, {floats({2, 3}, {1, 1, 1, 2, 2, 2})}},
      {"Tile", "a scalar", {floats(1), no_axes}, {floats(1)}},
      {"Tile", "no times", {ramp({2}), indices({0})}, {ramp({0})}},
      {"Tile", "a negative count", {ramp({2}), indices({-1})}, {}, {.error = "-1 times"}},
      {"Tile",
       "a count that overflows",
       {ramp({4}), longs({1LL << 62})},
       {},
       {.error = "exceeds int64"}},
  };
}
const RowTable kLayoutTable(layout_rows);

TEST(Layout, TheArgumentGivesTheRank) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat32);
  EXPECT_EQ(transpose(x, {1, 0}).shape(), Shape({-1, -1}));
  EXPECT_EQ(tile(x, {2, 0}).shape(), Shape({-1, 0}));
}

TEST(Layout, GradientsKeepKnownSizes) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat32, {-1, 3});
  EXPECT_EQ(gradient(tile(x, {2, 2}), x).shape(), x.shape());
  EXPECT_EQ(gradient(transpose(x, placeholder(g, DType::kInt32)), x).shape(), x.shape());
}

}  // namespace
}  // namespace ebb::test
