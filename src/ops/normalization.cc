// Biases and normalisation.
#include <cmath>

#include "ebb/ops/nn.h"
#include "ops/axes.h"
#include "ops/op.h"
#include "ops/shortcuts.h"
#include "ops/sizes.h"

namespace ebb {
namespace {

// ---- Channels -----------------------------------------------------------------------------------

std::string data_format_of(Layout layout) { return layout == Layout::kNCHW ? "NCHW" : "NHWC"; }

// 1 or -1. `op` is a Signature, a Lowering or an Operation.
int channel_axis(const auto& op) {
  return op.template attr<std::string>("data_format").starts_with("NC") ? 1 : -1;
}

Dims axes_beside(int axis, int rank) {
  Dims axes;
  for (int other = 0; other < rank; ++other) {
    if (other != (axis + rank) % rank) axes.push_back(other);
  }
  return axes;
}

// The sizes in which a vector of `channels` broadcasts along `axis` of a tensor of `rank`.
Dims along_channels(int64_t channels, int axis, int rank) {
  Dims dims(axis < 0 ? 1 : rank - axis, 1);
  dims[0] = channels;
  return dims;
}

Value spread_over_channels(const Lowering& op, Value vector) {
  return reshape(vector, along_channels(vector.size(), channel_axis(op), op.input(0).rank()));
}

Value sum_by_channel(const Lowering& op, Value x) {
  return reduce(ir::Reduction::kSum, x, axes_beside(channel_axis(op), x.rank()));
}

// Requires input `i` to have one value for each of `channels` (-1 if unknown). Gives their number.
int64_t match_channels(const Signature& op, int i, int64_t channels) {
  op.expect_same_dtype(0, i);
  const int64_t length = size_or_unknown(op.input(i, Allow::kAnything, 1, 1).shape, 0);
  if (channels >= 0 && length >= 0 && length != channels) {
    op.fail("{} must have one value for each of the {} channels of {}.", op.input(i), channels,
            op.input(0));
  }
  return std::max(channels, length);
}

// ---- BiasAdd ------------------------------------------------------------------------------------

AttrDefs bias_attrs() { return {{"data_format", data_format_of(Layout::kNHWC)}}; }

int64_t biased_channels(const Signature& op) {
  const auto& format = op.attr<std::string>("data_format");
  if (format != "NHWC" && format != "NCHW") {
    op.fail(R"(data_format must be "NHWC" or "NCHW", not "{}".)", format);
  }
  return size_or_unknown(op.input(0, Allow::kNumbers, 2, Shape::kMaxRank).shape, channel_axis(op));
}

Gradients bias_add_gradient(const Operation& op, const Output& dy);

constexpr OpDef kBiasAdd{
    .type = "BiasAdd",
    .inputs = 2,
    .attrs = bias_attrs,
    .infer =
        [](const Signature& op) {
          const int64_t channels = match_channels(op, 1, biased_channels(op));
          Type y = op.input(0);
          if (y.shape.has_rank()) y.shape = y.shape.with_size(channel_axis(op), channels);
          return y;
        },
    .lower = [](Lowering& op) { return op.input(0) + spread_over_channels(op, op.input(1)); },
    .gradient = bias_add_gradient,
};

// The sum over everything but the channels.
constexpr OpDef kBiasAddGrad{
    .type = "BiasAddGrad",
    .attrs = bias_attrs,
    .infer =
        [](const Signature& op) {
          return Type{op.input(0).dtype, {biased_channels(op)}};
        },
    .lower = [](Lowering& op) { return sum_by_channel(op, op.input(0)); },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {emit(kBiasAdd, {zeros_like(op.input(0)), dy},
                   {{"data_format", op.attrs()["data_format"]}})};
    },
};

Gradients bias_add_gradient(const Operation& op, const Output& dy) {
  return {dy, emit(kBiasAddGrad, {dy}, {{"data_format", op.attrs()["data_format"]}})};
}

// ---- FusedBatchNormV3 ---------------------------------------------------------------------------

// Inputs: x, gain, bias, mean, variance. The last two are used in inference, or, in training, mixed
// with the batch's as running averages if "exponential_avg_factor" is not 1.
// Outputs: y; the running mean and unbiased variance; the mean and variance that y used; a scalar
// 0.

bool reads_given_moments(const auto& op) {
  return !op.template attr<bool>("is_training") ||
         op.template attr<double>("exponential_avg_factor") != 1;
}

Types infer_batch_norm(const Signature& op) {
  const auto& format = op.attr<std::string>("data_format");
  if (format != "NHWC" && format != "NCHW" && format != "NDHWC" && format != "NCDHW") {
    op.fail(R"(data_format must be "NHWC", "NCHW", "NDHWC" or "NCDHW", not "{}".)", format);
  }
  if (const double epsilon = op.attr<double>("epsilon"); !std::isfinite(epsilon) || epsilon < 0) {
    op.fail("epsilon must be finite and not negative, but is {}.", epsilon);
  }
  const int rank = static_cast<int>(format.size());
  const InputType& x = op.input(0, Allow::kFloats, rank, rank);
  int64_t channels = size_or_unknown(x.shape, channel_axis(op));
  for (int i = 1; i < (reads_given_moments(op) ? 5 : 3); ++i) {
    channels = match_channels(op, i, channels);
  }
  const Shape shape = x.shape.has_rank() ? x.shape : Shape(Dims(rank, -1));
  const Type y{x.dtype, shape.with_size(channel_axis(op), channels)}, moment{x.dtype, {channels}};
  return std::vector{y, moment, moment, moment, moment, Type{x.dtype, {}}};
}

Values lower_batch_norm(Lowering& op) {
  const Value x = op.input(0), gain = op.input(1), bias = op.input(2);
  const bool training = op.attr<bool>("is_training");
  const int64_t per_channel = x.size() / std::max<int64_t>(gain.size(), 1);
  const auto count = static_cast<double>(per_channel);

  const Value mean = training ? sum_by_channel(op, x) / count : op.input(3);
  const Value centered = x - spread_over_channels(op, mean);
  const Value variance = training ? sum_by_channel(op, centered * centered) / count : op.input(4);
  const Value slope = gain / sqrt(variance + op.attr<double>("epsilon"));
  const Value y = centered * spread_over_channels(op, slope) + spread_over_channels(op, bias);

  const Value nothing = op.builder().full(x.dtype(), {}, 0);
  if (!training) return std::vector{y, mean, variance, mean, variance, nothing};
  const double share = op.attr<double>("exponential_avg_factor");
  const auto running = [&](Value now, Value before) {
    return share == 1 ? now : now * share + before * (1 - share);
  };
  const Value unbiased = variance * (count / std::max(count - 1, 1.0));
  return std::vector{
      y, running(mean, op.input(3)), running(unbiased, op.input(4)), mean, variance, nothing};
}

// It is written with the outputs that hold the moments, so gradients flow through those too.
Gradients batch_norm_gradient(const Operation& op, const Gradients& dys) {
  const auto incoming = [&](int i) { return ops::given_or_zeros(op, dys, i); };
  const Output x = op.input(0), gain = op.input(1), mean = op.output(3), dy = incoming(0);
  const int axis = channel_axis(op), rank = op.output(0).shape().rank();
  const Dims others = axes_beside(axis, rank);
  const auto spread = [&](const Output& vector) {
    return axis < 0 ? vector : reshape(vector, along_channels(-1, axis, rank));
  };

  const Output centered = x - spread(mean), dbias = reduce_sum(dy, others);
  const Output scale = rsqrt(op.output(4) + op.attr<double>("epsilon")), slope = gain * scale;
  // The variance of an empty batch is NaN, but nothing depends on its gain.
  const Output dgain = mul_no_nan(scale, reduce_sum(dy * centered, others));
  const Output dx = dy * spread(slope);
  const Output dmean = incoming(3) - dbias * slope;
  const Output dvariance = incoming(4) - dgain * slope * scale / 2;
  const Output drunning_mean = incoming(1), drunning_variance = incoming(2);
  if (!op.attr<bool>("is_training")) {
    return {dx, dgain, dbias, dmean + drunning_mean, dvariance + drunning_variance};
  }

  const double share = op.attr<double>("exponential_avg_factor");
  const Output count = ops::group_size(x, mean, x.dtype());
  const Output by_mean = (dmean + share * drunning_mean) / count;
  const Output by_variance = dvariance / count + share * drunning_variance / maximum(count - 1, 1);
  Gradients result{dx + spread(by_mean) + centered * spread(2 * by_variance), dgain, dbias};
  if (reads_given_moments(op)) {
    result.insert(result.end(), {(1 - share) * drunning_mean, (1 - share) * drunning_variance});
  }
  return result;
}

constexpr OpDef kBatchNorm{
    .type = "FusedBatchNormV3",
    .inputs = 5,
    .attrs =
        [] {
          return AttrDefs{{"epsilon", 1e-4},
                          {"exponential_avg_factor", 1.0},
                          {"data_format", data_format_of(Layout::kNHWC)},
                          {"is_training", true}};
        },
    .infer = infer_batch_norm,
    .lower = lower_batch_norm,
    .gradient = batch_norm_gradient,
};

// ---- Layer normalisation ------------------------------------------------------------------------

Output row_means(const Output& x) { return reduce_mean(x, -1, {.keep_dims = true}); }

// Each row with a mean of 0 and a variance of 1.
Output standardized(const Output& x, double epsilon) {
  const Output centered = x - row_means(x);
  const Output scale = rsqrt(row_means(square(centered)) + epsilon);
  return with_shortcut(ops::kStandardizeShortcut, {.y = centered * scale, .x = x, .inner = scale});
}

// It takes half the steps of the chain rule's, and needs only the result and the scale.
Output standardized_gradient(const ops::Evaluation& f, const Output& dy) {
  const Output along_y = -row_means(dy * f.y);
  return (dy - row_means(dy) + f.y * along_y) * f.inner;
}

}  // namespace

