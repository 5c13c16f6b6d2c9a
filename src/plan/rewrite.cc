#include "plan/rewrite.h"

namespace ebb::plan {
namespace {

class Rewriter final : public ir::Builder {
 public:
  explicit Rewriter(Evaluator evaluate) : folder_(evaluate) {}

  ir::Value append(ir::Node node) override {
    if (const std::optional<Tensor> folded = folder_.fold(program, node)) {
      return folded->has_value() ? constant(*folded) : ir::Value();
    }
    if (const std::optional<ir::Value> simpler = simplify(*this, node)) return *simpler;
    return {this, merger_.find_or_append(program, std::move(node))};
  }

 private:
  Folder folder_;
  Merger merger_;
};

}  // namespace

ir::Program rewrite(ir::Program program, Evaluator evaluate) {
  Rewriter rewriter(evaluate);
  rewriter.program.nodes.reserve(program.nodes.size());
  std::vector<ir::Id> moved(program.nodes.size());
  for (ir::Id id = 0; id < program.size(); ++id) {
    ir::Node& node = program.nodes[id];
    for (ir::Id& operand : node.operands) operand = moved[operand];
    rewriter.origin = node.origin;
    if (const auto* view = node.as<ir::View>()) {
      // Its operand may have become a View too.
      moved[id] =
          ir::view({&rewriter, node.operands[0]}, {node.dims, view->strides, view->offset}).id;
    } else if (node.is(ir::Opcode::kIdentity)) {
      moved[id] = node.operands[0];  // ir::view() adds it again if it is still needed.
    } else {
      moved[id] = rewriter.append(std::move(node)).id;
    }
  }

  program.replace_nodes(std::move(rewriter.program.nodes), moved);
  ir::prune(program);
  return program;
}

}  // namespace ebb::plan
