// Constant folding.
#include "plan/planner.h"
#include "plan/rewrite.h"

namespace ebb::plan {
namespace {

// Folded values that turn out to be intermediate are freed only at the end of the sweep.
constexpr int64_t kFoldingBudget = int64_t{64} << 20;
constexpr int64_t kNegligibleBytes = 256;

}  // namespace

std::optional<Tensor> Folder::fold(const ir::Program& program, const ir::Node& node) {
  if (!needs_kernel(node)) return std::nullopt;
  if (node.size() > kMostFoldedElements) return std::nullopt;
  if (node.bytes() > kNegligibleBytes && spent_ > kFoldingBudget) return std::nullopt;
  for (const ir::Id operand : node.operands) {
    if (!program[program.base(operand)].is<ir::Constant>()) return std::nullopt;
    if (program[operand].size() > kMostFoldedElements) return std::nullopt;
  }

  std::vector<Tensor> operands;
  for (const ir::Id operand : node.operands) {
    const Tensor& base = program[program.base(operand)].as<ir::Constant>()->value;
    operands.push_back(program[operand].is<ir::View>() ? evaluate_(program[operand], {&base, 1})
                                                       : base);
  }
  spent_ += node.bytes();
  try {
    return evaluate_(node, operands);
  } catch (const ir::Failure&) {
    return std::nullopt;  // Left for the run to report, after any earlier failure.
  }
}

}  // namespace ebb::plan
