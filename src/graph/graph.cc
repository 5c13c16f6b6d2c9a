// Graph: adding by type name, looking up, and scopes.
#include <algorithm>
#include <charconv>

#include "graph/emit.h"
#include "graph/executor.h"
#include "graph/function.h"
#include "graph/registry.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

Node& member(const Graph& graph, const Operation& op, std::string_view scope) {
  Node& node = Access::node(op);
  if (node.graph != &Access::state(graph))
    fail("{}: {} is from another graph.", scope, node.label());
  return node;
}

std::shared_ptr<const Context> holding_its_nodes(Context context) {
  struct Holder {
    Context context;
    std::vector<Operation> held;
  };
  const auto holder = std::make_shared<Holder>(Holder{std::move(context), {}});
  const auto hold = [&](Node* node) { holder->held.push_back(Access::operation(*node)); };
  std::for_each(holder->context.colocated.begin(), holder->context.colocated.end(), hold);
  std::for_each(holder->context.controls.begin(), holder->context.controls.end(), hold);
  if (holder->context.original != nullptr) hold(holder->context.original);
  return {holder, &holder->context};
}

}  // namespace

void sort_by_age(std::vector<Node*>& nodes) {
  std::ranges::sort(nodes, {}, &Node::id);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
}

Graph::Graph() : state_(std::make_shared<GraphState>()) {}

Operation Graph::add(std::string_view type, const Outputs& inputs, const Attrs& attrs,
                     const std::string& name) const {
  return add_op(*this, find_op(type), inputs, attrs, name);
}

Operation Graph::operation(std::string_view name) const {
  const std::scoped_lock lock(state_->mutex);
  if (state_->is_eager()) {
    if (auto node = state_->executor->roster.find(name)) return Access::operation(std::move(node));
  } else if (Node* node = state_->names.find(name)) {
    return Access::operation(*node);
  }
  fail(Error::Code::kNotFound, "The graph has no operation named \"{}\".{}", name,
       state_->is_eager() ? " An eager graph forgets those that no handle can reach." : "");
}

Output Graph::output(std::string_view name) const {
  const size_t colon = name.find(':');
  int index = 0;
  if (colon != std::string_view::npos) {
    const char* end = name.data() + name.size();
    const std::from_chars_result parsed = std::from_chars(name.data() + colon + 1, end, index);
    if (parsed.ec != std::errc() || parsed.ptr != end) {
      fail("\"{}\" is not the name of an output, such as \"x\" or \"x:1\".", name);
    }
  }
  return operation(name.substr(0, colon)).output(index);
}

std::vector<Operation> Graph::operations() const {
  const std::scoped_lock lock(state_->mutex);
  std::vector<Operation> ops;
  if (state_->is_eager()) {
    for (auto& node : state_->executor->roster.all())
      ops.push_back(Access::operation(std::move(node)));
    return ops;
  }
  ops.reserve(state_->nodes.size());
  for (const auto& node : state_->nodes) ops.push_back(Access::operation(*node));
  return ops;
}

std::shared_ptr<const Context> GraphState::context() const {
  // It is never destroyed, so nodes need not count their references to it.
  static const std::shared_ptr<const Context> kOutermost(std::shared_ptr<void>(), new Context());
  if (scopes.empty()) return kOutermost;
  const auto found = scopes.find(std::this_thread::get_id());
  return found == scopes.end() ? kOutermost : found->second.back();
}

Context Access::context(const Graph& graph) {
  const std::scoped_lock lock(graph.state_->mutex);
  return *graph.state_->context();
}

Scope Access::enter(const Graph& graph, Context context) {
  if (graph.state_->is_eager()) return {graph.state_, holding_its_nodes(std::move(context))};
  return {graph.state_, std::make_shared<const Context>(std::move(context))};
}

Scope::Scope(std::shared_ptr<GraphState> graph, std::shared_ptr<const Context> context)
    : graph_(std::move(graph)), context_(std::move(context)), thread_(std::this_thread::get_id()) {
  const std::scoped_lock lock(graph_->mutex);
  // A failed allocation must not leave an empty stack.
  const auto [stack, first] = graph_->scopes.try_emplace(thread_, 1, context_);
  if (!first) stack->second.push_back(context_);
}

Scope::~Scope() {
  const std::scoped_lock lock(graph_->mutex);
  const auto stack = graph_->scopes.find(thread_);
  std::erase(stack->second, context_);
  if (stack->second.empty()) graph_->scopes.erase(stack);
}

Scope Graph::name_scope(const std::string& name) const {
  detail::check_name(name);
  Context context = Access::context(*this);
  context.name_prefix += name.ends_with('/') ? name : name + '/';
  return Access::enter(*this, std::move(context));
}

Scope Graph::device(const std::string& device) const {
  Context context = Access::context(*this);
  context.device = device.empty() ? DeviceName() : DeviceName::parse(device).within(context.device);
  return Access::enter(*this, std::move(context));
}

Scope Graph::colocate_with(const Operation& op) const {
  Node& node = member(*this, op, "colocate_with");
  const std::vector<Node*>& leaders = node.context->colocated;
  Context context = Access::context(*this);
  context.device = node.context->device;
  context.colocated.insert(context.colocated.end(), leaders.begin(), leaders.end());
  if (leaders.empty()) context.colocated.push_back(&node);
  sort_by_age(context.colocated);
  return Access::enter(*this, std::move(context));
}

Scope Graph::control_dependencies(const std::vector<Operation>& ops) const {
  Context context = Access::context(*this);
  for (const Operation& op : ops) {
    Node& control = member(*this, op, "control_dependencies");
    expect_visible("control_dependencies", control, context.function.get());
    context.controls.push_back(&control);
  }
  sort_by_age(context.controls);
  return Access::enter(*this, std::move(context));
}

Scope Graph::override_gradient(const std::string& type, const std::string& registered_name) const {
  find_op(type);  // A misspelt type would silently override nothing.
  Context context = Access::context(*this);
  context.gradient_overrides[type] = registered_name;
  return Access::enter(*this, std::move(context));
}

}  // namespace ebb
