// Variables, reads and assignments.
//
// A variable is written as a reference variable, so that its name gives its value, unless it was
// read as a resource. TensorFlow updates those in place, so what reads a variable as Ebb does, at
// the start of the run, reads a copy, and the updates wait for that.
#include <algorithm>

#include "graph_def/export/writer.h"
#include "graph_def/marks.h"

namespace ebb::graph_def {
namespace {

bool has_flag(const Node& node, std::string_view name) {
  const Attr* value = node.find_attr(name);
  return value != nullptr && std::get<bool>(*value);
}

const detail::VariableRecord* record_of(const Node& variable) {
  const auto& records = variable.graph->variables;
  const auto found = std::ranges::lower_bound(records, variable.id, {},
                                              [](const auto& one) { return one.variable->id; });
  return found != records.end() && found->variable == &variable ? &*found : nullptr;
}

// TensorFlow cannot tell whether the same run initializes the variable, so it always does.
std::optional<Edge> initial_value_read(const Node& read) {
  if (read.role() != Role::kRead || !has_flag(read, "initial")) return std::nullopt;
  const detail::VariableRecord* record = record_of(*read.inputs[0].node);
  if (record == nullptr || record->initializer == nullptr) return std::nullopt;
  return record->initializer->inputs[1];
}

// A read of the latest value follows what the operation that it was made for already follows.
std::vector<Edge> earlier_operands(const Node& read) {
  constexpr int64_t kFurthest = 4096;
  std::vector<Edge> earlier;
  if (read.role() != Role::kRead || !has_flag(read, "latest")) return earlier;
  const auto& nodes = read.graph->nodes;
  for (int64_t id = read.id + 1; id < std::min(std::ssize(nodes), read.id + kFurthest); ++id) {
    const Node& user = *nodes[id];
    if (std::ranges::find(user.inputs, &read, &Edge::node) == user.inputs.end()) continue;
    for (const Edge input : user.inputs) {
      const Role role = input.node->role();
      if (input.node->id < read.id && role != Role::kVariable && role != Role::kPlaceholder &&
          user.role() == Role::kControl) {
        earlier.push_back(input);
      }
    }
    break;
  }
  return earlier;
}

Refs write_variable(Writer& w) {
  const Node& node = w.node();
  AttrValues attrs{{"dtype", to_attr_value(node.outputs[0].dtype)},
                   {"shape", to_attr_value(node.outputs[0].shape)}};
  const detail::VariableRecord* record = record_of(node);
  if (record == nullptr || !record->trainable) attrs[kTrainableAttr] = to_attr_value(false);
  if (is_resource(node)) attrs["shared_name"] = to_attr_value(node.name);
  return w.finish(is_resource(node) ? "VarHandleOp" : "VariableV2", {}, std::move(attrs));
}

Refs write_read(Writer& w) {
  const Node& node = w.node();
  if (const std::optional<Edge> initial = initial_value_read(node)) {
    return w.finish("Identity", {w.value(*initial)});
  }
  AttrValues attrs;
  std::vector<std::string> controls;
  if (has_flag(node, "latest")) attrs[kLatestAttr] = to_attr_value(true);
  for (const Edge earlier : earlier_operands(node))
    controls.push_back(w.written().values.at(earlier).node);
  const Ref handle = w.written().values.at(node.inputs[0]);
  if (handle.type == proto::DT_RESOURCE) {
    attrs["dtype"] = to_attr_value(node.outputs[0].dtype);
    return w.finish("ReadVariableOp", {handle}, attrs, controls);
  }
  if (attrs.empty() && node.context->controls.empty()) return w.finish("Identity", {w.input(0)});
  return w.finish("DeepCopy", {handle}, attrs, controls);
}

Refs write_assignment(Writer& w) {
  const Node& node = w.node();
  const Edge variable = node.inputs[0];
  Refs inputs{w.written().values.at(variable)};
  for (int i = 1; i < std::ssize(node.inputs); ++i) inputs.push_back(w.input(i));
  const std::string type(node.def->type);
  const detail::VariableRecord* record = record_of(*variable.node);
  const bool initializes = record != nullptr && record->initializer == &node;
  AttrValues attrs;
  if (initializes) attrs[kInitializerAttr] = to_attr_value(true);

  if (inputs[0].type != proto::DT_RESOURCE) {
    // Loading a value must work before the variable has one to copy.
    const bool loads = type == "Assign" && !node.inputs[1].node->depends_on_variable;
    std::vector<std::string> controls;
    if (!initializes && !loads) controls.push_back(w.value(variable).node);
    return w.finish(type, inputs, attrs, controls);
  }
  w.finish(type == "ScatterAdd" ? "ResourceScatterAdd" : type + "VariableOp", inputs, attrs);
  if (!w.is_used({const_cast<Node*>(&node), 0})) return {};
  return {w.add("ReadVariableOp", {inputs[0]}, {{"dtype", to_attr_value(node.outputs[0].dtype)}},
                {w.written().targets.at(&node)})};
}

// In a function, the last input is the variable's value so far, and the result is its next.
Refs write_in_function(Writer& w) {
  const Node& node = w.node();
  const std::string_view type = node.def->type;
  const Ref before = w.value(node.inputs.back());
  if (type == "ReadVariableOp") return w.finish("Identity", {before});
  if (type == "Assign") return w.finish("Identity", {w.input(1)});
  if (type != "ScatterAdd")
    return w.finish(type == "AssignAdd" ? "AddV2" : "Sub", {before, w.input(1)});
  const Ref indices = w.input(1);
  const auto like_rows = [&](const Ref& at) {
    return w.add("Shape", {w.add("GatherV2", {before, at, w.constant(0)})});
  };
  const Ref flat = w.add("Reshape", {indices, w.constant(Tensor({1}, {-1}))});
  const Ref updates = w.add("BroadcastTo", {w.input(2), like_rows(indices)});
  return w.finish("TensorScatterAdd", {before, w.add("ExpandDims", {flat, w.constant(1)}),
                                       w.add("Reshape", {updates, like_rows(flat)})});
}

}  // namespace

std::vector<Edge> variable_op_needs(const Node& node) {
  if (node.has_hidden_input()) return {node.inputs.begin() + 1, node.inputs.end()};
  if (const std::optional<Edge> initial = initial_value_read(node)) return {*initial};
  std::vector<Edge> needs = earlier_operands(node);
  needs.insert(needs.end(), node.inputs.begin(), node.inputs.end());
  return needs;
}

Ref start_value(Writer& w, Edge handle) {
  Ref ref = w.written().values.at(handle);
  if (ref.type == proto::DT_RESOURCE) {
    return w.add("ReadVariableOp", {ref}, {{"dtype", to_attr_value(handle.type().dtype)}});
  }
  if (!w.is_updated(*handle.node)) return ref;
  auto& starts = w.written().starts;
  if (!starts.contains(handle.node)) starts.emplace(handle.node, w.add("DeepCopy", {ref}));
  return starts.at(handle.node);
}

Refs write_variable_op(Writer& w) {
  const Node& node = w.node();
  if (node.has_hidden_input()) return write_in_function(w);
  if (node.role() == Role::kVariable) return write_variable(w);
  return node.role() == Role::kRead ? write_read(w) : write_assignment(w);
}

}  // namespace ebb::graph_def
