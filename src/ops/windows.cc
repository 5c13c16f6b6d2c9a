#include "ops/windows.h"

#include <algorithm>
#include <array>
#include <limits>

#include "ops/sizes.h"
#include "tensor/fail.h"

namespace ebb::ops {
namespace {

// TensorFlow's bound on strides, dilations, windows and padding.
constexpr int64_t kLargestAmount = std::numeric_limits<int32_t>::max();
// Above the size of any tensor, and low enough that sums of such sizes cannot overflow.
constexpr int64_t kLargestExtent = int64_t{1} << 60;

constexpr std::array kImageAxisNames{"height", "width"};

bool is_channels_first(const Signature& op) {
  const auto& layout = op.attr<std::string>("data_format");
  if (layout != "NHWC" && layout != "NCHW") {
    op.fail(R"(data_format must be "NHWC" or "NCHW", not "{}".)", layout);
  }
  return layout == "NCHW";
}

}  // namespace

Sliding::Sliding(const Signature& op, Extras extras)
    : op_(op),
      channels_first_(is_channels_first(op)),
      same_(op.attr<std::string>("padding") == "SAME"),
      stride_(per_axis("strides")) {
  const auto& padding = op.attr<std::string>("padding");
  const bool may_be_explicit = extras != Extras::kNeither;
  if (may_be_explicit && padding == "EXPLICIT") {
    read_explicit_padding();
  } else if (!same_ && padding != "VALID") {
    op.fail(R"(padding must be {}, not "{}".)",
            may_be_explicit ? R"("SAME", "VALID" or "EXPLICIT")" : R"("SAME" or "VALID")", padding);
  } else if (may_be_explicit && !op.attr<Dims>("explicit_paddings").empty()) {
    op.fail(R"(explicit_paddings is given, so padding must be "EXPLICIT", not "{}".)", padding);
  }
  if (extras == Extras::kDilationsAndExplicitPadding) dilation_ = per_axis("dilations");
}

void Sliding::read_explicit_padding() {
  const auto& amounts = op_.attr<Dims>("explicit_paddings");
  if (amounts.size() != 8) {
    op_.fail("explicit_paddings must have two entries for each of 4 axes, but is {}.",
             listed(amounts));
  }
  const size_t height = channels_first_ ? 2 : 1, channels = channels_first_ ? 1 : 3;
  for (size_t i = 0; i < amounts.size(); ++i) {
    if (amounts[i] < 0 || amounts[i] > kLargestAmount) {
      op_.fail("explicit_paddings must be from 0 to {}, but is {}.", kLargestAmount,
               listed(amounts));
    }
    if (amounts[i] != 0 && (i / 2 == 0 || i / 2 == channels)) {
      op_.fail("explicit_paddings must be 0 for the batch and the channels, but is {}.",
               listed(amounts));
    }
  }
  before_ = {amounts[2 * height], amounts[2 * height + 2]};
  after_ = {amounts[2 * height + 1], amounts[2 * height + 3]};
}

Both Sliding::per_axis(std::string_view name) const {
  const auto& values = op_.attr<Dims>(name);
  if (values.size() != 4) op_.fail("{} must have 4 entries, but is {}.", name, listed(values));
  for (const int64_t value : values) {
    if (value < 1 || value > kLargestAmount) {
      op_.fail("{} must be from 1 to {}, but is {}.", name, kLargestAmount, listed(values));
    }
  }
  const Shape nhwc = to_nhwc(values);
  if (nhwc[0] != 1 || nhwc[3] != 1) {
    op_.fail("{} must be 1 for the batch and the channels, but is {} in the layout {}.", name,
             listed(values), op_.attr<std::string>("data_format"));
  }
  return {nhwc[1], nhwc[2]};
}

Shape Sliding::images(int i) const {
  const Shape& shape = op_.input(i, Allow::kFloats, 4, 4).shape;
  return shape.has_rank() ? to_nhwc(shape) : Shape{-1, -1, -1, -1};
}

Shape Sliding::to_nhwc(const Shape& images) const {
  return channels_first_ ? Shape{images[0], images[2], images[3], images[1]} : images;
}

Shape Sliding::from_nhwc(const Shape& images) const {
  return channels_first_ ? Shape{images[0], images[3], images[1], images[2]} : images;
}

Value Sliding::to_nhwc(Value images) const {
  return channels_first_ ? transpose(images, {0, 2, 3, 1}) : images;
}

Value Sliding::from_nhwc(Value images) const {
  return channels_first_ ? transpose(images, {0, 3, 1, 2}) : images;
}

// From a window's first tap to its last, both included.
int64_t Sliding::span(int axis, int64_t size) const {
  if (size - 1 > kLargestExtent / dilation_[axis]) {
    op_.fail("a window of {} {} with dilation {} is too large.", kImageAxisNames[axis], size,
             dilation_[axis]);
  }
  return (size - 1) * dilation_[axis] + 1;
}

int64_t Sliding::positions(int axis, int64_t image, int64_t size) const {
  const char* name = kImageAxisNames[axis];
  if (size == 0) op_.fail("the window's {} is 0.", name);
  if (image > kLargestExtent) op_.fail("the images' {}, {}, is too large.", name, image);
  if (image < 0) return -1;
  if (same_) return (image + stride_[axis] - 1) / stride_[axis];

  const int64_t padded = before_[axis] + image + after_[axis];
  if (padded == 0) return 0;
  if (size < 0) return -1;
  const int64_t reach = span(axis, size);
  if (reach > padded) {
    op_.fail("the window does not fit: its {} is {}{}, but that of the images is {}{}.", name,
             reach, reach > size ? " once dilated" : "", padded,
             padded > image ? " once padded" : "");
  }
  return (padded - reach) / stride_[axis] + 1;
}

Shape Sliding::result(const Shape& images, const Both& size, int64_t channels) const {
  return {images[0], positions(0, images[1], size[0]), positions(1, images[2], size[1]), channels};
}

void Sliding::expect_like_result(int i, const Shape& result) const {
  if (!images(i).compatible_with(result)) {
    op_.fail("{} must have the shape of the forward operation's result, which is {}.", op_.input(i),
             from_nhwc(result));
  }
}

ir::Window Sliding::window(const Shape& images, const Both& size) const {
  ir::Window window{size, stride_, dilation_, before_};
  for (int axis = 0; same_ && axis < 2; ++axis) {
    const int64_t image = images[axis + 1];
    const int64_t last_start = (positions(axis, image, size[axis]) - 1) * stride_[axis];
    window.padding[axis] = std::max<int64_t>(last_start + span(axis, size[axis]) - image, 0) / 2;
  }
  return window;
}

Shape given_shape(const Signature& op, int i, int least) {
  const InputType& input = op.input(i, Allow::kIndices, 1, 1);
  const int64_t count = size_or_unknown(input.shape, 0);
  if (count >= 0 && count != 4 && count != least) {
    op.fail("{} must hold {}4 sizes.", input, least == 2 ? "2 or " : "");
  }
  return count < 0 ? unknown_sizes(4) : shape_from_input(op, i);
}

AttrDefs sliding_attr_defs(std::initializer_list<AttrDef> more) {
  AttrDefs defs{required<Dims>("strides"),
                required<std::string>("padding"),
                {"data_format", std::string("NHWC")}};
  defs.insert(defs.end(), more);
  return defs;
}

Dims axis_values(Pair pair, Layout layout) {
  return layout == Layout::kNCHW ? Dims{1, 1, pair.height, pair.width}
                                 : Dims{1, pair.height, pair.width, 1};
}

Attrs sliding_attrs(Pair stride, const std::variant<Padding, Pair>& padding, Layout layout) {
  const bool channels_first = layout == Layout::kNCHW;
  Attrs attrs{{"strides", axis_values(stride, layout)},
              {"data_format", std::string(channels_first ? "NCHW" : "NHWC")}};
  if (const auto* pair = std::get_if<Pair>(&padding)) {
    Dims amounts(4, 0);
    amounts.insert(channels_first ? amounts.end() : amounts.begin() + 2,
                   {pair->height, pair->height, pair->width, pair->width});
    attrs["padding"] = std::string("EXPLICIT");
    attrs["explicit_paddings"] = amounts;
  } else {
    attrs["padding"] = std::string(std::get<Padding>(padding) == Padding::kSame ? "SAME" : "VALID");
  }
  return attrs;
}

Attrs sliding_attrs(const Operation& op) {
  Attrs all = op.attrs(), attrs;
  for (const char* name :
       {"strides", "padding", "data_format", "explicit_paddings", "dilations", "ksize"}) {
    attrs.insert(all.extract(name));
  }
  return attrs;
}

}  // namespace ebb::ops
