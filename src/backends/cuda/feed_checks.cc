#include "backends/cuda/feed_checks.h"

#include "plan/planner.h"

namespace ebb::cuda {

std::optional<ir::Program> take_feed_checks(ir::Program& program) {
  // The host can do this much in about the time that it takes to copy the feeds.
  constexpr double kMostElements = 0x1p24;
  std::vector<double> work(
      program.nodes.size());  // Of a node and its operands; too much for state.
  std::vector<ir::Id> taken;
  for (ir::Id id = 0; id < program.size(); ++id) {
    const ir::Node& node = program[id];
    const auto* input = node.as<ir::Input>();
    const bool cheap = !plan::needs_kernel(node) || node.is<ir::Map>() || node.is<ir::Copy>() ||
                       node.is<ir::Iota>() || node.is<ir::Check>();
    const bool state = input != nullptr && input->index >= program.feeds;
    work[id] = !cheap || state ? 2 * kMostElements : plan::needs_kernel(node) ? node.size() : 0;
    for (const ir::Id operand : node.operands) work[id] += work[operand];
    if (!node.can_fail()) continue;
    if (work[id] > kMostElements) break;  // Failures keep their order.
    taken.push_back(id);
  }
  if (taken.empty()) return std::nullopt;

  ir::Program checks{.nodes = {program.nodes.begin(), program.nodes.begin() + taken.back() + 1},
                     .inputs = program.inputs,
                     .feeds = program.feeds};
  ir::prune(checks);
  for (const ir::Id id : taken) program.nodes[id] = {ir::Constant{true}, {}, DType::kBool};
  ir::prune(program);
  return checks;
}

}  // namespace ebb::cuda
