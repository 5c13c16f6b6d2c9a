#include "control/layout.h"

#include <algorithm>

namespace ebb::control {
namespace {

Construct construct_of(const Node& node) {
  for (const Construct construct : {Construct::kWhile, Construct::kFor, Construct::kIf}) {
    if (node.def == &op_def(construct)) return construct;
  }
  return Construct::kCall;
}

std::vector<const FunctionState*> functions_of(const Node& node) {
  std::vector<const FunctionState*> functions;
  for (const std::string& name : function_attrs(construct_of(node))) {
    functions.push_back(Access::state(std::get<Function>(*node.find_attr(name))));
  }
  return functions;
}

}  // namespace

std::vector<std::string> function_attrs(Construct construct) {
  if (construct == Construct::kWhile) return {"cond", "body"};
  if (construct == Construct::kIf) return {"then_branch", "else_branch"};
  return {"body"};
}

Layout::Layout(const Node& node) : Layout(construct_of(node), functions_of(node)) {}

Layout::Layout(Construct kind, const std::vector<const FunctionState*>& functions)
    : construct(kind),
      results(static_cast<int>(loops() ? functions.back()->state.size()
                                       : functions.back()->results.size())),
      state(kind == Construct::kFor || kind == Construct::kIf ? 1 : 0),
      variable_inputs(state + (loops() ? results : 0)) {
  bool draws = false;
  for (const FunctionState* function : functions) {
    for (const auto& use : function->variables) variables.push_back(use.variable);
    draws |= function->draw.node != nullptr;
  }
  sort_by_age(variables);

  inputs = variable_inputs + static_cast<int>(variables.size());
  outputs = results + static_cast<int>(variables.size());
  if (draws) salt = inputs++;
  if (kind == Construct::kWhile) count = outputs++;
  for (const FunctionState* function : functions) {
    const int captures = inputs + static_cast<int>(function->elements.size());
    parts.push_back({function, inputs, captures, outputs});
    inputs = captures + static_cast<int>(function->captures.size());
    outputs += static_cast<int>(function->values.size());
  }
}

int Layout::number_of(const Node* variable) const {
  return static_cast<int>(std::ranges::lower_bound(variables, variable->id, {}, &Node::id) -
                          variables.begin());
}

}  // namespace ebb::control
