#include <gtest/gtest.h>

#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

RowOptions mirroring(std::string mode, const char* error = nullptr) {
  return {.attrs = {{"mode", std::move(mode)}}, .error = error};
}

Rows padding_rows() {
  const auto by = [](int64_t before, int64_t after) { return indices({1, 2}, {before, after}); };
  const RowInput corner = indices({2, 2}, {1, 0, 0, 1});
  return {
      {"Pad", "two sides", {ramp({1, 2}), corner}, {floats({2, 3}, {0, 0, 0, 1, 2, 0})}},
      {"Pad", "nothing", {ramp({0}), by(1, 1)}, {floats({0, 0})}},
      {"Pad", "a scalar", {floats(1), indices({0, 2}, {})}, {floats(1)}},
      {"Pad", "a negative amount", {ramp({2}), by(-1, 0)}, {}, {.error = "cannot pad by -1"}},
      {"Pad", "too few amounts", {ramp({2, 2}), by(1, 1)}, {}, {.error = "for each axis"}},
      {"Pad",
       "amounts that overflow",
       {ramp({2}), longs({1, 2}, {1LL << 62, 1LL << 62})},
       {},
       {.error = "exceeds int64"}},
      {"PadV2", "with a value", {ramp({2}), by(1, 2), floats(9)}, {floats({9, 1, 2, 9, 9})}},
      {"PadV2",
       "with infinity",
       {ramp({1}), by(1, 1), floats(-kInf)},
       {floats({-kInf, 1, -kInf})},
       {.gradient = {floats({1}), Tensor(), floats(2)}}},
      {"PadV2", "several values", {ramp({2}), by(1, 1), ramp({2})}, {}, {.error = "scalar"}},

      {"MirrorPad",
       "about the edge",
       {ramp({3}), by(2, 1)},
       {floats({3, 2, 1, 2, 3, 2})},
       mirroring("REFLECT")},
      {"MirrorPad",
       "with the edge",
       {ramp({2}), by(1, 2)},
       {floats({1, 1, 2, 2, 1})},
       mirroring("SYMMETRIC")},
      {"MirrorPad",
       "fills corners",
       {ramp({2, 2}), corner},
       {floats({3, 3}, {3, 4, 3, 1, 2, 1, 3, 4, 3})},
       mirroring("REFLECT")},
      {"MirrorPad", "nothing", {ramp({0}), by(0, 0)}, {ramp({0})}, mirroring("REFLECT")},
      {"MirrorPad", "too far", {ramp({2}), by(0, 2)}, {}, mirroring("REFLECT", "at most 1")},
      {"MirrorPad", "no such mode", {ramp({2}), by(0, 1)}, {}, mirroring("WRAP", "WRAP")},
      {"MirrorPadGrad",
       "about the edge",
       {ramp({6}), by(2, 1)},
       {floats({3, 12, 6})},
       mirroring("REFLECT")},
      {"MirrorPadGrad",
       "with the edge",
       {ramp({5}), by(1, 2)},
       {floats({8, 7})},
       mirroring("SYMMETRIC")},
      {"MirrorPadGrad",
       "too short",
       {ramp({2}), by(2, 1)},
       {},
       mirroring("REFLECT", "padded by 3")},
  };
}
const RowTable kPaddingTable(padding_rows);

TEST(Padding, TheDefaultValueSuitsEveryDtype) {
  const Graph g;
  const Output word = constant(g, Tensor({1}, {std::string("a")}));
  expect_value(pad(word, {{1, 0}}), Tensor({2}, std::vector<std::string>{"", "a"}));
  expect_value(pad(word, {{0, 1}}, std::string("-")),
               Tensor({2}, std::vector<std::string>{"a", "-"}));
  expect_value(pad(ones(g, {1}, DType::kBool), {{1, 0}}), bools({false, true}));
  expect_value(cast(pad(ones(g, {1}, DType::kBFloat16), {{1, 0}}), DType::kInt32), ints({0, 1}));
}

TEST(Padding, GradientsKeepKnownSizes) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat32, {-1, 3});
  const Output padded = mirror_pad(pad(x, {{0, 0}, {1, 1}}), {{0, 0}, {2, 0}}, Mirror::kSymmetric);
  EXPECT_EQ(padded.shape(), Shape({-1, 7}));
  EXPECT_EQ(gradient(padded, x).shape(), x.shape());
}

}  // namespace
}  // namespace ebb::test
