#include "graph_def/export/writer.h"

#include <algorithm>

#include "graph/opaque.h"
#include "graph_def/encoding.h"
#include "graph_def/marks.h"
#include "graph_def/signatures.h"

namespace ebb::graph_def {
namespace {

bool uses_variable(const Node& node) {
  return node.def->role == Role::kVariable || names_variable(node.def->role);
}

std::vector<Edge> needs_of(const Node& node) {
  if (uses_variable(node)) return variable_op_needs(node);
  if (node.role() == Role::kList && !is_opaque(node)) return list_op_needs(node);
  return {node.given_inputs().begin(), node.given_inputs().end()};
}

Refs write_any_op(Writer& w) {
  const Node& node = w.node();
  if (is_opaque(node)) return write_opaque_op(w);
  if (uses_variable(node)) return write_variable_op(w);
  if (node.role() == Role::kList) return write_list_op(w);
  if (node.role() == Role::kControl) return write_control_op(w);
  return node.role() == Role::kCustom ? write_custom_op(w) : write_ordinary_op(w);
}

// TensorFlow takes only [A-Za-z0-9.][A-Za-z0-9_./>-]*.
std::string acceptable_name(std::string name) {
  const auto may_start = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.';
  };
  for (char& c : name) c = may_start(c) || c == '/' || c == '-' ? c : '_';
  return may_start(name[0]) ? name : "op" + name;
}

bool is_index_type(proto::DataType type) {
  return type == proto::DT_INT32 || type == proto::DT_INT64;
}

}  // namespace

proto::AttrValue type_attr(proto::DataType type) {
  proto::AttrValue value;
  value.set_type(type);
  return value;
}

std::vector<Node*> Writer::controls_of(const Node& node) const {
  std::vector<Node*> controls = node.context->controls;
  std::erase_if(controls, [&](const Node* control) {
    return control->function() != function_ || control->role() == Role::kArgument;
  });
  return controls;
}

// A loop that was written without a history that is now wanted is written again.
std::vector<Node*> Writer::missing_nodes(const std::vector<Edge>& values,
                                         const std::vector<Node*>& targets) {
  std::vector<Node*> missing;
  std::set<const Node*> seen;
  const auto want_value = [&](Edge edge) {
    used_.insert(edge);
    if (!written_.values.contains(edge) && seen.insert(edge.node).second)
      missing.push_back(edge.node);
  };
  const auto want_target = [&](Node* node) {
    if (!written_.targets.contains(node) && seen.insert(node).second) missing.push_back(node);
  };
  std::ranges::for_each(values, want_value);
  std::ranges::for_each(targets, want_target);
  for (size_t i = 0; i < missing.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
    const Node& node = *missing[i];
    std::ranges::for_each(needs_of(node), want_value);
    std::ranges::for_each(controls_of(node), want_target);
  }
  sort_by_age(missing);
  return missing;
}

void Writer::write(const std::vector<Edge>& values, const std::vector<Node*>& targets) {
  for (Node* node : missing_nodes(values, targets)) {
    node_ = node;
    try {
      const Refs outputs = write_any_op(*this);
      for (int i = 0; i < std::ssize(outputs) && i < std::ssize(node->outputs); ++i) {
        if (!outputs[i].node.empty()) written_.values.emplace(Edge{node, i}, outputs[i]);
      }
    } catch (const Error& error) {
      fail(error.code(), "{}: {}", node->label(), error.what());
    }
  }
  node_ = nullptr;
}

bool Writer::is_updated(const Node& variable) {
  if (!updated_) {
    std::set<const Node*> initializers;
    for (const auto& record : graph_.variables) initializers.insert(record.initializer);
    updated_.emplace();
    for (const auto& node : graph_.nodes) {
      if (node->role() != Role::kAssign || initializers.contains(node.get())) continue;
      updated_->insert(node->inputs[0].node);
    }
  }
  return updated_->contains(&variable);
}

std::string Writer::text_of(const Ref& ref) const {
  return function_ != nullptr ? ref.node + ref.in_function : input_text(ref.node, ref.index);
}

Ref Writer::value(Edge edge) {
  const Ref& ref = written_.values.at(edge);
  const bool is_variable =
      edge.node->role() == Role::kVariable || (ref.type == proto::DT_RESOURCE && find_handle(edge));
  return is_variable && function_ == nullptr ? start_value(*this, edge) : ref;
}

// No node takes the name of another operation, which may yet be written.
std::string Writer::take_name(const std::string& wanted) {
  const std::string stem = acceptable_name(wanted);
  for (int suffix = 0;; ++suffix) {
    std::string name = suffix == 0 ? stem : fmt::format("{}_{}", stem, suffix);
    const Node* holder = graph_.names.find(name);
    if ((holder == nullptr || holder == node_) && written_.names.insert(name).second) return name;
  }
}

