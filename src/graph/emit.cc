// Adding a node to a graph, and taking it out again.
#include "graph/emit.h"

#include <algorithm>
#include <exception>

#include "graph/attributes.h"
#include "graph/checks.h"
#include "graph/executor.h"
#include "graph/function.h"
#include "graph/operands.h"
#include "graph/registry.h"
#include "tensor/elements.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

// What a run is fed and what it keeps belong to no function, wherever they are declared.
std::shared_ptr<const Context> context_for(const OpDef& def, const GraphState& graph) {
  std::shared_ptr<const Context> context = graph.context();
  if (!context->function || (def.role != Role::kPlaceholder && def.role != Role::kVariable)) {
    return context;
  }
  Context outside = *context;
  outside.function = nullptr;
  outside.controls.clear();
  return std::make_shared<const Context>(std::move(outside));
}

void add_hidden_input(const Graph& graph, Node& node) {
  const Edge first = node.inputs.empty() ? Edge() : node.inputs[0];
  node.inputs.push_back(hidden_input(graph, *node.def, first));
  node.name = node.graph->names.unique(node.name);
  if (node.def->role == Role::kAssign)
    node.context->function->versions[first.node].push_back(&node);
}

Node& add_static(GraphState& state, const Recipe& recipe) {
  const OpDef& def = recipe.def;
  auto node = std::make_unique<Node>();
  node->graph = &state;
  node->def = &def;
  node->context = context_for(def, state);
  node->name = state.names.unique(node->context->name_prefix +
                                  std::string(recipe.name.empty() ? def.type : recipe.name));
  const size_t declared = connect(*node, recipe);
  infer_types(*node);
  if (node->attrs.size() > declared) check_derived_attrs(*node);
  if (node->has_hidden_input()) add_hidden_input(Access::graph(state), *node);

  // A custom op's inference may have added nodes, and taken the name.
  if (def.role == Role::kCustom) node->name = state.names.unique(node->name);
  node->id = std::ssize(state.nodes);
  state.names.insert(*state.nodes.emplace_back(std::move(node)));
  return *state.nodes.back();
}

// Within a Transaction.
std::shared_ptr<Node> add_node(GraphState& state, const Recipe& recipe) {
  if (!recipe.name.empty()) detail::check_name(recipe.name);
  if (!state.is_eager()) return Access::share(add_static(state, recipe));
  return state.executor->add(state, recipe, state.context());
}

void mark_pinned(Node& node) {
  GraphState& graph = *node.graph;
  node.pinned = true;
  if (graph.is_eager() && graph.executor->transactions == 0) return;
  graph.pins.push_back(&node);
  if (graph.is_eager()) detail::Roster::hold(counted(node));
}

void remove_nodes(GraphState& state, size_t keep) {
  for (; state.nodes.size() > keep; state.nodes.pop_back()) {
    state.names.erase(*state.nodes.back());
    state.nodes.back()->removed = true;
    state.removed.push_back(std::move(state.nodes.back()));
  }
  while (!state.variables.empty() && state.variables.back().variable->removed) {
    state.variables.pop_back();
  }
}

}  // namespace

Transaction::Transaction(const Graph& graph) : Transaction(Access::state(graph)) { graph_ = graph; }

Transaction::Transaction(GraphState& state)
    : state_(state), exceptions_(std::uncaught_exceptions()) {
  state.mutex.lock();
  pins_ = state.pins.size();
  if (state.is_eager()) {
    ++state.executor->transactions;
    changes_ = state.executor->changes();
  } else {
    changes_ = state.nodes.size();
  }
}

// An eager graph loses the new nodes with their handles.
Transaction::~Transaction() {
  GraphState& state = state_;
  const std::scoped_lock lock(std::adopt_lock, state.mutex);
  const bool failed = std::uncaught_exceptions() != exceptions_;
  const bool settled = state.is_eager() && --state.executor->transactions == 0;
  for (; (failed || settled) && state.pins.size() > pins_; state.pins.pop_back()) {
    state.pins.back()->pinned = !failed;
    if (state.is_eager()) state.executor->roster.release(counted(*state.pins.back()));
  }
  if (failed && state.is_eager()) state.executor->undo_changes(changes_);
  if (failed && !state.is_eager()) remove_nodes(state, changes_);
  if (settled) state.executor->forget_changes();
}

void pin(Node& node) {
  if (node.pinned) return;
  mark_pinned(node);
  if (node.inputs.empty()) return;
  for (std::vector<Node*> pending{&node}; !pending.empty();) {
    const Node* next = pending.back();
    pending.pop_back();
    if (next->role() == Role::kShapeOnly) continue;
    for (const Edge input : next->inputs) {
      if (input.type().ints.empty() || input.node->pinned) continue;
      mark_pinned(*input.node);
      pending.push_back(input.node);
    }
  }
}

std::optional<Dims> known_ints(const Output& x) {
  const Edge edge = Access::edge(x);
  const std::optional<Tensor> value = is_integer(x.dtype()) ? known_value(edge) : std::nullopt;
  if (!value) return std::nullopt;
  const std::scoped_lock lock(edge.node->graph->mutex);
  if (value->size() > 0) pin(*edge.node);
  return value->cast(DType::kInt64).to_vector<int64_t>();
}

Output read_latest(const Output& variable) {
  return variable.graph().add("ReadVariableOp", {variable}, {{"latest", true}}).output(0);
}

bool has_value(const Output& x) {
  const Node& node = *Access::edge(x).node;
  const std::scoped_lock lock(node.graph->mutex);
  return node.graph->is_eager() && node.graph->executor->has_value(node);
}

Output as_operand(const Output& x) {
  Node& node = *Access::edge(x).node;
  if (!node.graph->is_eager() || node.def->role != Role::kVariable) return x;
  const Transaction transaction(x);
  return node.graph->executor->snapshot(x);
}

void finish_gradient(const Output& gradient) {
  GraphState& graph = *Access::edge(gradient).node->graph;
  const std::scoped_lock lock(graph.mutex);
  if (graph.is_eager()) graph.executor->finish(gradient);
}

Operation add_op(const Graph& graph, const OpDef& def, const Outputs& inputs,
                 const GivenAttrs& attrs, const std::string& name) {
  GraphState& state = Access::state(graph);
  const Transaction transaction(state);
  std::vector<const Output*> given;
  given.reserve(inputs.size());
  for (const Output& input : inputs) given.push_back(&input);
  return Access::operation(add_node(state, {def, given, attrs, name}));
}

Operation add_op(const Graph& graph, const OpDef& def, std::initializer_list<Arg> args,
                 const GivenAttrs& attrs, const std::string& name) {
  GraphState& state = Access::state(graph);
  const Transaction transaction(state);
  const ResolvedArgs resolved(state, def.type, args);
  return Access::operation(add_node(state, {def, resolved.outputs(), attrs, name}));
}

Output emit(const OpDef& def, std::initializer_list<Arg> args, const GivenAttrs& attrs) {
  GraphState& state = state_of(def.type, args);
  const Transaction transaction(state);
  const ResolvedArgs resolved(state, def.type, args);
  return Access::first_output(add_node(state, {def, resolved.outputs(), attrs}));
}

Output add_constant(GraphState& graph, const Tensor& value) {
  static const OpDef& def = find_op("Const");
  return Access::first_output(add_node(graph, {def, {}, {}, {}, &value}));
}

}  // namespace ebb
