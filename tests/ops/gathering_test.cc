#include <gtest/gtest.h>

#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

RowOptions batched(int64_t axes, const char* error = nullptr) {
  return {.attrs = {{"batch_dims", axes}}, .error = error};
}

Rows gathering_rows() {
  const Tensor table = ramp({3, 2}), on = floats(5), off = floats(-1);
  return {
      {"GatherV2",
       "rows, with a repeat",
       {table, indices({2, 0, 2}), indices(0)},
       {floats({3, 2}, {5, 6, 1, 2, 5, 6})}},
      {"GatherV2", "one row", {table, indices(1), indices(-2)}, {floats({3, 4})}},
      {"GatherV2",
       "by a matrix",
       {ramp({3}), indices({2, 1}, {2, 0}), indices(0)},
       {floats({2, 1}, {3, 1})}},
      {"GatherV2",
       "columns",
       {table, indices({1, 1}), indices(-1)},
       {floats({3, 2}, {2, 2, 4, 4, 6, 6})}},
      {"GatherV2", "nothing", {table, indices({0}, {}), indices(0)}, {ramp({0, 2})}},
      {"GatherV2",
       "one of each row",
       {table, indices({1, 0, 1}), indices(1)},
       {floats({2, 3, 6})},
       batched(1)},
      {"GatherV2",
       "a later axis of a batch",
       {ramp({2, 2, 2}), indices({2, 1}, {1, 0}), indices(2)},
       {floats({2, 2, 1}, {2, 4, 5, 7})},
       batched(-1)},
      {"GatherV2",
       "too large",
       {table, indices({0, 3}), indices(0)},
       {},
       {.error = "index 3 at [1]"}},
      {"GatherV2", "negative", {table, indices(-1), indices(0)}, {}, {.error = "index -1"}},
      {"GatherV2",
       "beyond its batch",
       {table, indices({2, 0, 0}), indices(1)},
       {},
       batched(1, "index 2")},
      {"GatherV2",
       "unlike batches",
       {table, indices({0}), indices(1)},
       {},
       batched(1, "batch sizes")},
      {"GatherV2",
       "along a batch axis",
       {table, indices({0, 0, 0}), indices(0)},
       {},
       batched(1, "must come after")},

      {"UnsortedSegmentSum",
       "rows",
       {table, indices({2, 0, 2}), indices(3)},
       {floats({3, 2}, {3, 4, 0, 0, 6, 8})}},
      {"UnsortedSegmentSum",
       "drops negative ids",
       {ramp({2, 2}), indices({2, 2}, {0, -7, 1, 0}), indices(2)},
       {floats({5, 3})}},
      {"UnsortedSegmentSum", "no segments", {ramp({1}), indices({-1}), indices(0)}, {ramp({0})}},
      {"UnsortedSegmentSum",
       "too large",
       {ramp({1}), indices({2}), indices(2)},
       {},
       {.error = "id 2"}},
      {"UnsortedSegmentSum",
       "too few ids",
       {table, indices({0}), indices(2)},
       {},
       {.error = "must begin with"}},

      {"OneHot",
       "negative is none",
       {indices({1, -1}), indices(2), on, off},
       {floats({2, 2}, {-1, 5, -1, -1})}},
      {"OneHot",
       "as columns",
       {indices({2, 0}), indices(3), on, off},
       {floats({3, 2}, {-1, 5, -1, -1, 5, -1})},
       {.attrs = {{"axis", 0}}}},
      {"OneHot", "too large", {indices(2), indices(2), on, off}, {}, {.error = "index 2"}},
      {"OneHot", "a negative depth", {indices(0), indices(-2), on, off}, {}, {.error = "not -2"}},

  };
}
const RowTable kGatheringTable(gathering_rows);

TEST(Gathering, TheGradientOfRowsIsSparse) {
  const Graph g;
  const Output table = constant(g, ramp({3, 2}));
  const Output dense = gradient(gather(table, {{1, 1}, {2, 1}}), table);
  const std::optional<IndexedSlices> rows = as_indexed_slices(dense);
  ASSERT_TRUE(rows);
  expect_value(rows->indices, ints({1, 1, 2, 1}));
  expect_value(rows->values, filled({4, 2}, 1));
  expect_value(dense, floats({3, 2}, {0, 0, 3, 3, 1, 1}));
}

TEST(Gathering, AGradientAloneStillChecksTheIndices) {
  const Graph g;
  const Output table = constant(g, ramp({2, 2}));
  for (const Output& picked :
       {gather(table, {-1}), gather(table, {{0}, {-1}}), gather(table, {-1}, {.axis = 1}),
        gather_nd(table, {0, -1}), gather(table, {-1, 0}, {.axis = 1, .batch_dims = 1})}) {
    expect_invalid([&] { expect_value(gradient(picked, table), ramp({2, 2})); }, {"index -1"});
  }
}

TEST(Gathering, OneHotTakesBytesBeyondTheirRange) {
  const Graph g;
  const Output hot = one_hot(constant(g, Tensor(uint8_t{255})), 600, DType::kBool);
  expect_value(nonzero(hot), longs({1, 1}, {255}));
}

TEST(Gathering, StringsAndHalvesPassThroughEveryArrayOp) {
  const auto shuffled = [](const Output& pair) {
    const Output square = transpose(stack({pair, reverse(pair, {0})}));
    const Output wide = mirror_pad(tile(square, {1, 2}), {{0, 0}, {1, 0}});
    const Output row = slice(gather(wide, {1}), {0, 1}, {1, 2})[0];
    return concat({split(row, 2, 0)[0], gather_nd(band_part(square, 0, 0), {{1, 1}})}, 0);
  };
  const Graph g;
  expect_value(shuffled(constant(g, Tensor({2}, std::vector<std::string>{"a", "b"}))),
               Tensor({2}, std::vector<std::string>{"b", "a"}));
  expect_value(cast(shuffled(constant(g, ramp({2}).cast(DType::kFloat16))), DType::kInt32),
               ints({2, 1}));
}

}  // namespace
}  // namespace ebb::test
