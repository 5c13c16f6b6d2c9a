// Adam. Its slots hold decaying sums, m / (1 - beta1) and v / (1 - beta2), rather than the means m
// and v. Every constant factor then joins the bias corrections in two scalars, which leaves an
// element three multiply-adds, a square, a root, a sum and a division.
#include <cmath>
#include <utility>

#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ebb/optimizers.h"
#include "graph/emit.h"
#include "train/arguments.h"
#include "train/decay.h"
#include "train/summed_rows.h"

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
  const DType dtype = variable.dtype();
  const auto direction = [&](const Output& first, const Output& second) {
    return cast(descent_, dtype) * (first / (sqrt(second) + cast(epsilon_, dtype)));
  };

  if (const auto slices = options_.lazy ? as_indexed_slices(gradient) : std::nullopt) {
    const train::SummedRows rows(*slices);
    const Output old_first = rows.of(sum), old_second = rows.of(squares);
    const Output first = train::decayed_sum(options_.beta1, old_first, rows.sums());
    const Output second = train::decayed_square_sum(options_.beta2, old_second, rows.sums());
    Output change = direction(first, second);
    if (options_.weight_decay != 0) change = cast(decay_, dtype) * rows.of(variable) + change;
    return group_ops({rows.add_to(sum, first - old_first),
                      rows.add_to(squares, second - old_second), rows.add_to(variable, change)});
  }

  const Output first = sum.assign(train::decayed_sum(options_.beta1, read_latest(sum), gradient));
  const Output second =
      squares.assign(train::decayed_square_sum(options_.beta2, read_latest(squares), gradient));
  Output change = direction(first, second);
  if (options_.weight_decay != 0) change = cast(decay_, dtype) * variable.read() + change;
  return variable.assign_add(change).op();
}

}  // namespace ebb