const ops::Shortcut ops::kStandardizeShortcut{"standardize", standardized_gradient};

OpDefs ops::normalization() { return {&kBiasAdd, &kBiasAddGrad, &kBatchNorm}; }

Output bias_add(const Output& x, const Output& bias, Layout layout) {
  return emit(kBiasAdd, {x, bias}, {{"data_format", data_format_of(layout)}});
}

BatchNormResult batch_norm(const Output& x, const Output& gain, const Output& bias,
                           const BatchNormOptions& options) {
  const Transaction transaction(x);
  const auto no_moments = [&] {
    const Output empty = constant(x.graph(), Tensor::zeros(x.dtype(), {0}));
    return Moments{empty, empty};
  };
  const Moments given = options.moments ? *options.moments : no_moments();
  const Operation op = add_op(x.graph(), kBatchNorm, {x, gain, bias, given.mean, given.variance},
                              {{"epsilon", options.epsilon},
                               {"data_format", data_format_of(options.layout)},
                               {"is_training", !options.moments}});
  return {op.output(0), {op.output(1), op.output(2)}};
}

Output layer_norm(const Output& x, const Output& gain, const Output& bias, double epsilon) {
  if (!is_floating(x.dtype()) || x.shape() == Shape{}) {
    fail("layer_norm: {} must be float32 or float64, of rank 1 or more.", x);
  }
  if (!std::isfinite(epsilon) || epsilon < 0) {
    fail("layer_norm: epsilon must be finite and not negative, but is {}.", epsilon);
  }
  const Transaction transaction(x);
  const Scope scope = x.graph().name_scope("layer_norm");
  const Output y = standardized(x, epsilon) * gain + bias;
  if (!y.shape().compatible_with(x.shape())) {
    fail("layer_norm: the gain {} and the bias {} must broadcast to the shape of {}.", gain, bias,
         x);
  }
  return y;
}

}  // namespace ebb
