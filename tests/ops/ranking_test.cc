#include <gtest/gtest.h>

#include "ebb/ebb.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

Rows ranking_rows() {
  const Tensor mixed = floats({2, 3}, {1, 5, -2, 4, 0, 3});
  return {
      {"ArgMax", "rows", {mixed, indices(-1)}, {longs({1, 0})}},
      {"ArgMax", "the first of a tie", {floats({1, 4, 4, 4}), indices(0)}, {longs(1)}},
      {"ArgMax", "finds NaN", {floats({1, kNan, 4}), indices(0)}, {longs(1)}},
      {"ArgMax", "of bools", {bools({false, true, true}), indices(0)}, {longs(1)}},
      {"ArgMax", "no rows", {ramp({0, 3}), indices(1)}, {longs({0}, {})}},
      {"ArgMax", "of nothing", {ramp({2, 0}), indices(1)}, {}, {.error = "is empty"}},
      {"ArgMax", "of a scalar", {floats(1), indices(0)}, {}, {.error = "rank 1 or more"}},
      {"ArgMin",
       "columns, as int32",
       {mixed, indices(0)},
       {ints({0, 1, 0})},
       {.attrs = {{"output_type", DType::kInt32}}}},
      {"ArgMin",
       "as floats",
       {mixed, indices(0)},
       {},
       {.attrs = {{"output_type", DType::kFloat32}}, .error = "int32 or int64"}},

      {"TopKV2",
       "rows",
       {mixed, indices(2)},
       {floats({2, 2}, {5, 1, 4, 3}), ints({2, 2}, {1, 0, 0, 2})}},
      {"TopKV2",
       "ties go to the lower index",
       {floats({2, 3, 2, 2}), indices(2)},
       {floats({3, 2}), ints({1, 0})},
       {.gradient = {floats({1, 1, 0, 0})}}},
      {"TopKV2",
       "integers, with int64 indices",
       {ints({1, 3, 2}), indices(3)},
       {ints({3, 2, 1}), longs({1, 2, 0})},
       {.attrs = {{"index_type", DType::kInt64}}}},
      {"TopKV2", "none", {mixed, indices(0)}, {ramp({2, 0}), ints({2, 0}, {})}},
      {"TopKV2", "empty rows", {ramp({2, 0}), indices(0)}, {ramp({2, 0}), ints({2, 0}, {})}},
      {"TopKV2", "no rows", {ramp({0, 3}), indices(2)}, {ramp({0, 2}), ints({0, 2}, {})}},
      {"TopKV2", "too many", {mixed, indices(4)}, {}, {.error = "k is 4"}},
      {"TopKV2", "a negative count", {mixed, indices(-1)}, {}, {.error = "0 or more"}},
  };
}
const RowTable kRankingTable(ranking_rows);

TEST(Ranking, InfersWhatCanBeKnown) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat32, {2, -1, 4});
  const Output fed = placeholder(g, DType::kInt32, {});
  EXPECT_EQ(argmax(x, 1).shape(), (Shape{2, 4}));
  EXPECT_EQ(argmin(x, fed).shape(), (Shape{-1, -1}));
  EXPECT_EQ(top_k(x, 3).values.shape(), (Shape{2, -1, 3}));
  EXPECT_EQ(top_k(x, fed).indices.shape(), (Shape{2, -1, -1}));
}

TEST(Ranking, RefusesPositionsBeyondInt32) {
  const Output x = placeholder(Graph(), DType::kFloat32, {int64_t{1} << 32});
  expect_invalid([&] { top_k(x, 1); }, {"TopKV2", "int32 cannot hold"});
}

}  // namespace
}  // namespace ebb::test
