// The layers that normalise, and dropout by a flag.
//
// A fed flag selects between values, where a cond() would cut the plan into stages and stop fusion.
#include "ebb/layers.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "graph/emit.h"
#include "graph/node.h"
#include "train/arguments.h"
#include "train/layer_parts.h"

namespace ebb {
namespace {

struct TrainingFlag {
  Output value;               // A bool scalar, unless it is fixed.
  std::optional<bool> fixed;  // If it was given as a literal.
};

TrainingFlag training_flag(std::string_view who, const Graph& graph, const Input& training) {
  if (const std::optional<Tensor> literal = train::literal_tensor(training)) {
    if (literal->dtype() == DType::kBool && literal->shape() == Shape()) {
      return {{}, literal->item<bool>()};
    }
    train::reject(who, fmt::format("training must be one bool, not {}.", *literal));
  }
  const Output flag = constant(graph, training);
  if (flag.dtype() != DType::kBool || !flag.shape().compatible_with({})) {
    train::reject(who, fmt::format("training must be a bool scalar, not {}.", flag));
  }
  return {flag.shape().has_rank() ? flag : reshape(flag, Shape()), std::nullopt};
}

// It builds on the run's earlier updates, since a layer may be called several times.
Operation move_average(const Variable& moving, const Output& target, double decay,
                       const Output& wanted) {
  const Output now = read_latest(moving);
  return moving.assign(where(wanted, decay * now + (1 - decay) * target, now)).op();
}

}  // namespace

Output dropout(const Output& x, double rate, const Input& training) {
  const Transaction transaction(x);
  if (!is_floating(x.dtype())) {
    train::reject("dropout", fmt::format("{} must be float32 or float64.", x));
  }
  train::expect_fraction("dropout", "the rate", rate);
  const TrainingFlag flag = training_flag("dropout", x.graph(), training);
  if (rate == 0 || flag.fixed == false) return x;
  if (flag.fixed) return dropout(x, rate);
  return dropout(x, cast(flag.value, x.dtype()) * rate);
}

LayerNorm::LayerNorm(const Graph& graph, const std::string& layer_name, int64_t width,
                     const LayerNormOptions& options)
    : epsilon_(options.epsilon) {
  const train::LayerScope layer("LayerNorm", graph, layer_name, options.dtype);
  train::expect_non_negative(layer.who(), "epsilon", epsilon_);
  name = layer.name();
  gain = layer.filled("gain", layer.size("width", width), 1);
  bias = layer.filled("bias", width, 0);
}

Output LayerNorm::operator()(const Output& x) const {
  const train::LayerScope layer("LayerNorm", name, gain);
  return layer_norm(layer.input(x, {"[...,{}]", gain.shape()[0], 1}), gain, bias, epsilon_);
}

BatchNorm::BatchNorm(const Graph& graph, const std::string& layer_name, int64_t channels,
                     const BatchNormLayerOptions& options)
    : decay_(options.decay), epsilon_(options.epsilon), layout_(options.layout) {
  const train::LayerScope layer("BatchNorm", graph, layer_name, options.dtype);
  train::expect_fraction(layer.who(), "decay", decay_);
  train::expect_non_negative(layer.who(), "epsilon", epsilon_);
  name = layer.name();
  gain = layer.filled("gain", layer.size("channels", channels), 1);
  bias = layer.filled("bias", channels, 0);
  moving_mean = layer.filled("moving_mean", channels, 0, {.trainable = false});
  moving_variance = layer.filled("moving_variance", channels, 1, {.trainable = false});
}

Output BatchNorm::operator()(const Output& x, const Input& training) const {
  const train::LayerScope layer("BatchNorm", name, gain);
  const int64_t channels = gain.shape()[0];
  const bool last = layout_ == Layout::kNHWC;
  const Output batch = last ? layer.input(x, {"[batch,...,{}]", channels, 2})
                            : layer.input(x, {"[batch,{},...]", channels, 2, Shape::kMaxRank, 1});
  const TrainingFlag flag = training_flag(layer.who(), layer.graph(), training);
  const int rank = batch.shape().rank();
  ir::Dims others{0}, column{channels};
  for (int axis = 2; axis < rank; ++axis) others.push_back(last ? axis - 1 : axis);
  column.resize(rank - 1, 1);
  const auto spread = [&](const Output& vector) { return last ? vector : reshape(vector, column); };
  const auto scaled = [&](const Output& centered, const Output& variance) {
    return centered * spread(gain * rsqrt(variance + epsilon_)) + spread(bias);
  };
  if (flag.fixed == false) return scaled(batch - spread(moving_mean), moving_variance);

  const auto chosen = [&](const Output& own, const Variable& moving) {
    return flag.fixed ? own : where(flag.value, own, moving);
  };
  const Output mean = chosen(reduce_mean(batch, others), moving_mean);
  const Output centered = batch - spread(mean);
  const Output variance = chosen(reduce_mean(square(centered), others), moving_variance);

  const Output count = cast(size(batch, DType::kInt64) / channels, batch.dtype());
  const Output wanted = flag.fixed ? count > 1 : logical_and(flag.value, count > 1);
  const Output unbiased = variance * (count / maximum(count - 1, 1));
  // The updates hang on the variance, since a backward pass needs that but may not need the result.
  const Output settled = [&] {
    const Scope after = layer.graph().control_dependencies(
        {move_average(moving_mean, mean, decay_, wanted),
         move_average(moving_variance, unbiased, decay_, wanted)});
    return identity(variance);
  }();
  // An empty batch has the variance NaN, which must not reach the gradient of the gain.
  return scaled(centered, where(count > 0, settled, 1));
}

}  // namespace ebb
