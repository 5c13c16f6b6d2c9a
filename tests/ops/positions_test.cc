#include <gtest/gtest.h>

#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

Rows position_rows() {
  const Tensor table = ramp({3, 2});
  return {
      {"GatherNd", "elements", {table, indices({2, 2}, {2, 1, 0, 1})}, {floats({6, 2})}},
      {"GatherNd", "one row", {table, indices({1})}, {floats({3, 4})}},
      {"GatherNd",
       "no coordinates",
       {ramp({2}), indices({2, 0}, {})},
       {floats({2, 2}, {1, 2, 1, 2})}},
      {"GatherNd", "beyond a row", {table, indices({0, 2})}, {}, {.error = "index 2 at [1]"}},
      {"GatherNd", "too deep", {ramp({2}), indices({0, 0})}, {}, {.error = "too many"}},

      {"ScatterNd",
       "repeats add up",
       {indices({3, 2}, {1, 0, 0, 1, 1, 0}), ramp({3}), indices({2, 2})},
       {floats({2, 2}, {0, 2, 4, 0})}},
      {"ScatterNd",
       "one row",
       {indices({1}), ramp({2}), indices({2, 2})},
       {floats({2, 2}, {0, 0, 1, 2})}},
      {"ScatterNd",
       "bools",
       {indices({2, 1}, {1, 1}), bools({true, true}), indices({2})},
       {bools({false, true})}},
      {"ScatterNd",
       "negative",
       {indices({-1}), floats(1), indices({2})},
       {},
       {.error = "index -1"}},
      {"ScatterNd",
       "too many updates",
       {indices({1, 1}, {0}), ramp({2}), indices({2})},
       {},
       {.error = "must have the shape [1]"}},

      {"Where",
       "of a matrix",
       {bools({2, 3}, {false, true, false, true, false, true})},
       {longs({3, 2}, {0, 1, 1, 0, 1, 2})}},
      {"Where", "NaN is not zero", {floats({0, kNan, -2})}, {longs({2, 1}, {1, 2})}},
      {"Where", "of a scalar", {bools(true)}, {longs({1, 0}, {})}},
      {"Where", "none", {ints({0, 0})}, {longs({0, 1}, {})}},
      {"Where", "of nothing", {ramp({2, 0})}, {longs({0, 2}, {})}},
  };
}
const RowTable kPositionTable(position_rows);

TEST(Positions, AMaskSelectsElements) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat64, {-1});
  const Output positive = gather_nd(x, nonzero(x > 0));
  expect_value(gradient(positive * positive, x), floats({2, 0, 6}), {{x, floats({1, -2, 3})}});
}

}  // namespace
}  // namespace ebb::test
