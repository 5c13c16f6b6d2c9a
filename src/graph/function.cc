#include "graph/function.h"

#include <algorithm>
#include <set>

#include "graph/emit.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

// Not registered: it has no meaning outside a function.
constexpr OpDef kArgument{
    .type = "Argument",
    .inputs = 0,
    .role = Role::kArgument,
    .attrs =
        [] {
          return AttrDefs{required<DType>("dtype"), required<Shape>("shape"), {"list", false}};
        },
    .infer =
        [](const Signature& op) {
          return Type{op.attr<DType>("dtype"), op.attr<Shape>("shape"), {}, op.attr<bool>("list")};
        },
    .gradient = no_gradient,
};

}  // namespace

Output add_argument(const Graph& graph, const Type& type, const std::string& name) {
  Context context = Access::context(graph);
  context.controls.clear();
  const Scope uncontrolled = Access::enter(graph, std::move(context));
  const Attrs attrs{{"dtype", type.dtype}, {"shape", type.shape}, {"list", type.list}};
  return add_op(graph, kArgument, {}, attrs, name).output(0);
}

void expect_visible(std::string_view user, const Node& node, const FunctionState* from) {
  if (node.function() == nullptr) return;
  for (; from != nullptr; from = from->parent) {
    if (from == node.function() || from->is_gradient) return;
  }
  fail("{}: {} was made in {}, and cannot be used outside it. Return it from there.", user,
       node.outputs.empty() ? node.label() : to_string(Edge{const_cast<Node*>(&node), 0}),
       node.function()->description);
}

Edge hidden_input(const Graph& graph, const OpDef& def, Edge first_input) {
  FunctionState& function = *Access::state(graph).context()->function;
  if (def.role == Role::kRandom) {
    if (function.draw.node == nullptr || function.draw.node->removed) {
      function.draw = Access::edge(add_argument(graph, {DType::kInt64, {}}, "draw"));
    }
    return function.draw;
  }
  std::vector<Node*>& versions = function.versions[first_input.node];
  while (!versions.empty() && versions.back()->removed) versions.pop_back();
  if (versions.empty()) {
    versions.push_back(Access::edge(add_argument(graph, first_input.type(), "variable")).node);
  }
  return {versions.back(), 0};
}

Output outside_functions(const Output& value, std::string_view user) {
  const Edge root = Access::edge(value);
  if (root.node->function() == nullptr) return value;
  std::vector<Node*> inside{root.node};
  std::set<Node*> seen{root.node};
  for (size_t i = 0; i < inside.size(); ++i) {
    const Node& node = *inside[i];
    if (node.role() == Role::kArgument || node.def->role == Role::kAssign) {
      fail("{}: {} depends on {}, which changes within {}.", user, value, node.label(),
           node.function()->description);
    }
    for (const Edge input : node.given_inputs()) {
      if (input.node->function() != nullptr && seen.insert(input.node).second) {
        inside.push_back(input.node);
      }
    }
  }
  sort_by_age(inside);

  const Graph graph = value.graph();
  Context context = Access::context(graph);
  context.function = nullptr;
  context.controls.clear();
  const Scope outside = Access::enter(graph, std::move(context));
  std::map<Node*, Operation> copies;
  const auto copy_of = [&](Edge edge) {
    const auto found = copies.find(edge.node);
    return found == copies.end() ? Access::output(edge) : found->second.output(edge.index);
  };
  for (Node* node : inside) {
    Outputs inputs;
    for (const Edge input : node->given_inputs()) inputs.push_back(copy_of(input));
    copies[node] = add_op(graph, *node->def, inputs, {node->attrs.begin(), node->attrs.end()});
  }
  return copy_of(root);
}

}  // namespace ebb
