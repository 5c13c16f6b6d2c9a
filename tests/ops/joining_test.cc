#include <gtest/gtest.h>

#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

RowOptions in_parts(int64_t count, const char* error = nullptr) {
  return {.attrs = {{"num_split", count}}, .error = error};
}

Rows joining_rows() {
  const Tensor first_column = floats({2, 1}, {1, 3}), second_column = floats({2, 1}, {2, 4});
  return {
      {"ConcatV2", "rows", {ramp({1, 2}), floats({1, 2}, {3, 4}), indices(0)}, {ramp({2, 2})}},
      {"ConcatV2",
       "with an empty part",
       {first_column, ramp({2, 0}), second_column, indices(-1)},
       {ramp({2, 2})}},
      {"ConcatV2", "one part", {ramp({2}), indices(0)}, {ramp({2})}},
      {"ConcatV2",
       "other sizes",
       {ramp({1, 2}), ramp({1, 3}), indices(0)},
       {},
       {.error = "differ only"}},
      {"ConcatV2", "other ranks", {ramp({1, 2}), ramp({2}), indices(0)}, {}, {.error = "one rank"}},
      {"ConcatV2", "other dtypes", {ramp({1}), ints({1}), indices(0)}, {}, {.error = "same dtype"}},
      {"ConcatV2", "scalars", {floats(1), floats(2), indices(0)}, {}, {.error = "a scalar"}},

      {"Pack", "scalars", {floats(1), floats(2)}, {ramp({2})}},
      {"Pack",
       "as columns",
       {floats({1, 3}), floats({2, 4})},
       {ramp({2, 2})},
       {.attrs = {{"axis", -1}}}},
      {"Pack", "nothing", {ramp({0}), ramp({0})}, {ramp({2, 0})}},
      {"Pack", "other shapes", {ramp({1}), ramp({2})}, {}, {.error = "one shape"}},

      {"Unpack",
       "columns",
       {ramp({2, 2})},
       {floats({1, 3}), floats({2, 4})},
       {.attrs = {{"num", 2}, {"axis", -1}}}},
      {"Unpack", "into scalars", {ramp({2})}, {floats(1), floats(2)}, {.attrs = {{"num", 2}}}},
      {"Unpack", "another count", {ramp({3})}, {}, {.attrs = {{"num", 2}}, .error = "2 parts"}},

      {"Split", "columns", {indices(-1), ramp({2, 2})}, {first_column, second_column}, in_parts(2)},
      {"Split", "in one", {indices(0), ramp({2})}, {ramp({2})}, in_parts(1)},
      {"Split", "nothing", {indices(0), ramp({0})}, {ramp({0}), ramp({0})}, in_parts(2)},
      {"Split", "unevenly", {indices(0), ramp({3})}, {}, in_parts(2, "equal parts")},
      {"Split", "in none", {indices(0), ramp({3})}, {}, in_parts(0, "number of parts")},

      {"SplitV",
       "with the rest",
       {ramp({3}), indices({-1, 0, 1}), indices(0)},
       {ramp({2}), ramp({0}), floats({3})},
       in_parts(3)},
      {"SplitV", "too little", {ramp({3}), indices({1, 1}), indices(0)}, {}, in_parts(2, "add up")},
      {"SplitV", "too much", {ramp({3}), indices({4, -1}), indices(0)}, {}, in_parts(2, "add up")},
      {"SplitV",
       "two rests",
       {ramp({3}), indices({-1, -1}), indices(0)},
       {},
       in_parts(2, "only one")},
  };
}
const RowTable kJoiningTable(joining_rows);

TEST(Joining, PartsShareWhatIsKnownOfThem) {
  const Graph g;
  const Output a = placeholder(g, DType::kFloat32, {-1, 2}),
               b = placeholder(g, DType::kFloat32, {5, -1});
  EXPECT_EQ(stack({a, b}, 1).shape(), Shape({5, 2, 2}));
  EXPECT_EQ(concat({a, b}, 0).shape(), Shape({-1, 2}));
  EXPECT_EQ(concat({a, a}, 1).shape(), Shape({-1, 4}));
  EXPECT_EQ(split_sizes(b, {3, -1}, 1)[0].shape(), Shape({5, 3}));
}

TEST(Joining, AnUnusedPieceHasZeroGradient) {
  const Graph g;
  const Output x = constant(g, ramp({3}));
  expect_value(gradient(split(x, 3, 0)[1], x), floats({0, 1, 0}));
  expect_value(gradient(unstack(x)[2], x), floats({0, 0, 1}));
}

TEST(Joining, TheNumberOfPartsMustBeKnown) {
  const Graph g;
  const Output x = placeholder(g, DType::kInt32, {-1});
  expect_invalid([&] { unstack(x); }, {"Unpack", "must be known"});
  expect_invalid([&] { unstack(x, 1); }, {"Unpack", "out of range"});
  expect_invalid([&] { split_sizes(x, x, 0); }, {"SplitV", "must be known"});
  expect_invalid([&] { concat({}, 0); }, {"ConcatV2", "empty"});
  EXPECT_TRUE(unstack(zeros(g, {0, 2})).empty());
}

}  // namespace
}  // namespace ebb::test
