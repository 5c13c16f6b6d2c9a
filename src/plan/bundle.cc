// Small kernels cost more to enter than to run, so neighbours with nothing in common become one.
#include <algorithm>
#include <iterator>

#include "plan/passes.h"

namespace ebb::plan {
namespace {

constexpr int64_t kMostBundledElements = 4096;

bool is_small_and_fused(const ir::Program& program, const Group& group) {
  return group.product < 0 && group.size <= kMostBundledElements &&
         fusion_of(program[group.nodes[0]]) != Fusion::kNone;
}

// `first` and `second` as one kernel, if neither needs to see the other finished.
std::optional<Group> bundled(const Schedule& schedule, const Group& first, const Group& second) {
  const ir::Program& program = schedule.program;
  if (first.size != second.size || first.columns != second.columns) return std::nullopt;
  if (first.nodes.size() + second.nodes.size() > kMostFusedNodes) return std::nullopt;
  if (!is_small_and_fused(program, first) || !is_small_and_fused(program, second))
    return std::nullopt;
  Group both{{}, first.size, first.columns};
  std::merge(first.nodes.begin(), first.nodes.end(), second.nodes.begin(), second.nodes.end(),
             std::back_inserter(both.nodes));

  for (const ir::Id id : second.nodes) {
    for (const ir::Id operand : program[id].operands) {
      if (std::binary_search(first.nodes.begin(), first.nodes.end(), program.base(operand))) {
        return std::nullopt;
      }
    }
    if (!schedule.places[id]) continue;
    // It is assigned in place, over a variable that `first` may read.
    for (const ir::Id reader : first.nodes) {
      for (const ir::Id operand : program[reader].operands) {
        const ir::Id old = program.base(operand);
        const auto* input = program[old].as<ir::Input>();
        if (input == nullptr || kFirstInput + input->index != schedule.places[id]->buffer) continue;
        if (!can_overwrite(program, both, id, old)) return std::nullopt;
      }
    }
  }
  return both;
}

}  // namespace

void bundle(Schedule& schedule) {
  std::vector<Group> kernels;
  for (Group& next : schedule.kernels) {
    std::optional<Group> both =
        kernels.empty() ? std::nullopt : bundled(schedule, kernels.back(), next);
    if (both) {
      kernels.back() = std::move(*both);
    } else {
      kernels.push_back(std::move(next));
    }
  }
  schedule.kernels = std::move(kernels);
}

}  // namespace ebb::plan
