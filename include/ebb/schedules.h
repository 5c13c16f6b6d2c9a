// Learning rates that change with the step.
//
//     const ebb::Variable step = ebb::step_counter(graph);
//     const ebb::Output rate = warm_up(cosine_decay(1e-3, step, 10'000), step, 100);
//     const ebb::Operation train = ebb::group_ops(
//         {ebb::Adam({.learning_rate = rate}).minimize(loss), step.assign_add(1).op()});
//
// `rate` is a learning rate, as optimizers take it, so schedules nest. `step` is an integer or
// float scalar that starts at 0, and below 0 counts as 0: `step - 100` delays a schedule. Each
// gives a float64 scalar.
#pragma once

#include <string>
#include <vector>

#include "ebb/variable.h"

namespace ebb {

/// A new int64 scalar that starts at 0. It counts the runs of its assign_add(1), and nothing else.
Variable step_counter(const Graph& graph, const std::string& name = "step");

/// rate * (step + 1) / steps for the first `steps` steps, and then `rate`.
Output warm_up(const Input& rate, const Output& step, int64_t steps);
/// Half a cosine wave from `rate` at step 0 to `final_rate` at step `steps`, where it stays.
Output cosine_decay(const Input& rate, const Output& step, int64_t steps, double final_rate = 0);
/// `rate`, multiplied by `factor` from each of the steps `boundaries` on. Those must increase.
Output step_decay(const Input& rate, const Output& step, const std::vector<int64_t>& boundaries,
                  double factor = 0.1);

}  // namespace ebb
