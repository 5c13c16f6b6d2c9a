// Convolution, grouped and depthwise, and its gradients by the images and by the filter.
//
// The three are the partial derivatives of one trilinear form, sum(conv(x, filter) * dy), so the
// gradient of each is the other two.
#include <algorithm>

#include "ops/op.h"
#include "ops/windows.h"

namespace ebb {
namespace {

using ConvMode = ir::Conv::Mode;

enum class ConvKind {
  kGrouped,    // The filter is [height, width, in / groups, out].
  kDepthwise,  // The filter is [height, width, in, multiplier].
};

// ---- Inference and lowering ---------------------------------------------------------------------

// The shapes of the forward convolution behind any of the ops, in NHWC.
class Convolution {
 public:
  Convolution(const Signature& op, ConvKind kind, ConvMode mode)
      : op_(op),
        kind_(kind),
        mode_(mode),
        sliding_(op, ops::Sliding::Extras::kDilationsAndExplicitPadding),
        filter_(read_filter()),
        x_(read_images()) {
    const int64_t channels = kind == ConvKind::kGrouped ? grouped_channels() : depthwise_channels();
    y_ = sliding_.result(x_, {filter_[0], filter_[1]}, channels);
    if (mode == ConvMode::kForward) {
      op.expect_same_dtype(0, 1);
      return;
    }
    op.expect_same_dtype(mode == ConvMode::kInput ? 1 : 0, 2);
    sliding_.expect_like_result(2, y_);
    y_ = *merge_shapes(y_, sliding_.images(2));
    x_ = x_.with_size(0, y_[0]);
    if (kind == ConvKind::kGrouped) filter_ = filter_.with_size(3, y_[3]);
  }

  Type type() const {
    if (mode_ == ConvMode::kFilter) return {op_.input(0).dtype, filter_};
    return {op_.input(1).dtype, sliding_.from_nhwc(mode_ == ConvMode::kInput ? x_ : y_)};
  }

  Value lower(const Lowering& op) const {
    // A depthwise convolution is a grouped one with a group for each channel.
    const Dims taps{filter_[0], filter_[1], kind_ == ConvKind::kGrouped ? filter_[2] : 1, y_[3]};
    const ir::Conv primitive{mode_, sliding_.window(x_, {filter_[0], filter_[1]}),
                             x_[3] == 0 ? 1 : x_[3] / taps[2]};
    const auto images = [&](int i) { return sliding_.to_nhwc(op.input(i)); };
    if (mode_ == ConvMode::kFilter) {
      return reshape(conv(primitive, images(0), images(2), taps), op.dims());
    }
    const bool forward = mode_ == ConvMode::kForward;
    const Value source = images(forward ? 0 : 2), filter = reshape(op.input(1), taps);
    return sliding_.from_nhwc(conv(primitive, source, filter, (forward ? y_ : x_).to_vector()));
  }

 private:
  Shape read_filter() const {
    if (mode_ == ConvMode::kFilter) return ops::given_shape(op_, 1);
    const Shape& filter = op_.input(1, Allow::kFloats, 4, 4).shape;
    return filter.has_rank() ? filter : Shape{-1, -1, -1, -1};
  }

  Shape read_images() const {
    if (mode_ != ConvMode::kInput) return sliding_.images(0);
    const Shape given = ops::given_shape(op_, 0, kind_ == ConvKind::kGrouped ? 2 : 4);
    return given.rank() == 2 ? Shape{-1, given[0], given[1], filter_[2]} : sliding_.to_nhwc(given);
  }

  [[noreturn]] void fail_channels() const {
    const bool nhwc = op_.attr<std::string>("data_format") == "NHWC";
    op_.fail(
        "images of the shape {} have {} channel{} ({}), but a filter of the shape {} reads {}.",
        sliding_.from_nhwc(x_), x_[3], x_[3] == 1 ? "" : "s", nhwc ? "NHWC" : "NCHW", filter_,
        filter_[2]);
  }

  int64_t grouped_channels() const {
    const int64_t in = x_[3], per_group = filter_[2], out = filter_[3];
    if (in < 0 || per_group < 0 || in == per_group) return out;
    if (in == 0 || per_group == 0 || in % per_group != 0) fail_channels();
    if (const int64_t groups = in / per_group; out >= 0 && out % groups != 0) {
      op_.fail(
          "a filter of the shape {} reads {} of the {} channels, which makes {} groups, but its {} "
          "outputs cannot be shared equally among them.",
          filter_, per_group, in, groups, out);
    }
    return out;
  }

  int64_t depthwise_channels() const {
    if (x_[3] != filter_[2] && x_[3] >= 0 && filter_[2] >= 0) fail_channels();
    return Shape{std::max(x_[3], filter_[2]), filter_[3]}.elements();
  }

