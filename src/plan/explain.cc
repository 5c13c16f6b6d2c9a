// A schedule as text.
#include <algorithm>
#include <set>

#include "plan/observer.h"
#include "plan/planner.h"
#include "tensor/access.h"
#include "tensor/elements.h"
#include "tensor/fail.h"

namespace ebb::plan {
namespace {

// Arithmetic operations, counting a transcendental as one.
int64_t flops_of(const ir::Program& program, const ir::Node& node) {
  const auto operand = [&](size_t i) -> const ir::Node& { return program[node.operands[i]]; };
  if (node.is<ir::MatMul>()) return 2 * node.size() * operand(0).dims.back();
  if (const auto* conv = node.as<ir::Conv>()) {
    using Mode = ir::Conv::Mode;
    const ir::Node& filter = conv->mode == Mode::kFilter ? node : operand(1);
    const ir::Node& y =
        conv->mode == Mode::kForward ? node : operand(conv->mode == Mode::kInput ? 0 : 1);
    return 2 * y.size() * (filter.size() / filter.dims.back());
  }
  if (node.is<ir::Reduce>() || node.is<ir::Scan>()) return operand(0).size();
  if (node.is<ir::Scatter>()) return operand(2).size();
  if (!node.is<ir::Map>() || node.is(ir::Opcode::kIdentity)) return 0;
  return node.is(ir::Opcode::kMulAdd) ? 2 * node.size() : node.size();
}

// What the kernel reads from and writes to memory, counting each value once.
int64_t traffic_of(const Schedule& schedule, const Group& group) {
  const ir::Program& program = schedule.program;
  std::set<ir::Id> read;
  int64_t bytes = 0;
  for (const ir::Id id : group.nodes) {
    const ir::Node& node = program[id];
    // These two touch only some rows of their table.
    if (node.is<ir::Gather>()) return 2 * node.bytes();
    if (node.is<ir::Scatter>() &&
        schedule.places[id] == schedule.places[program.base(node.operands[0])]) {
      return 3 * program[node.operands[2]].bytes();
    }
    if (schedule.places[id]) bytes += node.bytes();
    for (const ir::Id operand : node.operands) {
      const ir::Id source = program.base(operand);
      const bool inside = std::binary_search(group.nodes.begin(), group.nodes.end(), source);
      if (!inside && read.insert(operand).second) {
        bytes += std::min(program[operand].bytes(), program[source].bytes());
      }
    }
  }
  return bytes;
}

std::string heading_of(const ir::Program& program, const Group& group) {
  const ir::Node& first = program[group.product >= 0 ? group.product : group.nodes[0]];
  if (group.product >= 0) {
    return fmt::format("matmul {} x {}", type_name(first.dtype, program[first.operands[0]].dims),
                       listed(program[first.operands[1]].dims));
  }
  if (first.is<ir::Check>()) return "check " + listed(program[first.operands[0]].dims);
  if (fusion_of(first) == Fusion::kNone)
    return first.name() + ' ' + type_name(first.dtype, first.dims);
  return group.columns > 0 ? fmt::format("fused [{},{}]", group.size / group.columns, group.columns)
                           : fmt::format("fused [{}]", group.size);
}

// Roughly its time within a fused kernel, in additions.
double cost_of(const ir::Program& program, const ir::Node& node) {
  const auto flops = static_cast<double>(flops_of(program, node));
  if (node.is<ir::MatMul>()) return flops / 8;
  const auto* map = node.as<ir::Map>();
  const bool slow =
      map != nullptr && (map->opcode >= ir::Opcode::kSqrt || map->opcode == ir::Opcode::kPow);
  return std::max(flops, static_cast<double>(node.size())) * (slow ? 8 : 1);
}

}  // namespace

KernelSummary summarize(const Schedule& schedule, int64_t kernel) {
  const ir::Program& program = schedule.program;
  const Group& group = schedule.kernels[kernel];
  KernelSummary summary{heading_of(program, group)};
  for (const ir::Id id : group.nodes) {
    summary.costs.emplace_back(program[id].origin, 1 + cost_of(program, program[id]));
  }
  return summary;
}

std::string explain(const Schedule& schedule, const std::function<std::string(int32_t)>& name) {
  const ir::Program& program = schedule.program;
  std::string text;
  for (size_t index = 0; index < schedule.kernels.size(); ++index) {
    const Group& group = schedule.kernels[index];
    std::string steps, ops;
    std::set<int32_t> origins;
    int64_t flops = 0;
    for (const ir::Id id : group.nodes) {
      flops += flops_of(program, program[id]);
      if (fusion_of(program[id]) != Fusion::kNone && id != group.product)
        steps += ' ' + program[id].name();
      if (origins.insert(program[id].origin).second) ops += ' ' + name(program[id].origin);
    }
    text += fmt::format("{:4}  {}: {} FLOP, {}\n", index, heading_of(program, group), flops,
                        readable_bytes(traffic_of(schedule, group)));
    if (!steps.empty()) text += fmt::format("      steps:{}\n", steps);
    text += fmt::format("      ops:{}\n", ops);
  }
  if (!program.assignments.empty()) {
    text += fmt::format("{} of {} assignments are written in place.\n",
                        program.assignments.size() - schedule.commits.size(),
                        program.assignments.size());
  }
  return text;
}

}  // namespace ebb::plan
