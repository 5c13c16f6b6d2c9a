#include "plan/passes.h"

namespace ebb::plan {
namespace {

bool reads_strides(const ir::Node& node) {
  return node.is<ir::View>() || node.is<ir::Copy>() || fusion_of(node) != Fusion::kNone;
}

ir::Id append_copy(ir::Program& program, ir::Id id) {
  const ir::Node& node = program[id];
  program.nodes.push_back(
      {ir::Map{ir::Opcode::kIdentity}, {id}, node.dtype, node.dims, node.origin});
  return program.size() - 1;
}

}  // namespace

void materialize(ir::Program& program) {
  std::vector<ir::Node> nodes = std::exchange(program.nodes, {});
  program.nodes.reserve(nodes.size() + program.results.size() + program.assignments.size());
  std::vector<ir::Id> moved(nodes.size()), dense(nodes.size(), -1);
  for (size_t id = 0; id < nodes.size(); ++id) {
    ir::Node& node = nodes[id];
    for (ir::Id& operand : node.operands) {
      if (reads_strides(node) || program.window(moved[operand]).is_dense()) {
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
    const bool computed = !program[base].is<ir::Input>() && !program[base].is<ir::Constant>();
    if (computed && !claimed[base] && program.is_whole(id)) {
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