  const Signature& op_;
  ConvKind kind_;
  ConvMode mode_;
  ops::Sliding sliding_;
  Shape filter_, x_, y_;
};

// ---- Gradients ----------------------------------------------------------------------------------

const OpDef& conv_def(ConvKind kind, ConvMode mode);

Gradients conv_gradient(ConvKind kind, ConvMode mode, const Operation& op, const Output& incoming) {
  // The incoming gradient takes the place of whichever of the three the op computes.
  const Output x = mode == ConvMode::kInput ? incoming : op.input(0);
  const Output filter = mode == ConvMode::kFilter ? incoming : op.input(1);
  const Output dy = mode == ConvMode::kForward ? incoming : op.input(2);

  const Attrs attrs = ops::sliding_attrs(op);
  Gradients gradients(op.inputs().size());
  if (mode != ConvMode::kInput) {
    gradients[0] =
        emit(conv_def(kind, ConvMode::kInput), {as_indices(shape(x)), filter, dy}, attrs);
  }
  if (mode != ConvMode::kFilter) {
    gradients[1] =
        emit(conv_def(kind, ConvMode::kFilter), {x, as_indices(shape(filter)), dy}, attrs);
  }
  if (mode != ConvMode::kForward) {
    gradients[2] = emit(conv_def(kind, ConvMode::kForward), {x, filter}, attrs);
  }
  return gradients;
}

// ---- The ops ------------------------------------------------------------------------------------

AttrDefs conv_attr_defs(ConvKind kind) {
  AttrDefs defs =
      ops::sliding_attr_defs({{"explicit_paddings", Dims()}, {"dilations", Dims{1, 1, 1, 1}}});
  // A hint that TensorFlow writes. It does not change the result.
  if (kind == ConvKind::kGrouped) defs.push_back({"use_cudnn_on_gpu", true});
  return defs;
}

template <ConvKind Kind, ConvMode Mode>
constexpr OpDef conv_op(std::string_view type) {
  return {
      .type = type,
      .inputs = Mode == ConvMode::kForward ? 2 : 3,
      .attrs = [] { return conv_attr_defs(Kind); },
      .infer = [](const Signature& op) { return Convolution(op, Kind, Mode).type(); },
      .lower = [](Lowering& op) { return Convolution(op.signature(), Kind, Mode).lower(op); },
      .gradient = [](const Operation& op,
                     const Output& dy) { return conv_gradient(Kind, Mode, op, dy); },
  };
}

// (x, filter), (shape of x, filter, dy) and (x, shape of filter, dy).
constexpr OpDef kConv = conv_op<ConvKind::kGrouped, ConvMode::kForward>("Conv2D");
constexpr OpDef kConvInput = conv_op<ConvKind::kGrouped, ConvMode::kInput>("Conv2DBackpropInput");
constexpr OpDef kConvFilter =
    conv_op<ConvKind::kGrouped, ConvMode::kFilter>("Conv2DBackpropFilter");
constexpr OpDef kDepthwise =
    conv_op<ConvKind::kDepthwise, ConvMode::kForward>("DepthwiseConv2dNative");
constexpr OpDef kDepthwiseInput =
    conv_op<ConvKind::kDepthwise, ConvMode::kInput>("DepthwiseConv2dNativeBackpropInput");
constexpr OpDef kDepthwiseFilter =
    conv_op<ConvKind::kDepthwise, ConvMode::kFilter>("DepthwiseConv2dNativeBackpropFilter");

const OpDef& conv_def(ConvKind kind, ConvMode mode) {
  const bool grouped = kind == ConvKind::kGrouped;
  if (mode == ConvMode::kInput) return grouped ? kConvInput : kDepthwiseInput;
  if (mode == ConvMode::kFilter) return grouped ? kConvFilter : kDepthwiseFilter;
  return grouped ? kConv : kDepthwise;
}

Attrs conv_attrs(const ConvOptions& options) {
  Attrs attrs = ops::sliding_attrs(options.stride, options.padding, options.layout);
  attrs["dilations"] = ops::axis_values(options.dilation, options.layout);
  return attrs;
}

}  // namespace

OpDefs ops::convolution() {
  return {&kConv, &kConvInput, &kConvFilter, &kDepthwise, &kDepthwiseInput, &kDepthwiseFilter};
}

Output conv2d(const Output& x, const Output& filter, const ConvOptions& options) {
  return emit(kConv, {x, filter}, conv_attrs(options));
}

Output conv2d_transpose(const Output& x, const Output& filter, const Input& output_shape,
                        const ConvOptions& options) {
  return emit(kConvInput, {as_indices(output_shape), filter, x}, conv_attrs(options));
}

Output conv2d_filter_gradient(const Output& x, const Output& dy, const Input& filter_shape,
                              const ConvOptions& options) {
  return emit(kConvFilter, {x, as_indices(filter_shape), dy}, conv_attrs(options));
}

Output depthwise_conv2d(const Output& x, const Output& filter, const ConvOptions& options) {
  return emit(kDepthwise, {x, filter}, conv_attrs(options));
}

}  // namespace ebb
