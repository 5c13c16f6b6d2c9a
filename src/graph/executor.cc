#include "graph/executor.h"

#include "graph/attributes.h"

namespace ebb::detail {

std::shared_ptr<CountedNode> Executor::add(const Graph& graph, const Recipe& recipe,
                                           std::shared_ptr<const Context> context) {
  std::shared_ptr<CountedNode> node = make_node(graph);
  node->def = &recipe.def;
  node->context = std::move(context);
  if (!recipe.name.empty()) node->name = node->context->name_prefix + recipe.name;
  const size_t declared = connect(*node, recipe);

  // An operation on a variable names it. Any other reads the value that it has now.
  const bool names_variable = recipe.def.role == Role::kAssign || recipe.def.role == Role::kRead;
  Outputs snapshots;
  for (Edge& input : std::span(node->inputs).subspan(names_variable ? 1 : 0)) {
    if (input.node->def->role != Role::kVariable) continue;
    input = Access::edge(snapshots.emplace_back(snapshot(*input.node)));
  }

  run(*node, declared);
  if (node->attrs.size() > declared) check_derived_attrs(*node);
  roster.enroll(*node);
  return node;
}

}  // namespace ebb::detail
