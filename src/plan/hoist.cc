#include "plan/hoist.h"

#include <algorithm>

#include "plan/planner.h"

namespace ebb::plan {
namespace {

std::vector<bool> fixed_nodes(const ir::Program& program, const std::vector<bool>& invariant) {
  std::vector<bool> fixed(program.nodes.size());
  for (ir::Id id = 0; id < program.size(); ++id) {
    const ir::Node& node = program[id];
    const auto* input = node.as<ir::Input>();
    fixed[id] = input != nullptr
                    ? invariant[input->index]
                    : std::ranges::all_of(node.operands, [&](ir::Id one) { return fixed[one]; });
  }
  return fixed;
}

bool is_transposed(const ir::Program& program, ir::Id id) {
  const auto* view = program[id].as<ir::View>();
  return view != nullptr && view->strides.back() > 1 &&
         program[id].size() <= program[program.base(id)].size();
}

// The fixed nodes to store. A View is free where it stands, so what it looks at is stored instead.
std::vector<bool> stored_nodes(const ir::Program& program, const std::vector<bool>& fixed) {
  std::vector<bool> stored(program.nodes.size());
  const auto read = [&](ir::Id id) {
    const ir::Id base = program.base(id);
    if (fixed[id] && needs_kernel(program[base])) stored[base] = true;
  };
  for (ir::Id id = 0; id < program.size(); ++id) {
    const ir::Node& node = program[id];
    if (fixed[id]) continue;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const ir::Id operand = node.operands[i];
      if (node.is<ir::MatMul>() && i == 1 && fixed[operand] && is_transposed(program, operand)) {
        stored[operand] = true;
      } else {
        read(operand);
      }
    }
  }
  std::ranges::for_each(program.results, read);
  return stored;
}

// Turns a Check into a node that pruning drops.
void disarm(ir::Node& node) {
  if (node.is<ir::Check>()) node = {ir::Iota{}, {}, DType::kInt64, {1}};
}

}  // namespace

std::optional<ir::Program> hoist(ir::Program& body, const std::vector<bool>& invariant) {
  const std::vector<bool> fixed = fixed_nodes(body, invariant), stored = stored_nodes(body, fixed);
  ir::Program before{.nodes = body.nodes, .inputs = body.inputs, .feeds = body.feeds};
  for (ir::Id id = 0; id < body.size(); ++id) {
    disarm((fixed[id] ? body : before).nodes[id]);
    if (!stored[id]) continue;
    before.results.push_back(id);
    body.nodes[id].primitive = ir::Input{body.inputs++};
    body.nodes[id].operands.clear();
  }
  ir::prune(body);
  ir::prune(before);
  if (before.nodes.empty()) return std::nullopt;
  return before;
}

}  // namespace ebb::plan
