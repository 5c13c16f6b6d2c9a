// Adagrad.
#include <utility>

#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ebb/optimizers.h"
#include "train/arguments.h"
#include "train/summed_rows.h"

namespace ebb {

Adagrad::Adagrad(AdagradOptions options) : Optimizer("Adagrad"), options_(std::move(options)) {
  train::expect_learning_rate("Adagrad", options_.learning_rate);
  train::expect_non_negative("Adagrad", "initial_sum", options_.initial_sum);
  train::expect_non_negative("Adagrad", "epsilon", options_.epsilon);
}

void Adagrad::begin_step(const Graph& graph) {
  descent_ = -train::wide_scalar("Adagrad", "learning_rate", graph, options_.learning_rate);
}

Operation Adagrad::update(const Variable& variable, const Output& gradient) {
  const Variable squares = slot(variable, "square_sum", options_.initial_sum);
  // A weight that has never had a gradient stays where it is, even with an epsilon of 0.
  const auto change = [&](const Output& slope, const Output& total) {
    return cast(descent_, variable.dtype()) * xdivy(slope, sqrt(total) + options_.epsilon);
  };
  if (const std::optional<IndexedSlices> slices = as_indexed_slices(gradient)) {
    const train::SummedRows rows(*slices);
    const Output added = square(rows.sums()), total = rows.of(squares) + added;
    return group_ops(
        {rows.add_to(squares, added), rows.add_to(variable, change(rows.sums(), total))});
  }
  return variable.assign_add(change(gradient, squares.assign_add(square(gradient)))).op();
}

}  // namespace ebb
