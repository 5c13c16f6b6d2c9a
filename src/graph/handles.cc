// Output and Operation: views of a Node.
#include <algorithm>
#include <ostream>

#include "graph/attributes.h"
#include "graph/executor.h"
#include "tensor/access.h"
#include "tensor/fail.h"

namespace ebb {
std::string name_of(const Node& node) {
  const std::scoped_lock lock(node.graph->mutex);
  if (!node.graph->is_eager()) return node.name;
  return node.graph->executor->roster.name_of(counted(const_cast<Node&>(node)));
}

const Attr* Node::find_attr(std::string_view key) const {
  for (const auto& attr : attrs) {
    if (attr.first == key) return &attr.second;
  }
  return nullptr;
}

std::string Node::label() const { return fmt::format("{} \"{}\"", def->type, name_of(*this)); }

std::string quoted_name(Edge edge) {
  const std::string name = name_of(*edge.node);
  return edge.index == 0 ? fmt::format("\"{}\"", name) : fmt::format("\"{}:{}\"", name, edge.index);
}

std::string to_string(Edge edge) { return quoted_name(edge) + ' ' + type_name(edge.type()); }

void Access::fail_handle(const Node* node, std::string_view handle) {
  if (node == nullptr)
    fail("This {} names nothing: it is default-constructed or moved from.", handle);
  fail("{} was taken out of its graph when the call that added it failed.", node->label());
}

// A static graph owns its nodes, so a handle shares the graph's count, and no destructor recurses.
std::shared_ptr<Node> Access::share(Node& node) {
  if (node.graph->is_eager()) return counted(node).shared_from_this();
  return {node.graph->shared_from_this(), &node};
}

Output Access::output(Edge edge) {
  Output output = first_output(share(*edge.node));
  output.index_ = edge.index;
  return output;
}

Operation Access::operation(Node& node) { return Operation(share(node)); }

Function Access::function(std::shared_ptr<const FunctionState> state) {
  Function function;
  function.state_ = std::move(state);
  return function;
}

Graph Output::graph() const { return Access::graph(*Access::edge(*this).node->graph); }
Operation Output::op() const { return Access::operation(*Access::edge(*this).node); }
int Output::index() const { return Access::edge(*this).index; }
std::string Output::name() const { return fmt::format("{}:{}", op().name(), index_); }
Shape Output::shape() const { return Access::edge(*this).type().shape; }

DType Output::dtype() const {
  const Type& type = Access::edge(*this).type();
  return type.list ? DType::kList : type.dtype;
}

Output Output::named(const std::string& name) const {
  Node& node = *Access::edge(*this).node;
  detail::check_name(name);
  const std::scoped_lock lock(node.graph->mutex);
  if (node.graph->is_eager()) {
    node.graph->executor->roster.rename(counted(node), node.context->name_prefix + name);
    return *this;
  }
  node.graph->names.erase(node);
  node.name = node.graph->names.unique(node.context->name_prefix + name);
  node.graph->names.insert(node);
  return *this;
}

Tensor Output::value() const {
  const Edge edge = Access::edge(*this);
  GraphState& graph = *edge.node->graph;
  if (!graph.is_eager()) {
    fail(Error::Code::kFailedPrecondition,
         "{} has no value(), since its graph is not eager. Fetch it with Session::run().",
         to_string(edge));
  }
  const std::scoped_lock lock(graph.mutex);
  return graph.executor->value(edge);
}

std::string to_string(const Output& output) {
  return output.same_as({}) ? "(no output)" : to_string(Access::edge(output));
}

std::ostream& operator<<(std::ostream& out, const Output& output) {
  return out << to_string(output);
}

Graph Operation::graph() const { return Access::graph(*Access::node(*this).graph); }
std::string Operation::name() const { return name_of(Access::node(*this)); }
std::string Operation::type() const { return std::string(Access::node(*this).def->type); }

Outputs Operation::inputs() const {
  Outputs inputs;
  for (const Edge edge : Access::node(*this).inputs) inputs.push_back(Access::output(edge));
  return inputs;
}

Outputs Operation::outputs() const {
  Outputs outputs(Access::node(*this).outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = output(static_cast<int>(i));
  return outputs;
}

Output Operation::input(int index) const {
  const Node& node = Access::node(*this);
  if (static_cast<size_t>(index) >= node.inputs.size()) {
    fail("{} has no input {}: it has {}.", node.label(), index, node.inputs.size());
  }
  return Access::output(node.inputs[index]);
}

Output Operation::output(int index) const {
  Node& node = Access::node(*this);
  if (static_cast<size_t>(index) >= node.outputs.size()) {
    fail("{} has no output {}: it has {}.", node.label(), index, node.outputs.size());
  }
  return Access::output({&node, index});
}

std::vector<Operation> Operation::control_inputs() const {
  std::vector<Operation> ops;
  for (Node* control : Access::node(*this).context->controls) {
    ops.push_back(Access::operation(*control));
  }
  return ops;
}

const Attr& Operation::find_attr(std::string_view name, const Attr& like) const {
  const Node& node = Access::node(*this);
  const Attr* attr = node.find_attr(name);
  if (attr == nullptr)
    fail(Error::Code::kNotFound, "{} has no attribute \"{}\".", node.label(), name);
  if (attr->index() != like.index()) {
    fail("{}: the attribute \"{}\" is {}, not {}.", node.label(), name, kind_of(*attr),
         kind_of(like));
  }
  return *attr;
}

Attrs Operation::attrs() const {
  const Node& node = Access::node(*this);
  return {node.attrs.begin(), node.attrs.end()};
}

std::string Operation::device() const { return Access::node(*this).context->device.str(); }

std::vector<std::string> Operation::colocation_groups() const {
  std::vector<std::string> groups;
  for (const Node* leader : Access::node(*this).context->colocated) {
    groups.push_back("loc:@" + name_of(*leader));
  }
  if (groups.empty()) groups.push_back("loc:@" + name());
  std::sort(groups.begin(), groups.end());
  return groups;
}

std::optional<Operation> Operation::original_op() const {
  Node* original = Access::node(*this).context->original;
  return original == nullptr ? std::nullopt : std::optional(Access::operation(*original));
}

}  // namespace ebb
