// Gradient descent, with or without momentum.
#include <utility>

#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ebb/optimizers.h"
#include "graph/emit.h"
#include "train/arguments.h"
#include "train/decay.h"

namespace ebb {

Sgd::Sgd(SgdOptions options) : Optimizer("Sgd"), options_(std::move(options)) {
  train::expect_learning_rate("Sgd", options_.learning_rate);
  train::expect_fraction("Sgd", "momentum", options_.momentum);
  if (options_.nesterov && options_.momentum == 0) {
    train::reject("Sgd", "nesterov needs a momentum above 0, such as 0.9.");
  }
}

void Sgd::begin_step(const Graph& graph) {
  descent_ = -train::wide_scalar("Sgd", "learning_rate", graph, options_.learning_rate);
}

Operation Sgd::update(const Variable& variable, const Output& gradient) {
  const Output descent = cast(descent_, variable.dtype());
  if (options_.momentum == 0) {
    if (const std::optional<IndexedSlices> rows = as_indexed_slices(gradient)) {
      return variable.scatter_add(rows->indices, descent * rows->values).op();
    }
    return variable.assign_add(descent * gradient).op();
  }
  const Variable kept = slot(variable, "velocity");
  const Output velocity =
      kept.assign(train::decayed_sum(options_.momentum, read_latest(kept), gradient));
  const Output direction = options_.nesterov ? options_.momentum * velocity + gradient : velocity;
  return variable.assign_add(descent * direction).op();
}

}  // namespace ebb
