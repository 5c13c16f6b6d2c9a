#include "ebb/schedules.h"

#include <numbers>

#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "graph/emit.h"
#include "train/arguments.h"

namespace ebb {
namespace {

// formula(rate, step), of float64 scalars.
template <class Formula>
Output schedule(const char* who, const Input& rate, const Output& step, const Formula& formula) {
  train::expect_learning_rate(who, rate);
  if (!(is_integer(step.dtype()) || is_floating(step.dtype())) ||
      !step.shape().compatible_with({})) {
    train::reject(who, fmt::format("the step must be an integer or float scalar, not {}.", step));
  }
  const Graph graph = step.graph();
  const Transaction transaction(graph);
  const Scope scope = graph.name_scope(who);
  const Output scalar = step.shape().has_rank() ? step : reshape(step, Shape());
  return formula(train::wide_scalar(who, "the rate", graph, rate),
                 maximum(cast(scalar, DType::kFloat64), 0));
}

}  // namespace

Variable step_counter(const Graph& graph, const std::string& name) {
  return variable(graph, name, Tensor(int64_t{0}), {.trainable = false});
}

Output warm_up(const Input& rate, const Output& step, int64_t steps) {
  train::expect_at_least("warm_up", "steps", steps, 0);
  return schedule("warm_up", rate, step, [&](const Output& full, const Output& now) {
    return full * minimum((now + 1) / static_cast<double>(steps), 1);
  });
}

Output cosine_decay(const Input& rate, const Output& step, int64_t steps, double final_rate) {
  train::expect_at_least("cosine_decay", "steps", steps, 1);
  train::expect_non_negative("cosine_decay", "final_rate", final_rate);
  return schedule("cosine_decay", rate, step, [&](const Output& first, const Output& now) {
    const Output angle = std::numbers::pi * minimum(now / static_cast<double>(steps), 1);
    return final_rate + (first - final_rate) * (1 + cos(angle)) / 2;
  });
}

Output step_decay(const Input& rate, const Output& step, const std::vector<int64_t>& boundaries,
                  double factor) {
  train::expect_non_negative("step_decay", "factor", factor);
  for (size_t i = 1; i < boundaries.size(); ++i) {
    if (boundaries[i] > boundaries[i - 1]) continue;
    train::reject("step_decay", fmt::format("the boundaries must increase, but {} follows {}.",
                                            boundaries[i], boundaries[i - 1]));
  }
  const Tensor starts = Tensor({std::ssize(boundaries)}, boundaries).cast(DType::kFloat64);
  return schedule("step_decay", rate, step, [&](const Output& first, const Output& now) {
    return first * pow(factor, reduce_sum(cast(now >= starts, DType::kFloat64)));
  });
}

}  // namespace ebb
