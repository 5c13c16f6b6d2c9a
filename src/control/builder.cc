#include "control/builder.h"

#include <algorithm>
#include <map>
#include <set>

#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ebb/ops/random.h"
#include "graph/emit.h"
#include "tensor/fail.h"

namespace ebb::control {
namespace {

// Where `edge` is among a function's values, or -1.
int place_among_values(const FunctionState& function, Edge edge) {
  const auto older = [](Edge a, Edge b) {
    return std::pair(a.node->id, a.index) < std::pair(b.node->id, b.index);
  };
  const auto found = std::lower_bound(function.values.begin(), function.values.end(), edge, older);
  if (found == function.values.end() || *found != edge) return -1;
  return static_cast<int>(found - function.values.begin());
}

// Planning, running and differentiating a function each recurse into those that it holds.
void expect_shallow(const FunctionState* parent) {
  constexpr int kDeepest = 100;
  for (int depth = 1; parent != nullptr; parent = parent->parent) {
    if (++depth > kDeepest) fail("Loops, branches and calls nest at most {} deep.", kDeepest);
  }
}

// How a gradient's function comes by a value that its forward operation had.
class ForwardValues {
 public:
  enum class Way { kCapture, kElement, kComputeAgain };
  struct Source {
    Way way;
    Edge outer;
  };

  ForwardValues(Node* forward, int part) {
    if (forward == nullptr) return;
    add(*forward, Layout(*forward).parts[part]);
    // The gradient of a gradient may read what only the first function has a history of.
    for (size_t i = 0; i < owners_.size(); ++i) {
      const Owner owner = owners_[i];
      for (int input = owner.part.elements; input < owner.part.captures; ++input) {
        add_producer(owner.node->inputs[input]);
      }
    }
  }

  Source find(Edge edge) const {
    if (const auto found = parameters_.find(edge); found != parameters_.end()) return found->second;
    const FunctionState* function = edge.node->function();
    if (owners_.empty() || function == nullptr || !function->is_closed)
      return {Way::kCapture, edge};
    const int place = place_among_values(*function, edge);
    if (place < 0) return {Way::kComputeAgain, edge};
    const Owner* owner = owner_of(function);
    if (owner == nullptr) return {Way::kCapture, edge};  // For an enclosing gradient to find.
    return {Way::kElement, {owner->node, owner->part.histories + place}};
  }

 private:
  struct Owner {
    Node* node;
    Layout::Part part;
  };

  const Owner* owner_of(const FunctionState* function) const {
    const auto found = std::find_if(owners_.begin(), owners_.end(), [&](const Owner& one) {
      return one.part.function == function;
    });
    return found == owners_.end() ? nullptr : &*found;
  }

  void add(Node& node, const Layout::Part& part) {
    owners_.push_back({&node, part});
    int input = part.elements;
    for (const Edge element : part.function->elements) {
      parameters_.try_emplace(element, Source{Way::kElement, node.inputs[input++]});
    }
    for (const Edge capture : part.function->captures) {
      parameters_.try_emplace(capture, Source{Way::kCapture, node.inputs[input++]});
    }
  }

  void add_producer(Edge list) {
    if (list.node->role() != Role::kControl) return;
    for (const Layout::Part& part : Layout(*list.node).parts) {
      const auto place = static_cast<size_t>(list.index - part.histories);
      if (place < part.function->values.size() && owner_of(part.function) == nullptr) {
        add(*list.node, part);
      }
    }
  }

  std::vector<Owner> owners_;
  std::map<Edge, Source> parameters_;
};

// Finds a function's parameters, and which of its values vary.
class Closer {
 public:
  Closer(Closure& closure, const FunctionBuilder::Options& options)
      : closure_(closure),
        function_(*closure.function),
        repeats_(options.repeats),
        forward_(options.forward, options.part) {}

