// The ops in which TensorFlow writes the gradients of activations and of batch normalisation.
#include "graph_def/import/conversion.h"

namespace ebb::graph_def {
namespace {

// Its inputs are the incoming gradient, and the activation's input or output.
template <Output (*kFormula)(const Output& dy, const Output& x)>
Output gradient_first(Conversion& c) {
  return kFormula(c.input(0), c.input(1));
}
template <Output (*kFormula)(const Output& dy, const Output& y)>
Output gradient_last(Conversion& c) {
  return kFormula(c.input(1), c.input(0));
}

Output relu_grad(const Output& dy, const Output& x) { return where(x > 0, dy, 0); }
Output relu6_grad(const Output& dy, const Output& x) {
  return where(logical_and(x > 0, x < 6), dy, 0);
}
Output elu_grad(const Output& dy, const Output& y) { return where(y < 0, dy * (y + 1), dy); }
Output selu_grad(const Output& dy, const Output& y) {
  constexpr double kScale = 1.0507009873554805, kScaledAlpha = 1.7580993408473768;
  return where(y < 0, dy * (y + kScaledAlpha), dy * kScale);
}
Output softplus_grad(const Output& dy, const Output& x) {
  return dy * x.graph().add("Sigmoid", {x}).output(0);
}
Output softsign_grad(const Output& dy, const Output& x) { return dy / square(1 + abs(x)); }
Output sqrt_grad(const Output& dy, const Output& y) { return 0.5 * dy / y; }
Output rsqrt_grad(const Output& dy, const Output& y) { return -0.5 * dy * y * square(y); }
Output reciprocal_grad(const Output& dy, const Output& y) { return -dy * square(y); }

Output convert_leaky_relu_grad(Conversion& c) {
  return where(c.input(1) > 0, c.input(0), c.input(0) * c.attr<double>("alpha"));
}

Outputs convert_early_batch_norm(Conversion& c) {
  Outputs outputs = c.add_as("FusedBatchNormV3", c.inputs()).outputs();
  outputs.pop_back();
  return outputs;
}

// Inputs 3 and 4 are the mean and the variance that the forward op used.
Outputs convert_batch_norm_grad(Conversion& c) {
  const auto format = c.attr<std::string>("data_format");
  if (format.size() != 4 && format.size() != 5) fail("\"{}\" is not a data_format.", format);
  const int64_t rank = std::ssize(format), channels = format.starts_with("NC") ? 1 : rank - 1;
  Dims others, sizes(rank, 1);
  sizes[channels] = -1;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (axis != channels) others.push_back(axis);
  }
  const auto spread = [&](const Output& vector) { return reshape(vector, sizes); };

  const Output dy = c.input(0), centered = c.input(1) - spread(c.input(3));
  const Output scale = rsqrt(c.input(4) + c.attr<double>("epsilon"));
  const Output dbias = reduce_sum(dy, others), dgain = reduce_sum(dy * centered, others) * scale;
  Output through = dy;
  if (c.attr<bool>("is_training")) {
    const Output count = cast(size(dy, DType::kInt64) / size(dbias, DType::kInt64), dy.dtype());
    through = dy - spread(dbias / count) - centered * spread(dgain * scale / count);
  }
  const Output nothing = zeros(c.graph(), {0}, dgain.dtype());
  return {through * spread(c.input(2) * scale), dgain, dbias, nothing, nothing};
}

}  // namespace

Converters converters::derivatives() {
  return {
      {"ReluGrad", gradient_first<relu_grad>},
      {"Relu6Grad", gradient_first<relu6_grad>},
      {"LeakyReluGrad", convert_leaky_relu_grad},
      {"EluGrad", gradient_first<elu_grad>},
      {"SeluGrad", gradient_first<selu_grad>},
      {"SoftplusGrad", gradient_first<softplus_grad>},
      {"SoftsignGrad", gradient_first<softsign_grad>},
      {"SqrtGrad", gradient_last<sqrt_grad>},
      {"RsqrtGrad", gradient_last<rsqrt_grad>},
      {"ReciprocalGrad", gradient_last<reciprocal_grad>},
      {"InvGrad", gradient_last<reciprocal_grad>},
      {"FusedBatchNorm", convert_early_batch_norm},
      {"FusedBatchNormV2", convert_early_batch_norm},
      {"FusedBatchNormGrad", convert_batch_norm_grad},
      {"FusedBatchNormGradV2", convert_batch_norm_grad},
      {"FusedBatchNormGradV3", convert_batch_norm_grad},
  };
}

}  // namespace ebb::graph_def
