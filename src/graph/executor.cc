#include "graph/executor.h"

#include <array>

#include "graph/attributes.h"

namespace ebb::detail {

std::shared_ptr<CountedNode> Executor::add(GraphState& graph, const Recipe& recipe,
                                           std::shared_ptr<const Context> context) {
  std::shared_ptr<CountedNode> node = make_node(graph);
  roster.lend_lists(*node);
  node->def = &recipe.def;
  node->context = std::move(context);
  if (!recipe.name.empty()) node->name = node->context->name_prefix + std::string(recipe.name);
  const size_t declared = connect(*node, recipe);

  // An operation on a variable names it. Any other reads the value that it has now.
  std::array<Output, 2> few;  // They hold the snapshots until the node does.
  Outputs more;
  size_t taken = 0;
  for (size_t i = names_variable(recipe.def.role) ? 1 : 0; i < node->inputs.size(); ++i) {
    if (node->inputs[i].node->def->role != Role::kVariable) continue;
    Output& place = taken < few.size() ? few[taken++] : more.emplace_back();
    place = snapshot(*recipe.inputs[i]);
    node->inputs[i] = Access::edge(place);
  }

  run(*node, declared);
  if (node->attrs.size() > declared) check_derived_attrs(*node);
  roster.enroll(*node);
  return node;
}

}  // namespace ebb::detail
