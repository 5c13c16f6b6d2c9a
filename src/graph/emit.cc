// Adding a node to a graph, and taking it out again.
#include "graph/emit.h"

#include <algorithm>
#include <exception>

#include "graph/attributes.h"
#include "graph/function.h"
#include "tensor/elements.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

std::optional<Tensor> known_value(Edge edge) {
  if (edge.node->role() == Role::kConstant) return std::get<Tensor>(*edge.node->find_attr("value"));
  const Type& type = edge.type();
  if (type.shape.elements() != static_cast<int64_t>(type.ints.size())) return std::nullopt;
  if (type.dtype == DType::kString) return std::nullopt;
  Dims values;
  for (const std::optional<int64_t> value : type.ints) {
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return Tensor(type.shape, values).cast(type.dtype);
}

std::vector<InputType> static_types(const Node& node) {
  std::vector<InputType> types;
  types.reserve(node.inputs.size());
  for (const Edge x : node.inputs)
    types.push_back({x.type().dtype, x.type().shape, x.node, x.index});
  return types;
}

class StaticSignature final : public Signature {
 public:
  explicit StaticSignature(const Node& node) : Signature(node, static_types(node)) {}

  const SomeInts& passed_ints(int i) const override { return node().inputs[i].type().ints; }

 private:
  std::optional<Tensor> value(int i, bool /*required*/) const override {
    std::optional<Tensor> known = known_value(node().inputs[i]);
    if (known && known->size() > 0) pin(*node().inputs[i].node);
    return known;
  }

  const SomeInts& used_ints(int i) const override {
    if (!passed_ints(i).empty()) pin(*node().inputs[i].node);
    return passed_ints(i);
  }
};

bool takes_lists(const OpDef& def) {
  return def.passes_lists || def.role == Role::kList || def.role == Role::kControl;
}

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

void check_inputs(const Node& node, const Signature& op) {
  const Arity arity = node.def->inputs;
  const int count = op.input_count();
  if (count < arity.least || count > arity.most) {
    const int bound = count < arity.least ? arity.least : arity.most;
    op.fail("it takes {}{} input{}, not {}.",
            arity.least == arity.most ? ""
            : count < bound           ? "at least "
                                      : "at most ",
            bound, bound == 1 ? "" : "s", count);
  }
  for (int i = 0; i < count; ++i) {
    const Node& producer = *node.inputs[i].node;
    if (producer.graph != node.graph) op.fail("{} is from another graph.", op.input(i));
    if (producer.function() != nullptr && producer.function() != node.function()) {
      expect_visible(node.label(), producer, node.function());
    }
    if (node.inputs[i].type().list && !takes_lists(*node.def)) {
      op.fail("{} is not a tensor. Use TensorArray's read() or stack().", op.input(i));
    }
  }
  if ((node.def->role == Role::kAssign || node.def->role == Role::kRead) &&
      node.inputs[0].node->role() != Role::kVariable) {
    op.fail("{} is not a variable.", op.input(0));
  }
}

// Keeps Type::ints only where they say something, and wraps them as the dtype would.
void tidy_ints(Type& type) {
  SomeInts& ints = type.ints;
  const auto count = static_cast<int64_t>(ints.size());
  const bool index = type.dtype == DType::kInt32 || type.dtype == DType::kInt64;
  if (!index || count > kMostKnownInts || count != type.shape.elements() ||
      std::count(ints.begin(), ints.end(), std::nullopt) == count) {
    ints = SomeInts();
  }
  for (std::optional<int64_t>& value : ints) {
    if (value && type.dtype == DType::kInt32) value = static_cast<int32_t>(*value);
  }
}

}  // namespace

Transaction::Transaction(const Graph& graph)
    : graph_(graph), exceptions_(std::uncaught_exceptions()) {
  GraphState& state = Access::state(graph_);
  state.mutex.lock();
  nodes_ = state.nodes.size();
  pins_ = state.pins.size();
}

Transaction::~Transaction() {
  GraphState& state = Access::state(graph_);
  const std::scoped_lock lock(std::adopt_lock, state.mutex);
  if (std::uncaught_exceptions() == exceptions_) return;
  for (; state.pins.size() > pins_; state.pins.pop_back()) state.pins.back()->pinned = false;
  for (; state.nodes.size() > nodes_; state.nodes.pop_back()) {
    state.names.erase(*state.nodes.back());
    state.nodes.back()->removed = true;
    state.removed.push_back(std::move(state.nodes.back()));
  }
  while (!state.variables.empty() && state.variables.back().variable->removed) {
    state.variables.pop_back();
  }
}

void pin(Node& node) {
  for (std::vector<Node*> pending{&node}; !pending.empty();) {
    Node* next = pending.back();
    pending.pop_back();
    if (next->pinned) continue;
    next->pinned = true;
    next->graph->pins.push_back(next);
    if (next->role() == Role::kShapeOnly) continue;
    for (const Edge input : next->inputs) {
      if (!input.type().ints.empty()) pending.push_back(input.node);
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

Operation add_op(const Graph& graph, const OpDef& def, const Outputs& inputs, const Attrs& attrs,
                 const std::string& name) {
  const Transaction transaction(graph);
  GraphState& state = Access::state(graph);
  if (!name.empty()) detail::check_name(name);

  auto node = std::make_unique<Node>();
  node->graph = &state;
  node->def = &def;
  node->context = context_for(def, state);
  node->name = state.names.unique(node->context->name_prefix +
                                  (name.empty() ? std::string(def.type) : name));
  node->depends_on_variable = def.role == Role::kVariable;
  node->inputs.reserve(inputs.size());
  for (const Output& input : inputs) {
    if (input.same_as({})) {
      fail("{}: input {} names nothing: it is a default-constructed Output.", node->label(),
           node->inputs.size());
    }
    node->inputs.push_back(Access::edge(input));
    node->depends_on_variable |= node->inputs.back().node->depends_on_variable;
  }

  const StaticSignature signature(*node);
  check_inputs(*node, signature);
  set_attrs(*node, attrs, signature);
  node->outputs = infer(*node, signature);
  for (Type& type : node->outputs) {
    if (type.dtype < DType::kFloat32 || type.dtype > DType::kFloat16) {
      signature.fail("a tensor cannot hold {}.", type.dtype);
    }
    tidy_ints(type);
  }
  check_derived_attrs(*node, signature);
  if (node->has_hidden_input()) add_hidden_input(graph, *node);

  // A custom op's inference may have added nodes, and taken the name.
  if (def.role == Role::kCustom) node->name = state.names.unique(node->name);
  node->id = std::ssize(state.nodes);
  state.names.insert(*state.nodes.emplace_back(std::move(node)));
  return Access::operation(*state.nodes.back());
}

Operation add_op(const Graph& graph, const OpDef& def, std::initializer_list<Arg> args,
                 const Attrs& attrs, const std::string& name) {
  const Transaction transaction(graph);
  return add_op(graph, def, resolve(graph, def.type, args), attrs, name);
}

Output emit(const OpDef& def, std::initializer_list<Arg> args, const Attrs& attrs) {
  return add_op(graph_of(def.type, args), def, args, attrs).output(0);
}

}  // namespace ebb
