#include <gtest/gtest.h>

#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

RowOptions cast_to(DType dtype) { return {.attrs = {{"DstT", dtype}}}; }

Rows basic_rows() {
  constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
  constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();
  const Attrs wide{{"out_type", DType::kInt64}};
  return {
      {"Identity", "keeps the values", {ramp({2, 2})}, {ramp({2, 2})}},
      {"IdentityN",
       "of mixed dtypes",
       {ramp({2}), ints({7}), floats(3)},
       {ramp({2}), ints({7}), floats(3)}},
      {"StopGradient",
       "passes values only",
       {ramp({2})},
       {ramp({2})},
       {.gradient = {floats({0, 0})}}},

      {"Cast", "to the same dtype", {ramp({2})}, {ramp({2})}, cast_to(DType::kFloat64)},
      {"Cast",
       "to float32 and back",
       {ramp({2})},
       {Tensor({2}, {1.0F, 2.0F})},
       {.attrs = {{"DstT", DType::kFloat32}}, .gradient = {floats({1, 1})}}},
      {"Cast",
       "rounds toward zero",
       {floats({-1.9, 1.9})},
       {ints({-1, 1})},
       cast_to(DType::kInt32)},
      {"Cast",
       "NaN is true",
       {floats({0, kNan, -2})},
       {bools({false, true, true})},
       cast_to(DType::kBool)},
      {"Cast", "of bools", {bools({true, false})}, {longs({1, 0})}, cast_to(DType::kInt64)},
      {"Cast",
       "refuses strings",
       {Tensor(std::string("1"))},
       {},
       {.attrs = {{"DstT", DType::kInt32}}, .error = "do not convert"}},

      {"ZerosLike", "whatever the values", {floats({kNan, kInf})}, {floats({0, 0})}},
      {"ZerosLike", "of strings", {Tensor(std::string("a"))}, {Tensor(std::string())}},
      {"OnesLike", "of bools", {bools({false, true})}, {bools({true, true})}},
      {"OnesLike", "refuses strings", {Tensor(std::string("a"))}, {}, {.error = "cannot be 1"}},

      {"Fill", "a matrix", {indices({2, 3}), floats(7)}, {filled({2, 3}, 7)}},
      {"Fill", "a scalar", {indices({0}, {}), floats(7)}, {floats(7)}},
      {"Fill", "nothing", {indices({2, 0}), floats(7)}, {filled({2, 0}, 7)}},
      {"Fill", "a negative size", {indices({2, -1}), floats(7)}, {}, {.error = "negative size -1"}},
      {"Fill", "several values", {indices({2}), ramp({2})}, {}, {.error = "must be a scalar"}},

      {"Range", "up", {ints(2), ints(11), ints(3)}, {ints({2, 5, 8})}},
      {"Range", "down", {ints(3), ints(-2), ints(-2)}, {ints({3, 1, -1})}},
      {"Range", "empty", {ints(4), ints(4), ints(-1)}, {ints({0}, {})}},
      {"Range", "of floats", {floats(0.5), floats(1.6), floats(0.5)}, {floats({0.5, 1, 1.5})}},
      {"Range",
       "over all of int64",
       {fixed(longs(kLowest)), fixed(longs(kHighest)), fixed(longs(kHighest))},
       {longs({kLowest, -1, kHighest - 1})}},
      {"Range", "no step", {ints(0), ints(4), ints(0)}, {}, {.error = "must not be 0"}},
      {"Range",
       "the wrong way",
       {ints(0), ints(4), ints(-1)},
       {},
       {.error = "away from the limit"}},
      {"Range", "endless", {floats(0), floats(kInf), floats(1)}, {}, {.error = "cannot count"}},
      {"Range", "to NaN", {floats(0), floats(kNan), floats(1)}, {}, {.error = "cannot count"}},

      {"Shape", "of a matrix", {ramp({2, 3})}, {ints({2, 3})}},
      {"Shape", "of a scalar", {floats(1)}, {longs({0}, {})}, {.attrs = wide}},
      {"Shape", "beyond int32", {ramp({0, 1LL << 31})}, {}, {.error = "exceeds int32"}},
      {"Shape",
       "as floats",
       {floats(1)},
       {},
       {.attrs = {{"out_type", DType::kFloat32}}, .error = "int32 or int64"}},
      {"Size", "of a matrix", {ramp({2, 3})}, {longs(6)}, {.attrs = wide}},
      {"Size", "of nothing", {ramp({2, 0})}, {ints(0)}},
      {"Rank", "of a matrix", {ramp({2, 0})}, {ints(2)}},
  };
}
const RowTable kBasicTable(basic_rows);

TEST(Basic, SourcesTakeAnyDtype) {
  const Graph g;
  expect_value(zeros(g, {2}, DType::kString), Tensor::zeros(DType::kString, {2}));
  expect_value(ones(g, {}, DType::kBool), bools(true));
  expect_value(cast(ones(g, 2, DType::kFloat16), DType::kInt32), ints({1, 1}));
  expect_value(range(g, 0, 1, 0.5), floats({0, 0.5}));
  expect_invalid([&] { ones(g, {2}, DType::kString); }, {"cannot be 1"});
}

TEST(Basic, SizesAreFollowedThroughTheOpsThatMoveThem) {
  const Graph g;
  const Output sizes = shape(placeholder(g, DType::kFloat32, {-1, 3, 5}));
  const std::pair<Input, Shape> cases[] = {
      {identity(cast(sizes, DType::kInt64)), {-1, 3, 5}},
      {{sizes[0], 28, sizes[-1]}, {-1, 28, 5}},
      {{rank(sizes), size(sizes)}, {1, 3}},
      {unstack(sizes)[1], {3}},
      {split_sizes(sizes, {1, -1}, 0)[1], {3, 5}},
      {concat({sizes, range(g, 1, 3), fill(g, {1}, 4)}, 0), {-1, 3, 5, 1, 2, 4}},
      {flatten(stack({sizes, sizes}, 1)), {-1, -1, 3, 3, 5, 5}},
      {squeeze(expand_dims(sizes, 0)), {-1, 3, 5}},
      {slice(sizes, {1}, {-1}), {3, 5}},
      {strided_slice(sizes, {0}, {0}, {-1}, {.begin = 1, .end = 1}), {5, 3, -1}},
      {gather(sizes, {2, 0}), {5, -1}},
  };
  for (const auto& [spelled, expected] : cases) EXPECT_EQ(zeros(g, spelled).shape(), expected);
}

}  // namespace
}  // namespace ebb::test
