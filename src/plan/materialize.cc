#include "plan/passes.h"

namespace ebb::plan {
namespace {

bool reads_strides(const ir::Node& node) {
  return node.is<ir::View>() || node.is<ir::Copy>() || fusion_of(node) != Fusion::kNone;
}

// A product packs a right operand whose rows are not contiguous. One that several products share,
// such as a transposed weight at each time step, is better laid out once.
std::vector<bool> worth_laying_out(const ir::Program& program) {
  constexpr int kLeastProducts = 3;
  std::vector<int> products(program.nodes.size());
  std::vector<bool> worth(program.nodes.size());
  for (const ir::Node& node : program.nodes) {
    if (!node.is<ir::MatMul>() || node.dims.size() != 2) continue;
    const ir::Id b = node.operands[1];
    const auto* view = program[b].as<ir::View>();
    worth[b] = view != nullptr && view->strides[1] > 1 && ++products[b] >= kLeastProducts;
  }
  return worth;
}

ir::Id append_copy(ir::Program& program, ir::Id id) {
  const ir::Node& node = program[id];
  program.nodes.push_back(
      {ir::Map{ir::Opcode::kIdentity}, {id}, node.dtype, node.dims, node.origin});
  return program.size() - 1;
}

}  // namespace

void materialize(ir::Program& program) {
  const std::vector<bool> laid_out = worth_laying_out(program);
  std::vector<ir::Node> nodes = std::exchange(program.nodes, {});
  program.nodes.reserve(nodes.size() + program.results.size() + program.assignments.size());
  std::vector<ir::Id> moved(nodes.size()), dense(nodes.size(), -1);
  for (size_t id = 0; id < nodes.size(); ++id) {
    ir::Node& node = nodes[id];
    for (ir::Id& operand : node.operands) {
      if ((reads_strides(node) && !laid_out[operand]) ||
          program.window(moved[operand]).is_dense()) {
        operand = moved[operand];
      } else {
        if (dense[operand] < 0) dense[operand] = append_copy(program, moved[operand]);
        operand = dense[operand];
      }
    }
    moved[id] = program.size();
    program.nodes.push_back(std::move(node));
  }

  std::vector<bool> claimed(program.nodes.size());
  const auto claim = [&](ir::Id& id) {
    id = moved[id];
    if (program[id].size() == 0) return;
    const ir::Id base = program.base(id);
    if (needs_kernel(program[base]) && !claimed[base] && program.is_whole(id)) {
      claimed[base] = true;
      id = base;
    } else {
      id = append_copy(program, id);
    }
  };
  for (ir::Assignment& assignment : program.assignments) claim(assignment.value);
  for (ir::Id& id : program.results) claim(id);
}

}  // namespace ebb::plan
