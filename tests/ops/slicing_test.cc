#include <gtest/gtest.h>

#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "graph/node.h"
#include "ops/rows.h"
#include "session/lower.h"

namespace ebb::test {
namespace {

RowOptions masked(const SliceMasks& masks, const char* error = nullptr) {
  return {.attrs = {{"begin_mask", masks.begin},
                    {"end_mask", masks.end},
                    {"ellipsis_mask", masks.ellipsis},
                    {"new_axis_mask", masks.new_axis},
                    {"shrink_axis_mask", masks.shrink_axis}},
          .error = error};
}

Rows slicing_rows() {
  constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
  const RowInput none = indices({0}, {}), zero = indices({0}), one = indices({1});
  const RowInput zeros = indices({0, 0}), ones = indices({1, 1});
  const Tensor square = ramp({3, 3});
  return {
      {"Slice",
       "a block",
       {square, indices({1, 0}), indices({2, 2})},
       {floats({2, 2}, {4, 5, 7, 8})}},
      {"Slice", "the rest", {square, indices({2, 1}), indices({1, -1})}, {floats({1, 2}, {8, 9})}},
      {"Slice", "whole rows", {square, zeros, indices({1, 3})}, {ramp({1, 3})}},
      {"Slice", "nothing, at the end", {ramp({2}), indices({2}), zero}, {ramp({0})}},
      {"Slice", "a scalar", {floats(1), none, none}, {floats(1)}},
      {"Slice",
       "past the end",
       {ramp({4}), indices({2}), indices({3})},
       {},
       {.error = "3 entries from 2"}},
      {"Slice", "before the start", {ramp({4}), indices({-1}), one}, {}, {.error = "-1"}},
      {"Slice", "too few bounds", {square, zero, one}, {}, {.error = "for each axis"}},

      {"StridedSlice", "[1:9:2]", {ramp({5}), one, indices({9}), indices({2})}, {floats({2, 4})}},
      {"StridedSlice",
       "[-1:-9:-2]",
       {ramp({4}), indices({-1}), indices({-9}), indices({-2})},
       {floats({4, 2})}},
      {"StridedSlice",
       "[::-1]",
       {ramp({2}), zero, zero, indices({-1})},
       {floats({2, 1})},
       masked({.begin = 1, .end = 1})},
      {"StridedSlice", "[1:0]", {ramp({2}), one, zero, one}, {ramp({0})}},
      {"StridedSlice",
       "[-1]",
       {square, indices({-1}), zero, one},
       {floats({7, 8, 9})},
       masked({.shrink_axis = 1})},
      {"StridedSlice",
       "[1:, 1]",
       {square, ones, zeros, ones},
       {floats({5, 8})},
       masked({.end = 1, .shrink_axis = 2})},
      {"StridedSlice",
       "[..., 0]",
       {square, zeros, zeros, ones},
       {floats({1, 4, 7})},
       masked({.ellipsis = 1, .shrink_axis = 2})},
      {"StridedSlice",
       "[None, :1]",
       {square, zeros, ones, ones},
       {ramp({1, 1, 3})},
       masked({.new_axis = 1})},
      {"StridedSlice",
       "the longest stride",
       {ramp({3}), zero, zero, longs({kLowest})},
       {floats({3})},
       masked({.begin = 1, .end = 1})},
      {"StridedSlice", "no stride", {ramp({2}), zero, one, zero}, {}, masked({}, "must not be 0")},
      {"StridedSlice",
       "no such index",
       {ramp({2}), indices({-3}), zero, one},
       {},
       masked({.shrink_axis = 1}, "index -3 is out of range")},
      {"StridedSlice",
       "two ellipses",
       {square, zeros, ones, ones},
       {},
       masked({.ellipsis = 3}, "only one")},
      {"StridedSlice", "too many", {ramp({2}), zeros, ones, ones}, {}, masked({}, "too many")},
      {"StridedSlice", "unlike lengths", {square, zeros, one, ones}, {}, masked({}, "one length")},

      {"StridedSliceGrad",
       "[3:0:-2]",
       {indices({5}), indices({3}), zero, indices({-2}), ramp({2})},
       {floats({0, 2, 0, 1, 0})}},
      {"StridedSliceGrad",
       "[1, :1]",
       {indices({2, 2}), indices({1, 0}), ones, ones, ramp({1})},
       {floats({2, 2}, {0, 0, 1, 0})},
       masked({.shrink_axis = 1})},
      {"StridedSliceGrad",
       "of another size",
       {indices({3}), zero, one, one, ramp({2})},
       {},
       masked({}, "the slice")},
      {"StridedSliceGrad",
       "larger than the whole",
       {indices({3}), fixed(ints({2})), ints({9}), one, ramp({2})},
       {},
       masked({}, "larger than any")},

      {"MatrixBandPart",
       "the lower triangle",
       {square, indices(-1), indices(0)},
       {floats({3, 3}, {1, 0, 0, 4, 5, 0, 7, 8, 9})}},
      {"MatrixBandPart",
       "wide matrices",
       {ramp({2, 1, 3}), indices(0), indices(1)},
       {floats({2, 1, 3}, {1, 2, 0, 4, 5, 0})}},
      {"MatrixBandPart",
       "drops NaN",
       {floats({1, 2}, {1, kNan}), indices(0), indices(0)},
       {floats({1, 2}, {1, 0})}},
      {"MatrixBandPart", "a vector", {ramp({2}), indices(0), indices(0)}, {}, {.error = "rank 2"}},
  };
}
const RowTable kSlicingTable(slicing_rows);

TEST(Slicing, ASubscriptPicksAlongTheFirstAxis) {
  const Graph g;
  const Output x = constant(g, ramp({3, 2}));
  expect_value(x[-1], floats({5, 6}));
  expect_value(gradient(x[1][0], x), floats({3, 2}, {0, 0, 1, 0, 0, 0}));
  expect_invalid([&] { x[3]; }, {"StridedSlice", "index 3", "size 3"});
  expect_invalid([&] { x[0][0][0]; }, {"too many"});
}

// The positions that Python's [begin:end:step] visits in a list of `size`.
std::vector<int64_t> visited_positions(int64_t begin, int64_t end, int64_t step, int64_t size) {
  if (begin < 0) begin += size;
  if (end < 0) end += size;
  std::vector<int64_t> visited;
  int64_t at = step > 0 ? std::max<int64_t>(begin, 0) : std::min(begin, size - 1);
  for (; at >= 0 && at < size && (step > 0 ? at < end : at > end); at += step)
    visited.push_back(at);
  return visited;
}

TEST(Slicing, EveryRangeAgreesWithALoop) {
  constexpr int kSize = 3;
  const Graph g;
  const Output x = constant(g, ramp({kSize})), bounds = placeholder(g, DType::kInt32, {3});
  const Output y = strided_slice(x, {bounds[0]}, {bounds[1]}, {bounds[2]});
  const Output dx = gradient(y * y, x);
  for (const Backend backend : backends()) {
    Session session(g, {.backend = backend});
    for (int begin = -kSize - 1; begin <= kSize + 1; ++begin) {
      for (int end = -kSize - 1; end <= kSize + 1; ++end) {
        for (const int step : {-2, -1, 1, 2}) {
          SCOPED_TRACE(fmt::format("[{}:{}:{}]", begin, end, step));
          std::vector<double> values, slopes(kSize);
          for (const int64_t at : visited_positions(begin, end, step, kSize)) {
            values.push_back(static_cast<double>(at + 1));
            slopes[at] = 2 * values.back();
          }
          const std::vector<Tensor> got =
              session.run({y, dx}, {{bounds, ints({begin, end, step})}});
          expect_near(got[0], Tensor({std::ssize(values)}, values));
          expect_near(got[1], Tensor({kSize}, slopes));
        }
      }
    }
  }
}

TEST(Slicing, AnOffsetCanChangeBetweenCalls) {
  const Graph g;
  const Output x = constant(g, ramp({4, 2})), t = placeholder(g, DType::kInt32, {});
  const Output window = slice(x, {t, 0}, {2, -1});
  const Output row = strided_slice(x, {t}, {t + 1}, {1}, {.shrink_axis = 1});
  EXPECT_EQ(window.shape(), Shape({2, 2}));
  EXPECT_EQ(row.shape(), Shape({2}));
  for (const Backend backend : backends()) {
    Session session(g, {.backend = backend});
    Callable step = session.prepare({t}, {window, row, gradient(window + row, x)});
    expect_near(step(0)[0], ramp({2, 2}));

    const std::span<const Tensor> results = step(2);
    expect_near(results[0], floats({2, 2}, {5, 6, 7, 8}));
    expect_near(results[1], floats({5, 6}));
    expect_near(results[2], floats({4, 2}, {0, 0, 0, 0, 3, 3, 1, 1}));
    expect_invalid([&] { step(3); }, {"Slice", "2 entries from 3"});
  }
}

// Whether `y` is planned in one piece that suits any value of the scalar `offset`.
bool one_plan_serves(const Output& y, const Output& offset) {
  const RequestKey key{.feeds = {Access::edge(offset)}, .fetches = {Access::edge(y)}};
  Devices devices({});
  const Stage stage{std::make_shared<const Request>(key, devices), 0, key.feeds};
  const LoweredStage lowered = lower(stage, std::vector{ints(1)}, {});
  return lowered.pins.empty() && !lowered.cut;
}

TEST(Slicing, AGradientAloneStillChecksAFedOffset) {
  const Graph g;
  const Output x = constant(g, ramp({4})), t = placeholder(g, DType::kInt32, {});
  const Output dx = gradient(slice(x, {t}, {1}), x);
  expect_invalid([&] { expect_value(dx, ramp({4}), {{t, -2}}); }, {"cannot begin at -2"});
  expect_invalid([&] { expect_value(dx, ramp({4}), {{t, 4}}); }, {"has size 0 along axis 0"});
}

TEST(Slicing, APlanDoesNotDependOnAnOffsetAtAnyOrder) {
  const Graph g;
  const Output x = constant(g, ramp({4, 2})), t = placeholder(g, DType::kInt32, {});
  for (Output y : {slice(x, {t, 0}, {2, -1}),
                   strided_slice(x, {t, 1}, {t + 1, 2}, {1, 1}, {.shrink_axis = 1})}) {
    for (int order = 0; order <= 3; ++order, y = gradient(y * y, x)) {
      EXPECT_TRUE(one_plan_serves(y, t)) << y << " at order " << order;
    }
  }
  EXPECT_FALSE(one_plan_serves(slice(x, {t, 0}, {-1, -1}), t)) << "here it decides a size";
}

}  // namespace
}  // namespace ebb::test
