#include <gtest/gtest.h>

#include <algorithm>

#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ebb/ops/nn.h"
#include "ops/rows.h"
#include "ops/sliding_attrs.h"

namespace ebb::test {
namespace {

// As sliding(), with a window of 2 by 2.
Attrs two_by_two(Attrs attrs = {}, int64_t stride = 1) {
  attrs.emplace("ksize", Ints{1, 2, 2, 1});
  return sliding(attrs, stride);
}

Tensor square_image(std::initializer_list<double> values) {
  const int64_t side = values.size() == 4 ? 2 : 3;
  return floats({1, side, side, 1}, values);
}

// clang-format off
Rows max_pool_rows() {
  const Tensor x = square_image({1, 9, 2, 8, 3, 7, 4, 6, 5}), y = square_image({9, 9, 8, 7});
  const Tensor padded_y = square_image({1, 9, 8, 7}), dy = ramp({1, 2, 2, 1});
  const Attrs padded = two_by_two(explicit_padding({0, 0, 1, 0, 1, 0, 0, 0}), 2);
  const Attrs nchw = sliding({{"data_format", std::string("NCHW")}, {"ksize", Ints{1, 1, 1, 2}}});
  const auto corner = [](double value) { return floats({1, 1, 1, 1}, {value}); };
  return {
      {"MaxPool", "overlapping windows", {x}, {y}, {.attrs = two_by_two()}},
      {"MaxPool", "same padding", {x}, {square_image({9, 7, 6, 5})},
       {.attrs = two_by_two(same_padding(), 2)}},
      {"MaxPool", "explicit padding", {x}, {padded_y}, {.attrs = padded}},
      {"MaxPool", "padding never wins", {corner(-3)}, {corner(-3)}, {.attrs = padded}},
      {"MaxPool", "channels first", {floats({1, 2, 1, 2}, {1, 2, 4, 3})},
       {floats({1, 2, 1, 1}, {2, 4})},
       {.attrs = nchw}},
      {"MaxPool", "the first of a tie wins", {square_image({1, 4, 4, 4})}, {corner(4)},
       {.attrs = two_by_two(), .gradient = {square_image({0, 1, 0, 0})}}},
      {"MaxPool", "NaN first", {square_image({kNan, 1, 3, 2})}, {corner(kNan)},
       {.attrs = two_by_two()}},
      {"MaxPool", "NaN between", {square_image({1, kNan, 3, 2})}, {corner(kNan)},
       {.attrs = two_by_two()}},
      {"MaxPool", "NaN last", {square_image({1, 3, 2, kNan})}, {corner(kNan)},
       {.attrs = two_by_two()}},
      {"MaxPool", "an empty batch", {ramp({0, 3, 3, 1})}, {ramp({0, 2, 2, 1})},
       {.attrs = two_by_two(), .gradient = {ramp({0, 3, 3, 1})}}},
      {"MaxPool", "fit", {corner(1)}, {}, {.attrs = two_by_two(), .error = "does not fit"}},
      {"MaxPool", "rank", {ramp({3, 3, 1})}, {},
       {.attrs = two_by_two(), .error = "must have rank 4"}},
      {"MaxPool", "a window of padding", {x}, {},
       {.attrs = two_by_two(explicit_padding({0, 0, 0, 2, 0, 0, 0, 0})),
        .error = "nothing but padding"}},

      {"MaxPoolGrad", "a winner adds up its windows", {x, y, dy},
       {square_image({0, 3, 0, 3, 0, 4, 0, 0, 0})},
       {.attrs = two_by_two()}},
      {"MaxPoolGrad", "explicit padding", {x, padded_y, dy},
       {square_image({1, 2, 0, 3, 0, 4, 0, 0, 0})},
       {.attrs = padded}},
      {"MaxPoolGrad", "padding does not win even against -infinity",
       {corner(-kInf), corner(-kInf), corner(5)},
       {corner(5)}, {.attrs = padded, .gradient = {Tensor(), Tensor(), corner(1)}}},
      {"MaxPoolGrad", "dy's shape", {x, y, x}, {},
       {.attrs = two_by_two(), .error = "must have the shape"}},

      {"MaxPoolGradGrad", "picks at the winners", {x, y, ramp({1, 3, 3, 1})},
       {square_image({2, 2, 4, 6})},
       {.attrs = two_by_two()}},
      {"MaxPoolGradGrad", "ddx's shape", {x, y, y}, {},
       {.attrs = two_by_two(), .error = "must have the shape"}},
  };
}
const RowTable kMaxPoolTable(max_pool_rows);

Rows average_pool_rows() {
  const Tensor x = ramp({1, 3, 3, 1});
  const Attrs same = two_by_two(same_padding(), 2);
  const Attrs nchw = sliding({{"data_format", std::string("NCHW")}, {"ksize", Ints{1, 1, 1, 2}},
                              {"padding", std::string("SAME")}});
  return {
      {"AvgPool", "overlapping windows", {x}, {square_image({3, 4, 6, 7})},
       {.attrs = two_by_two()}},
      {"AvgPool", "padding is not counted", {x}, {square_image({3, 4.5, 7.5, 9})}, {.attrs = same}},
      {"AvgPool", "channels first", {ramp({1, 2, 1, 2})}, {floats({1, 2, 1, 2}, {1.5, 2, 3.5, 4})},
       {.attrs = nchw}},
      {"AvgPool", "an empty batch", {ramp({0, 3, 3, 1})}, {ramp({0, 2, 2, 1})},
       {.attrs = same, .gradient = {ramp({0, 3, 3, 1})}}},
      {"AvgPool", "a short window", {x}, {},
       {.attrs = sliding({{"ksize", Ints{2, 2}}}), .error = "ksize must have 4 entries"}},
      {"AvgPool", "explicit padding", {x}, {},
       {.attrs = two_by_two({{"padding", std::string("EXPLICIT")}}), .error = "not \"EXPLICIT\""}},

      {"AvgPoolGrad", "shares within each window", {indices({1, 3, 3, 1}), ramp({1, 2, 2, 1})},
       {square_image({0.25, 0.25, 1, 0.25, 0.25, 1, 1.5, 1.5, 4})}, {.attrs = same}},
      {"AvgPoolGrad", "dy's shape", {indices({1, 3, 3, 1}), x}, {},
       {.attrs = same, .error = "must have the shape"}},

      {"avg_pool2d", "given padding is not counted", {x}, {square_image({1, 2.5, 5.5, 7})},
       {.build = [](const Outputs& in) { return avg_pool2d(in[0], {.padding = Pair(1)}); }}},
      {"avg_pool2d", "channels first", {ramp({1, 2, 1, 2})},
       {floats({1, 2, 1, 3}, {1, 1.5, 2, 3, 3.5, 4})},
       {.build = [](const Outputs& in) { return avg_pool2d(in[0],
          {{1, 2}, 1, Pair(0, 1), Layout::kNCHW}); }}},
      {"avg_pool2d", "a window of padding", {x}, {},
       {.build = [](const Outputs& in) { return avg_pool2d(in[0], {.padding = Pair(2)}); },
        .error = "less than the window"}},
  };
}
const RowTable kAveragePoolTable(average_pool_rows);
// clang-format on

// Enough channels for whole vectors and a tail. Every fifth has no NaN.
TEST(Pooling, NaNWinsFromAnyTapOfAnyChannel) {
  constexpr int64_t kChannels = 43;
  Tensor x = ramp({1, 2, 2, kChannels}), y = ramp({1, 1, 1, kChannels});
  Tensor dx = filled(x.shape(), 0);
  for (int64_t channel = 0; channel < kChannels; ++channel) {
    const int64_t winner = std::min<int64_t>(channel % 5, 3) * kChannels + channel;
    if (channel % 5 < 4) x.mutable_values<double>()[winner] = kNan;
    y.mutable_values<double>()[channel] = x.values<double>()[winner];
    dx.mutable_values<double>()[winner] = 1;
  }
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const Output images = placeholder(Graph(), dtype, x.shape()), pooled = max_pool2d(images);
    expect_value(pooled, y.cast(dtype), {{images, x.cast(dtype)}});
    expect_value(gradient(pooled, images), dx.cast(dtype), {{images, x.cast(dtype)}});
  }
}

TEST(Pooling, AWindowMayBeFarLargerThanTheImage) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat64, {1, 2, 2, 1});
  const PoolOptions huge{.window = INT32_MAX, .stride = 1, .padding = Padding::kSame};
  const Output largest = max_pool2d(x, huge), mean = avg_pool2d(x, huge);
  const Feeds feeds{{x, ramp(x.shape())}};
  expect_value(largest, filled(x.shape(), 4), feeds);
  expect_value(mean, filled(x.shape(), 2.5), feeds);
  expect_value(gradient(largest + mean, x), floats(x.shape(), {1, 1, 1, 5}), feeds);
}

TEST(Pooling, TheStrideIsTheWindowUnlessGiven) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat32, {-1, 12, 13, 5});
  EXPECT_EQ(max_pool2d(x).shape(), Shape({-1, 6, 6, 5}));
  EXPECT_EQ(max_pool2d(x, {.window = {3, 4}}).shape(), Shape({-1, 4, 3, 5}));
  EXPECT_EQ(avg_pool2d(x, {.window = 3, .stride = 2, .padding = Padding::kSame}).shape(),
            Shape({-1, 6, 7, 5}));
  EXPECT_EQ(avg_pool2d(x, {.padding = Pair(1)}).shape(), Shape({-1, 7, 7, 5}));
  EXPECT_EQ(gradient(avg_pool2d(x), x).shape(), x.shape());
  expect_invalid([&] { max_pool2d(x, {.window = 0}); }, {"ksize must be from 1"});
}

}  // namespace
}  // namespace ebb::test
