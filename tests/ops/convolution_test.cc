#include <gtest/gtest.h>

#include "ebb/ops/array.h"
#include "ebb/ops/nn.h"
#include "ops/rows.h"
#include "ops/sliding_attrs.h"

namespace ebb::test {
namespace {

// clang-format off
Rows conv_rows() {
  const Tensor x = ramp({1, 3, 3, 1}), filter = ramp({2, 2, 1, 1});
  const auto wrong = [&](const char* why, const Attrs& attrs, const char* error) {
    return Row("Conv2D", why, {x, filter}, {}, {.attrs = sliding(attrs), .error = error});
  };
  return {
      {"Conv2D", "valid", {x, filter}, {floats({1, 2, 2, 1}, {37, 47, 67, 77})},
       {.attrs = sliding()}},
      {"Conv2D", "odd padding goes at the end", {x, filter},
       {floats({1, 3, 3, 1}, {37, 47, 21, 67, 77, 33, 23, 26, 9})},
       {.attrs = sliding(same_padding())}},
      {"Conv2D", "strided", {x, filter}, {floats({1, 2, 2, 1}, {37, 21, 23, 9})},
       {.attrs = sliding(same_padding(), 2)}},
      {"Conv2D", "explicit padding", {x, filter}, {floats({1, 2, 2, 1}, {4, 18, 36, 77})},
       {.attrs = sliding(explicit_padding({0, 0, 1, 0, 1, 0, 0, 0}), 2)}},
      {"Conv2D", "dilated", {x, filter}, {floats({1, 1, 1, 1}, {64})},
       {.attrs = sliding({{"dilations", Ints{1, 2, 2, 1}}})}},
      {"Conv2D", "channels first", {ramp({1, 2, 1, 2}), ramp({1, 1, 2, 2})},
       {floats({1, 2, 1, 2}, {10, 14, 14, 20})}, {.attrs = sliding(channels_first())}},
      {"Conv2D", "two groups", {ramp({1, 1, 1, 4}), ramp({1, 1, 2, 2})},
       {floats({1, 1, 1, 2}, {7, 22})},
       {.attrs = sliding()}},
      {"Conv2D", "an empty batch gives whole gradients", {ramp({0, 3, 3, 1}), filter},
       {ramp({0, 2, 2, 1})},
       {.attrs = sliding(), .gradient = {ramp({0, 3, 3, 1}), filled({2, 2, 1, 1}, 0)}}},
      {"Conv2D", "no channels", {ramp({1, 1, 1, 0}), ramp({1, 1, 0, 2})}, {filled({1, 1, 1, 2}, 0)},
       {.attrs = sliding(), .gradient = {ramp({1, 1, 1, 0}), ramp({1, 1, 0, 2})}}},
      {"Conv2D", "no rows", {ramp({1, 0, 3, 1}), filter}, {ramp({1, 0, 3, 1})},
       {.attrs = sliding(same_padding()), .gradient = {Tensor(), filled({2, 2, 1, 1}, 0)}}},

      {"Conv2D", "channels", {ramp({1, 1, 1, 3}), ramp({1, 1, 2, 1})}, {},
       {.attrs = sliding(), .error = "have 3 channels"}},
      {"Conv2D", "outputs for each group", {ramp({1, 1, 1, 4}), ramp({1, 1, 2, 3})}, {},
       {.attrs = sliding(), .error = "makes 2 groups"}},
      {"Conv2D", "no taps", {x, ramp({0, 1, 1, 1})}, {},
       {.attrs = sliding(), .error = "height is 0"}},
      {"Conv2D", "rank", {ramp({3, 3}), filter}, {},
       {.attrs = sliding(), .error = "must have rank 4"}},
      wrong("fit", {{"dilations", Ints{1, 1, 3, 1}}}, "its width is 4 once dilated"),
      wrong("zero stride", {{"strides", Ints{1, 0, 1, 1}}}, "strides must be from 1"),
      wrong("absurd dilation", {{"dilations", Ints{1, INT64_MAX, 1, 1}}},
       "dilations must be from 1"),
      wrong("two strides", {{"strides", Ints{1, 1}}}, "must have 4 entries"),
      wrong("stride of the batch", {{"strides", Ints{2, 1, 1, 1}}}, "must be 1 for the batch"),
      wrong("padding", {{"padding", std::string("FULL")}}, "not \"FULL\""),
      wrong("layout", {{"data_format", std::string("HWCN")}}, "not \"HWCN\""),
      wrong("unused amounts", {{"explicit_paddings", Ints(8, 0)}}, "padding must be \"EXPLICIT\""),
      wrong("too few amounts", explicit_padding({1, 1}), "two entries for each"),
      wrong("negative amount", explicit_padding({0, 0, -1, 0, 0, 0, 0, 0}), "must be from 0"),
      wrong("padded channels", explicit_padding({0, 0, 0, 0, 0, 0, 1, 0}),
       "must be 0 for the batch"),
  };
}
const RowTable kConvTable(conv_rows);

Rows conv_backprop_rows() {
  const char *input = "Conv2DBackpropInput", *taps = "Conv2DBackpropFilter";
  const Tensor x = ramp({1, 3, 3, 1}), filter = ramp({2, 2, 1, 1}), dy = filled({1, 2, 2, 1}, 1);
  const Tensor dx = floats({1, 3, 3, 1}, {1, 3, 2, 4, 10, 6, 3, 7, 4});
  return {
      {input, "overlaps add up", {indices({1, 3, 3, 1}), filter, dy}, {dx}, {.attrs = sliding()}},
      {input, "only a height and a width", {indices({3, 3}), filter, dy}, {dx},
       {.attrs = sliding()}},
      {input, "a margin gets zeros", {indices({1, 3, 3, 1}), filter, filled({1, 1, 1, 1}, 2)},
       {floats({1, 3, 3, 1}, {2, 4, 0, 6, 8, 0, 0, 0, 0})}, {.attrs = sliding({}, 2)}},
      {input, "channels first", {indices({1, 2, 1, 2}), ramp({1, 1, 2, 2}), ramp({1, 2, 1, 2})},
       {floats({1, 2, 1, 2}, {7, 10, 15, 22})}, {.attrs = sliding(channels_first())}},
      {input, "another size", {indices({1, 5, 5, 1}), filter, dy}, {},
       {.attrs = sliding(), .error = "result, which is [1,4,4,"}},
      {input, "three sizes", {indices({3, 3, 1}), filter, dy}, {},
       {.attrs = sliding(), .error = "2 or 4 sizes"}},
      {input, "a negative size", {indices({-1, 3, 3, 1}), filter, dy}, {},
       {.attrs = sliding(), .error = "negative size -1"}},

      {taps, "sums over positions", {x, indices({2, 2, 1, 1}), dy},
       {floats({2, 2, 1, 1}, {12, 16, 24, 28})},
       {.attrs = sliding()}},
      {taps, "two groups", {ramp({1, 1, 1, 4}), indices({1, 1, 2, 2}), ramp({1, 1, 1, 2})},
       {floats({1, 1, 2, 2}, {1, 6, 2, 8})}, {.attrs = sliding()}},
      {taps, "another batch", {x, indices({2, 2, 1, 1}), ramp({2, 2, 2, 1})}, {},
       {.attrs = sliding(), .error = "must have the shape"}},
  };
}
const RowTable kConvBackpropTable(conv_backprop_rows);

Rows depthwise_rows() {
  const Tensor x = ramp({1, 1, 2, 2}), filter = ramp({1, 2, 2, 2}), dy = filled({1, 1, 1, 4}, 1);
  return {
      {"DepthwiseConv2dNative", "two outputs for each channel", {x, filter},
       {floats({1, 1, 1, 4}, {16, 20, 34, 40})}, {.attrs = sliding()}},
      {"DepthwiseConv2dNative", "channels first", {ramp({1, 2, 1, 2}), ramp({1, 1, 2, 1})},
       {floats({1, 2, 1, 2}, {1, 2, 6, 8})}, {.attrs = sliding(channels_first())}},
      {"DepthwiseConv2dNative", "an empty batch gives whole gradients",
       {ramp({0, 1, 2, 2}), filter},
       {ramp({0, 1, 1, 4})}, {.attrs = sliding(), .gradient = {Tensor(), filled({1, 2, 2, 2}, 0)}}},
      {"DepthwiseConv2dNative", "channels", {x, ramp({1, 1, 1, 1})}, {},
       {.attrs = sliding(), .error = "have 2 channels"}},
      {"DepthwiseConv2dNativeBackpropInput", "sums over the multiplier",
       {indices({1, 1, 2, 2}), filter, dy},
       {floats({1, 1, 2, 2}, {3, 7, 11, 15})}, {.attrs = sliding()}},
      {"DepthwiseConv2dNativeBackpropFilter", "keeps channels apart",
       {x, indices({1, 2, 2, 2}), dy},
       {floats({1, 2, 2, 2}, {1, 1, 2, 2, 3, 3, 4, 4})}, {.attrs = sliding()}},
  };
}
const RowTable kDepthwiseTable(depthwise_rows);
// clang-format on

TEST(Convolution, OptionsKeepHeightAndWidthApartInBothLayouts) {
  const Graph g;
  const auto x = [&](const Shape& shape) { return placeholder(g, DType::kFloat32, shape); };
  ConvOptions options{.stride = {2, 3}, .padding = Pair(1, 4), .dilation = {1, 2}};
  const Output filter = x({3, 5, 6, 7});
  EXPECT_EQ(conv2d(x({-1, 9, 20, 6}), filter, options).shape(), Shape({-1, 5, 7, 7}));
  options.layout = Layout::kNCHW;
  const Output images = x({8, 6, 9, 20}), y = conv2d(images, filter, options);
  EXPECT_EQ(y.shape(), Shape({8, 7, 5, 7}));
  EXPECT_EQ(depthwise_conv2d(images, filter, options).shape(), Shape({8, 42, 5, 7}));
  EXPECT_EQ(conv2d_transpose(y, filter, {8, 6, 9, 20}, options).shape(), images.shape());
  EXPECT_EQ(conv2d_filter_gradient(images, y, {3, 5, 6, 7}, options).shape(), filter.shape());
}

TEST(Convolution, InfersWhatIsKnown) {
  const Graph g;
  const auto x = [&](const Shape& shape) { return placeholder(g, DType::kFloat32, shape); };
  const Output any = x(Shape::unknown()), filter = x({3, 3, 2, 4}), dy = x({-1, 4, 4, 4});
  const ConvOptions halving{.stride = 2, .padding = Padding::kSame};
  EXPECT_EQ(conv2d(any, filter).shape(), Shape({-1, -1, -1, 4}));
  EXPECT_EQ(conv2d(x({1, 7, -1, 2}), any, halving).shape(), Shape({1, 4, -1, -1}));
  EXPECT_EQ(conv2d_transpose(dy, filter, {shape(dy)[0], 8, 8, 2}, halving).shape(),
            Shape({-1, 8, 8, 2}));
}

TEST(Convolution, AbsurdSizesDoNotOverflow) {
  const Graph g;
  const auto x = [&](const Shape& shape) { return placeholder(g, DType::kFloat32, shape); };
  const Output images = x({-1, INT64_MAX, 1, 1}), filter = x({INT64_MAX, -1, 1, 1});
  expect_invalid([&] { conv2d(images, x({1, 1, 1, 1}), {.padding = Pair(1)}); }, {"too large"});
  expect_invalid([&] { conv2d(x({1, 4, 4, 1}), filter, {.dilation = 2}); }, {"too large"});
}

}  // namespace
}  // namespace ebb::test