  /// Takes the function's own nodes, oldest first. Returns whether it varies.
  bool add(Node& node) {
    bool varying = node.role() == Role::kArgument || node.role() == Role::kCustom ||
                   node.role() == Role::kList || node.role() == Role::kControl;
    for (const Edge input : node.inputs) varying |= use(input);
    if (varying) varying_.insert(&node);
    if (!contexts_.insert(node.context.get()).second) return varying;
    for (Node* control : node.context->controls) {
      if (control->function() != &function_)
        closure_.controls.push_back(Access::operation(*control));
    }
    return varying;
  }

  /// Returns whether it varies.
  bool use(Edge edge) {
    if (edge.node->function() == &function_) return varying_.contains(edge.node);
    for (std::vector<Edge> pending{edge}; !pending.empty();) {
      const Edge next = pending.back();
      pending.pop_back();
      if (!outer_.contains(next)) outer_[next] = bind(next, pending);
    }
    return outer_[edge];
  }

 private:
  bool bind(Edge edge, std::vector<Edge>& pending) {
    const ForwardValues::Source source = forward_.find(edge);
    if (source.way == ForwardValues::Way::kComputeAgain) {
      pending.insert(pending.end(), edge.node->inputs.begin(), edge.node->inputs.end());
      return false;
    }
    const bool element = source.way == ForwardValues::Way::kElement;
    (element ? function_.elements : function_.captures).push_back(edge);
    (element ? closure_.elements : closure_.captures).push_back(Access::output(source.outer));
    return element || (!repeats_ && edge.node->role() != Role::kConstant);
  }

  Closure& closure_;
  FunctionState& function_;
  bool repeats_;
  ForwardValues forward_;
  std::map<Edge, bool> outer_;
  std::set<const Node*> varying_;
  std::set<const Context*> contexts_;
};

}  // namespace

FunctionBuilder::FunctionBuilder(const Graph& graph, const Options& options)
    : graph_(graph),
      options_(options),
      closure_{std::make_shared<FunctionState>()},
      first_node_(Access::state(graph).nodes.size()) {
  Context context = Access::context(graph);
  expect_shallow(context.function.get());
  FunctionState& function = *closure_.function;
  function.graph = Access::state(graph).weak_from_this();
  function.parent = context.function.get();
  function.description = options.description;
  function.is_gradient = options.forward != nullptr;
  context.function = closure_.function;
  context.name_prefix = options.scope;
  context.controls.clear();  // The operation waits for them.
  entered_.emplace(graph, std::move(context));
}

Output FunctionBuilder::add_state(const Output& like, const std::string& name) {
  Output argument = add_argument(graph_, Access::edge(like).type(), name);
  closure_.function->state.push_back(Access::edge(argument));
  return argument;
}

Outputs FunctionBuilder::add_states(const Outputs& initial) {
  Outputs state;
  for (const Output& value : initial) state.push_back(add_state(value, "state"));
  return state;
}

Output FunctionBuilder::add_element(const Output& list, const Type& like, const std::string& name) {
  Output argument = add_argument(graph_, like, name);
  closure_.function->elements.push_back(Access::edge(argument));
  closure_.elements.push_back(list);
  return argument;
}

Edge FunctionBuilder::keep(const Output& value) {
  return kept_.emplace_back(Access::edge(identity(value)));
}

Closure FunctionBuilder::close(const Outputs& results, bool with_histories) {
  FunctionState& function = *closure_.function;
  GraphState& graph = Access::state(graph_);
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string user = fmt::format("Result {} of {}", i, function.description);
    if (results[i].same_as({})) fail("{} names nothing: it is a default-constructed Output.", user);
    const Edge result = Access::edge(results[i]);
    if (result.node->graph != &graph) fail("{}, {}, is from another graph.", user, results[i]);
    expect_visible(user, *result.node, &function);
    function.results.push_back(result);
  }
  entered_.reset();

  for (auto& [variable, versions] : std::exchange(function.versions, {})) {
    std::erase_if(versions, [](const Node* node) { return node->removed; });
    if (versions.empty()) continue;
    function.variables.push_back({variable, {versions.front(), 0}, {versions.back(), 0}});
  }
  std::ranges::sort(function.variables, {}, [](const auto& use) { return use.variable->id; });
  if (function.draw.node != nullptr && function.draw.node->removed) function.draw = {};

