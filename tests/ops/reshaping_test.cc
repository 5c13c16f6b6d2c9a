#include <gtest/gtest.h>

#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "graph/registry.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

RowOptions squeezing(std::vector<int64_t> axes, const char* error = nullptr) {
  return {.attrs = {{"squeeze_dims", std::move(axes)}}, .error = error};
}

Rows reshaping_rows() {
  const auto expanding = [](const char* error = nullptr) -> RowOptions {
    return {.build = [](const Outputs& in) { return expand_dims(in[0], in[1]); }, .error = error};
  };
  const RowOptions summing{
      .build = [](const Outputs& in) { return sum_to_shape_of(in[0], in[1]); }};
  const RowInput no_axes = indices({0}, {});
  return {
      {"Reshape", "infers a size", {ramp({2, 3}), indices({-1, 2})}, {ramp({3, 2})}},
      {"Reshape", "to a scalar", {ramp({1, 1}), no_axes}, {floats(1)}},
      {"Reshape", "infers 0", {ramp({0, 4}), indices({2, -1})}, {ramp({2, 0})}},
      {"Reshape", "flattens an empty batch", {ramp({0, 2, 3}), indices({0, -1})}, {ramp({0, 6})}},
      {"Reshape", "another count", {ramp({2, 3}), indices({4, 2})}, {}, {.error = "elements"}},
      {"Reshape", "a fraction", {ramp({2, 3}), indices({4, -1})}, {}, {.error = "elements"}},
      {"Reshape", "into nothing", {ramp({2}), indices({0, -1})}, {}, {.error = "elements"}},
      {"Reshape", "two open sizes", {ramp({2}), indices({-1, -1})}, {}, {.error = "only one"}},
      {"Reshape", "negative sizes", {ramp({6}), indices({-2, -3})}, {}, {.error = "not -2"}},
      {"Reshape",
       "sizes that overflow",
       {ramp({2}), longs({1LL << 62, 4, -1})},
       {},
       {.error = "exceeds int64"}},

      {"ExpandDims", "in the middle", {ramp({2, 3}), indices(1)}, {ramp({2, 1, 3})}},
      {"ExpandDims", "of a scalar", {floats(1), indices({-1})}, {ramp({1})}},
      {"ExpandDims", "no such axis", {ramp({2}), indices(2)}, {}, {.error = "out of range"}},
      {"ExpandDims", "two axes", {ramp({2}), indices({0, 1})}, {}, {.error = "exactly one"}},
      {"expand_dims",
       "several",
       {ramp({2, 3}), indices({-1, 0, 2})},
       {ramp({1, 2, 1, 3, 1})},
       expanding()},
      {"expand_dims", "none", {ramp({2}), no_axes}, {ramp({2})}, expanding()},
      {"expand_dims", "one twice", {ramp({2}), indices({0, -3})}, {}, expanding("")},
      {"expand_dims", "no such axis", {ramp({2}), indices({0, 3})}, {}, expanding("3")},

      {"Squeeze", "every axis of size 1", {ramp({1, 2, 1})}, {ramp({2})}},
      {"Squeeze", "one axis", {ramp({1, 2, 1})}, {ramp({1, 2})}, squeezing({-1})},
      {"Squeeze", "a longer axis", {ramp({2, 1})}, {}, squeezing({0}, "its size is 2")},

      {"BroadcastTo",
       "adds and stretches axes",
       {ramp({2, 1}), indices({1, 2, 2})},
       {floats({1, 2, 2}, {1, 1, 2, 2})}},
      {"BroadcastTo", "to nothing", {ramp({1, 2}), indices({0, 2})}, {ramp({0, 2})}},
      {"BroadcastTo",
       "cannot shrink",
       {ramp({2}), indices({1})},
       {},
       {.error = "cannot broadcast"}},
      {"BroadcastTo",
       "cannot drop axes",
       {ramp({1, 2}), indices({2})},
       {},
       {.error = "cannot broadcast"}},

      {"BroadcastGradientArgs",
       "both stretch",
       {ints({2, 1, 3}), ints({4, 1})},
       {ints({1}), ints({0, 2})}},
      {"BroadcastGradientArgs",
       "equal shapes",
       {longs({1, 2}), longs({1, 2})},
       {longs({0}, {}), longs({0}, {})}},
      {"BroadcastGradientArgs",
       "unlike shapes",
       {ints({2}), ints({3})},
       {},
       {.error = "do not broadcast"}},

      {"sum_to_shape_of", "a scalar", {ramp({2, 2}), floats(0)}, {floats(10)}, summing},
      {"sum_to_shape_of", "a row", {ramp({1, 2, 2}), ramp({2})}, {floats({4, 6})}, summing},
      {"sum_to_shape_of",
       "a column",
       {ramp({2, 2}), ramp({2, 1})},
       {floats({2, 1}, {3, 7})},
       summing},
      {"sum_to_shape_of",
       "fewer axes too",
       {ramp({2, 2, 2}), ramp({2, 1})},
       {floats({2, 1}, {14, 22})},
       summing},
      {"sum_to_shape_of",
       "an empty batch",
       {ramp({0, 2}), ramp({1, 2})},
       {filled({1, 2}, 0)},
       summing},
  };
}
const RowTable kReshapingTable(reshaping_rows);

TEST(Reshaping, KeepsWhatIsKnownOfShapes) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat32, {-1, 784});
  const Output images = reshape(x, {shape(x)[0], 28, 28});
  EXPECT_EQ(images.shape(), Shape({-1, 28, 28}));
  EXPECT_EQ(gradient(images, x).shape(), x.shape());
  EXPECT_EQ(broadcast_to(x, placeholder(g, DType::kInt32, {3})).shape(), Shape({-1, -1, 784}));
  EXPECT_EQ(sum_to_shape_of(placeholder(g, DType::kFloat32), x).shape(), x.shape());
  expect_invalid([&] { reshape(x, {1000}); }, {"Reshape", "[?,784]", "[1000]"});
}

TEST(Reshaping, AMistakeInSeveralAxesLeavesTheGraphAsItWas) {
  const Graph g;
  const Output x = zeros(g, {2});
  const size_t before = g.operations().size();
  expect_invalid([&] { expand_dims(x, {1, -2}); }, {"[1,-2]", "distinct"});
  EXPECT_EQ(g.operations().size(), before);
}

}  // namespace
}  // namespace ebb::test