// Ebb takes int32 and int64 alike, where TensorFlow may want one, or the same for several inputs.
Refs Writer::fitted(const proto::OpDef& signature, Refs inputs) {
  const Args& args = signature.input_arg();
  if (args.size() != std::ssize(inputs)) return inputs;
  std::set<std::string_view> wide;
  for (int i = 0; i < args.size(); ++i) {
    if (inputs[i].type == proto::DT_INT64) wide.insert(args[i].type_attr());
  }
  for (int i = 0; i < args.size(); ++i) {
    if (!is_index_type(inputs[i].type)) continue;
    if (is_index_type(args[i].type())) {
      inputs[i] = cast(inputs[i], args[i].type());
    } else if (!args[i].type_attr().empty() && wide.contains(args[i].type_attr())) {
      inputs[i] = cast(inputs[i], proto::DT_INT64);
    }
  }
  return inputs;
}

void Writer::connect(proto::NodeDef& def, const Refs& inputs,
                     const std::vector<std::string>& controls) const {
  for (const Ref& input : inputs) def.add_input(text_of(input));
  for (const std::string& control : std::set(controls.begin(), controls.end())) {
    def.add_input('^' + control);
  }
  if (node_ != nullptr) def.set_device(node_->context->device.str());
}

Refs Writer::append(std::string_view type, const std::string& name, const Refs& inputs,
                    const AttrValues& attrs, const std::vector<std::string>& controls) {
  const proto::OpDef* signature = find_signature(type);
  if (signature == nullptr) inexpressible("TensorFlow has no op {}.", type);
  const Refs fitting = fitted(*signature, inputs);
  proto::NodeDef& def = *nodes_.Add();
  def.set_name(take_name(name));
  def.set_op(std::string(type));
  connect(def, fitting, controls);
  def.mutable_attr()->insert(attrs.begin(), attrs.end());
  expect_utf8_names(def);
  DataTypes types;
  for (const Ref& input : fitting) types.push_back(input.type);
  infer_attrs(def, *signature, types);

  Refs outputs;
  for (const auto& arg : signature->output_arg()) {
    int place = 0;
    for (const proto::DataType one : types_of(def, *signature, arg)) {
      outputs.push_back({def.name(), static_cast<int>(outputs.size()), one,
                         fmt::format(":{}:{}", arg.name(), place++)});
    }
  }
  return outputs;
}

Ref Writer::add(std::string_view type, const Refs& inputs, const AttrValues& attrs,
                const std::vector<std::string>& controls) {
  // A function's own nodes are numbered, so that finding a free name takes one try.
  const std::string name = node_ != nullptr ? fmt::format("{}/_/{}", node_->name, type)
                                            : fmt::format("{}_{}", type, nodes_.size());
  return append(type, name, inputs, attrs, controls).at(0);
}

void Writer::add_context(AttrValues& attrs, std::vector<std::string>& controls) const {
  for (const Node* control : controls_of(*node_)) controls.push_back(written_.targets.at(control));
  for (const auto& [name, value] : node_->attrs) {
    if (is_kept_attr(name)) attrs.emplace(name, to_attr_value(value));
  }
  for (const Node* leader : node_->context->colocated) {
    const auto found = written_.targets.find(leader);
    if (found == written_.targets.end()) continue;
    attrs[kColocationAttr].mutable_list()->add_s(std::string(kColocationMark) + found->second);
  }
}

Refs Writer::finish(std::string_view type, const Refs& inputs, AttrValues attrs,
                    std::vector<std::string> controls) {
  add_context(attrs, controls);
  Refs outputs = append(type, node_->name, inputs, attrs, controls);
  written_.targets.emplace(node_, nodes_.rbegin()->name());
  return outputs;
}

Refs Writer::finish_as_given(proto::NodeDef node, const Refs& inputs, const DataTypes& outputs) {
  AttrValues attrs;
  std::vector<std::string> controls;
  add_context(attrs, controls);
  node.mutable_attr()->erase(kColocationAttr);
  node.mutable_attr()->insert(attrs.begin(), attrs.end());
  node.set_name(take_name(node_->name));
  node.clear_input();
  connect(node, inputs, controls);
  expect_utf8_names(node);
  written_.targets.emplace(node_, node.name());

  Refs refs;
  for (int i = 0; i < std::ssize(outputs); ++i) {
    refs.push_back({node.name(), i, outputs[i], fmt::format(":output:{}", i)});
  }
  *nodes_.Add() = std::move(node);
  return refs;
}

Ref Writer::constant(const Tensor& value) {
  return add("Const", {},
             {{"dtype", to_attr_value(value.dtype())}, {"value", to_attr_value(value)}});
}

Ref Writer::cast(const Ref& x, proto::DataType type) {
  return x.type == type ? x : add("Cast", {x}, {{"DstT", type_attr(type)}});
}

}  // namespace ebb::graph_def
