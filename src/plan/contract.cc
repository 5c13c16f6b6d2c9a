#include "plan/passes.h"

namespace ebb::plan {

void contract(ir::Program& program) {
  const std::vector<int> uses = count_uses(program);
  for (ir::Node& node : program.nodes) {
    if (!node.is(ir::Opcode::kAdd) || !is_floating(node.dtype)) continue;
    for (const int side : {1, 0}) {
      const ir::Node& product = program[node.operands[side]];
      if (!product.is(ir::Opcode::kMul) || uses[node.operands[side]] != 1) continue;
      node.primitive = ir::Map{ir::Opcode::kMulAdd};
      node.operands = {product.operands[0], product.operands[1], node.operands[1 - side]};
      break;
    }
  }
  ir::prune(program);
}

}  // namespace ebb::plan
