// The eight training workloads.
#pragma once

#include <ebb/ebb.h>

#include <optional>
#include <string>
#include <vector>

namespace ebb::bench {

struct Workload {
  Graph graph;
  Outputs inputs;
  std::vector<Tensor> data;  ///< What each of `inputs` is fed, in every step.
  Output loss;
  std::optional<Operation> train;
};

std::vector<std::string> workload_names();
/// `scale` multiplies the batch size.
Workload make_workload(const std::string& name, int64_t scale);
/// A training step from the initial weights. It takes `workload.data`, and gives the loss first.
Callable prepare_step(const Workload& workload, const SessionOptions& options);

}  // namespace ebb::bench