  Closer closer(closure_, options_);
  auto kept = kept_.begin();
  for (size_t at = first_node_; at < graph.nodes.size(); ++at) {
    Node& node = *graph.nodes[at];
    if (node.function() != &function) continue;
    const bool is_kept = kept != kept_.end() && kept->node == &node;
    if (is_kept) ++kept;
    if ((!closer.add(node) && !is_kept) || !with_histories) continue;
    for (int i = 0; i < std::ssize(node.outputs); ++i) function.values.push_back({&node, i});
  }
  for (const Edge result : function.results) closer.use(result);
  function.is_closed = true;
  return std::move(closure_);
}

std::string name_to_come(const Graph& graph, const std::string& wanted) {
  GraphState& state = Access::state(graph);
  return state.names.unique(state.context()->name_prefix + wanted);
}

Outputs Added::results() const {
  Outputs results;
  const int count = Layout(Access::node(op)).results;
  for (int i = 0; i < count; ++i) results.push_back(op.output(i));
  if (assignments.empty()) return results;
  const Scope after = op.graph().control_dependencies(assignments);
  for (Output& result : results) result = identity(result);
  return results;
}

Output Added::history(Edge value, int part) const {
  const Layout::Part place = Layout(Access::node(op)).parts[part];
  return op.output(place.histories + place_among_values(*place.function, value));
}

Added add_control(const Graph& graph, Construct construct, const Outputs& leading,
                  const std::vector<Closure>& closures, Attrs attrs, const std::string& name) {
  std::vector<const FunctionState*> functions;
  std::vector<Operation> controls;
  std::set<const Node*> assigned;
  for (const std::string& attr : function_attrs(construct)) {
    const Closure& closure = closures[functions.size()];
    functions.push_back(closure.function.get());
    attrs[attr] = Access::function(closure.function);
    controls.insert(controls.end(), closure.controls.begin(), closure.controls.end());
    for (const auto& use : closure.function->variables) {
      if (use.exit != use.entry) assigned.insert(use.variable);
    }
  }
  const Layout layout(construct, functions);
  const Scope after = graph.control_dependencies(controls);
  Context context = Access::context(graph);
  context.name_prefix = name_to_come(graph, name) + '/';

  Outputs inputs = leading;
  {
    const Scope inside = Access::enter(graph, context);
    for (Node* variable : layout.variables) {
      const Output read = Access::output({variable, 0});
      // An assignment builds on those before it. A mere read sees only what it depends on.
      const Attrs which{{"latest", assigned.contains(variable)}};
      inputs.push_back(graph.add("ReadVariableOp", {read}, which).output(0));
    }
    if (layout.salt >= 0) {
      const Output draw = random_uniform(graph, Shape(), DType::kFloat64);
      inputs.push_back(cast(draw * 0x1p53, DType::kInt64));
    }
  }
  for (const Closure& closure : closures) {
    inputs.insert(inputs.end(), closure.elements.begin(), closure.elements.end());
    inputs.insert(inputs.end(), closure.captures.begin(), closure.captures.end());
  }

  Added added{add_op(graph, op_def(construct), inputs, attrs, name)};
  const Scope inside = Access::enter(graph, context);
  for (Node* variable : layout.variables) {
    if (!assigned.contains(variable)) continue;
    const Output value = added.op.output(layout.results + layout.number_of(variable));
    added.assignments.push_back(Access::variable(*variable).assign(value).op());
  }
  return added;
}

std::vector<Operation> assignments_after(const Node& node) {
  const auto& nodes = node.graph->nodes;
  std::vector<Operation> assignments;
  for (auto at = static_cast<size_t>(node.id) + 1; at < nodes.size(); ++at) {
    Node& next = *nodes[at];
    if (next.role() != Role::kAssign || next.inputs[1].node != &node ||
        next.inputs[1].index < Layout(node).results) {
      break;
    }
    assignments.push_back(Access::operation(next));
  }
  return assignments;
}

}  // namespace ebb::control
