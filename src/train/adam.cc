// Adam. Its slots hold decaying sums, m / (1 - beta1) and v / (1 - beta2), rather than the means m
// and v. Every constant factor then joins the bias corrections in two scalars, which leaves an
// element three multiply-adds, a square, a root, a sum and a division.
#include <cmath>
#include <utility>

#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ebb/optimizers.h"
#include "train/arguments.h"
#include "train/decay.h"

namespace ebb {
namespace {

// 1 + beta + ... + beta^(steps - 1): what divides a decaying sum to give the unbiased mean. Taking
// beta^steps from 1 would lose digits for a beta near 1.
Output total_weight(double beta, const Output& steps) {
  return expm1(steps * std::log(beta)) / (beta - 1);
}

}  // namespace

Adam::Adam(AdamOptions options) : Optimizer("Adam"), options_(std::move(options)) {
  train::expect_learning_rate("Adam", options_.learning_rate);
  train::expect_fraction("Adam", "beta1", options_.beta1);
  train::expect_fraction("Adam", "beta2", options_.beta2);
  train::expect_non_negative("Adam", "epsilon", options_.epsilon);
  train::expect_non_negative("Adam", "weight_decay", options_.weight_decay);
}

void Adam::begin_step(const Graph& graph) {
  const Output rate = train::wide_scalar("Adam", "learning_rate", graph, options_.learning_rate);
  const Output steps = cast(state(graph, "steps", int64_t{0}).assign_add(1), DType::kFloat64);
  const Output root = sqrt(total_weight(options_.beta2, steps));
  descent_ = -rate * root / total_weight(options_.beta1, steps);
  epsilon_ = options_.epsilon * root;
  decay_ = rate * -options_.weight_decay;
}

Operation Adam::update(const Variable& variable, const Output& gradient) {
  const Variable sum = slot(variable, "gradient_sum"), squares = slot(variable, "square_sum");
  const Output first = sum.assign(train::decayed_sum(options_.beta1, sum.read(), gradient));
  const Output second =
      squares.assign(train::decayed_square_sum(options_.beta2, squares.read(), gradient));

  const DType dtype = variable.dtype();
  Output change = cast(descent_, dtype) * (first / (sqrt(second) + cast(epsilon_, dtype)));
  if (options_.weight_decay != 0) change = cast(decay_, dtype) * variable.read() + change;
  return variable.assign_add(change).op();
}

}  // namespace ebb
