// RMSProp. As Adam's do, its slots hold decaying sums: the means divided by 1 - decay.
#include <cmath>
#include <utility>

#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ebb/optimizers.h"
#include "graph/emit.h"
#include "train/arguments.h"
#include "train/decay.h"

namespace ebb {

RmsProp::RmsProp(RmsPropOptions options) : Optimizer("RmsProp"), options_(std::move(options)) {
  train::expect_learning_rate("RmsProp", options_.learning_rate);
  train::expect_fraction("RmsProp", "decay", options_.decay);
  train::expect_non_negative("RmsProp", "epsilon", options_.epsilon);
  train::expect_fraction("RmsProp", "momentum", options_.momentum);
}

void RmsProp::begin_step(const Graph& graph) {
  descent_ = -train::wide_scalar("RmsProp", "learning_rate", graph, options_.learning_rate);
}

Operation RmsProp::update(const Variable& variable, const Output& gradient) {
  const auto accumulate = [&](const char* name, double beta, const Output& term) {
    const Variable sum = slot(variable, name);
    return sum.assign(train::decayed_sum(beta, read_latest(sum), term));
  };
  const double share = 1 - options_.decay;
  const Variable squares = slot(variable, "square_sum");
  const Output total =
      squares.assign(train::decayed_square_sum(options_.decay, read_latest(squares), gradient));
  Output spread = total;
  if (options_.centered) {
    // Where the gradient is steady, rounding could take the difference below 0.
    spread =
        maximum(total - share * square(accumulate("gradient_sum", options_.decay, gradient)), 0);
  }
  Output direction = gradient / (std::sqrt(share) * sqrt(spread) + options_.epsilon);
  if (options_.momentum != 0) direction = accumulate("velocity", options_.momentum, direction);
  return variable.assign_add(cast(descent_, variable.dtype()) * direction).op();
}

}  // namespace ebb
