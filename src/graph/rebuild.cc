// Adding part of a graph again, on other inputs.
#include <algorithm>
#include <limits>
#include <map>
#include <unordered_set>

#include "graph/emit.h"
#include "graph/roster.h"

namespace ebb {

Outputs rebuild(const Outputs& roots, const std::vector<std::pair<Output, Output>>& replacements) {
  if (roots.empty()) return {};
  const Graph graph = roots[0].graph();
  const Transaction transaction(graph);
  std::map<Edge, Output> replaced;
  int64_t earliest = std::numeric_limits<int64_t>::max();
  for (const auto& [from, to] : replacements) {
    replaced[Access::edge(from)] = to;
    earliest = std::min(earliest, Access::edge(from).node->id);
  }

  // Nothing older than the first replaced operation can depend on it.
  std::vector<Node*> between;
  std::unordered_set<Node*> seen;
  const auto visit = [&](Edge edge) {
    if (edge.node->id > earliest && !replaced.contains(edge) && seen.insert(edge.node).second) {
      between.push_back(edge.node);
    }
  };
  for (const Output& root : roots) visit(Access::edge(root));
  for (size_t i = 0; i < between.size(); ++i) {
    for (const Edge input : between[i]->inputs) visit(input);
  }
  sort_by_age(between);

  const auto current = [&](Edge edge) {
    const auto found = replaced.find(edge);
    return found == replaced.end() ? Access::output(edge) : found->second;
  };
  for (Node* node : between) {
    const bool keeps_first = names_variable(node->def->role);
    Outputs inputs;
    bool changed = false;
    for (const Edge input : node->given_inputs()) {
      inputs.push_back(keeps_first && inputs.empty() ? Access::output(input) : current(input));
      changed |= Access::edge(inputs.back()) != input;
    }
    if (!changed) continue;

    Context context = Access::context(graph);
    context.gradient_overrides = node->context->gradient_overrides;
    const Scope scope = Access::enter(graph, std::move(context));
    const Operation copy =
        add_op(graph, *node->def, inputs, {node->attrs.begin(), node->attrs.end()});
    if (node->graph->is_eager()) counted(Access::node(copy)).kept = counted(*node).kept;
    for (const Output& output : copy.outputs())
      replaced.try_emplace({node, output.index()}, output);
  }

  Outputs results;
  for (const Output& root : roots) results.push_back(current(Access::edge(root)));
  return results;
}

}  // namespace ebb
