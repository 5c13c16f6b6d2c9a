#include "c_api/graph.h"

#include <algorithm>
#include <cctype>

#include "c_api/buffer.h"
#include "graph/emit.h"
#include "graph_def/encoding.h"
#include "graph_def/signatures.h"

void TF_Operation::add_control(TF_Operation* control) {
  if (std::ranges::find(controls, control) == controls.end()) controls.push_back(control);
}

std::string TF_Operation::label() const { return fmt::format("{} \"{}\"", def.op(), def.name()); }

ebb::c_api::proto::NodeDef TF_Operation::node_def() const {
  ebb::c_api::proto::NodeDef node = def;
  for (const TF_Output input : inputs) node.add_input(ebb::c_api::name_of(input));
  for (const TF_Operation* control : controls) node.add_input('^' + control->def.name());
  return node;
}

namespace ebb::c_api {
namespace {

constexpr int kReference = proto::DT_FLOAT_REF - proto::DT_FLOAT;

// `types`, with those of the arguments that are references marked so.
std::vector<TF_DataType> with_references(const TF_Operation& oper, const graph_def::Args& args,
                                         const graph_def::DataTypes& types) {
  std::vector<TF_DataType> result;
  for (const proto::DataType type : types) result.push_back(static_cast<TF_DataType>(type));
  size_t at = 0;
  for (const proto::OpDef::ArgDef& arg : args) {
    const size_t end = at + graph_def::types_of(oper.def, *oper.signature, arg).size();
    for (; at < std::min(end, result.size()); ++at) {
      if (arg.is_ref()) result[at] = static_cast<TF_DataType>(result[at] + kReference);
    }
  }
  return result;
}

void expect_references(const TF_Operation& oper) {
  for (size_t i = 0; i < oper.inputs.size(); ++i) {
    const TF_Output input = oper.inputs[i];
    if (oper.input_types[i] < kReference || input.oper->table == nullptr) continue;
    if (input.oper->signature == nullptr || TF_OperationOutputType(input) > kReference) continue;
    refuse(TF_INVALID_ARGUMENT, "{}: input {} must be a reference variable, but is {}.",
           oper.label(), i, input.oper->label());
  }
}

void infer_attrs(TF_Operation& oper, const graph_def::DataTypes& inputs) {
  try {
    graph_def::infer_attrs(oper.def, *oper.signature, inputs);
  } catch (const Error& error) {
    throw Error(error.code(), oper.label() + ": " + error.what());
  }
}

void add_defaults(proto::NodeDef& node, const proto::OpDef& signature) {
  for (const proto::OpDef::AttrDef& attr : signature.attr()) {
    if (attr.has_default_value()) node.mutable_attr()->insert({attr.name(), attr.default_value()});
  }
}

void expect_output(const TF_Operation& reader, TF_Output input) {
  if (input.index >= 0 && input.index < TF_OperationNumOutputs(input.oper)) return;
  refuse(TF_INVALID_ARGUMENT, "{}: it reads output {} of {}, which has {}.", reader.label(),
         input.index, input.oper->label(), TF_OperationNumOutputs(input.oper));
}

}  // namespace

NodeTable::NodeTable() : importer_(graph_) { versions_.set_producer(graph_def::kProducerVersion); }

void NodeTable::convert(TF_Operation& oper, const graph_def::DataTypes& types_as_used) {
  Outputs inputs;
  graph_def::DataTypes types;
  for (const TF_Output input : oper.inputs) {
    if (input.oper->table == nullptr) {  // It closes a loop, whose other end has the same type.
      types.push_back(types.empty() ? proto::DT_INVALID : types.back());
      continue;
    }
    expect_output(oper, input);
    inputs.push_back(input.oper->shaped[input.index]);
    types.push_back(input.oper->imported.types[input.index]);
  }
  std::vector<Operation> controls;
  for (const TF_Operation* control : oper.controls) {
    if (control->table != nullptr) controls.push_back(control->imported.op);
  }

  const graph_def::Args none;
  oper.signature = signature(oper.def.op());
  if (oper.signature != nullptr) {
    infer_attrs(oper, types);
    add_defaults(oper.def, *oper.signature);
  }
  oper.input_types =
      with_references(oper, oper.signature != nullptr ? oper.signature->input_arg() : none, types);
  expect_references(oper);

  oper.imported = importer_.add(oper.def, inputs, controls, types_as_used);
  oper.output_types = with_references(
      oper, oper.signature != nullptr ? oper.signature->output_arg() : none, oper.imported.types);
  oper.shaped = oper.imported.outputs;
  oper.consumers.resize(oper.shaped.size());
  oper.table = this;
}

void NodeTable::add(Operations added, const TypesByName& types_as_used,
                    const std::function<void()>& last_check) {
  for (const auto& oper : added) {
    graph_def::expect_utf8_names(oper->def);
    if (const TF_Operation* other = find(oper->def.name())) {
      refuse(TF_INVALID_ARGUMENT, "{}: the graph already has {}.", oper->label(), other->label());
    }
  }
  const Transaction transaction(graph_);
  for (const auto& oper : added) {
    const auto used = types_as_used.find(oper->def.name());
    convert(*oper, used != types_as_used.end() ? used->second : graph_def::DataTypes());
  }
  for (const auto& oper : added) {
    for (const TF_Output input : oper->inputs) expect_output(*oper, input);
  }
  last_check();

  // All are owned before any is linked to, so that running out of memory leaves nothing dangling.
  const size_t first = operations_.size();
  operations_.insert(operations_.end(), std::make_move_iterator(added.begin()),
                     std::make_move_iterator(added.end()));
  for (const auto& oper : std::span(operations_).subspan(first)) {
    by_name_[oper->def.name()] = oper.get();
    for (int i = 0; i < std::ssize(oper->inputs); ++i) {
      oper->inputs[i].oper->consumers[oper->inputs[i].index].push_back({oper.get(), i});
    }
    for (TF_Operation* control : oper->controls) control->control_outputs.push_back(oper.get());
  }
}

void NodeTable::add_functions(const proto::FunctionDefLibrary& library) {
  importer_.add_functions(library);
  for (const proto::FunctionDef& function : library.function()) {
    function_signatures_.emplace(function.signature().name(), function.signature());
  }
}

void NodeTable::merge_versions(const proto::VersionDef& imported) {
  versions_.set_producer(std::min(versions_.producer(), imported.producer()));
  versions_.set_min_consumer(std::max(versions_.min_consumer(), imported.min_consumer()));
}

TF_Operation* NodeTable::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? found->second : nullptr;
}

bool NodeTable::uses(const std::string& name) const {
  const auto inside = by_name_.lower_bound(name + '/');
  return find(name) != nullptr ||
         (inside != by_name_.end() && inside->first.starts_with(name + '/'));
}

const proto::OpDef* NodeTable::signature(std::string_view type) const {
  const auto function = function_signatures_.find(type);
  return function != function_signatures_.end() ? &function->second
                                                : graph_def::find_signature(type);
}

const TF_Operation& NodeTable::member(const TF_Operation* oper, std::string_view what) const {
  if (given(oper, what).table != this) {
    refuse(TF_INVALID_ARGUMENT, "{} is {}, which is from another graph.", what, oper->label());
  }
  return *oper;
}

const Output& NodeTable::member(TF_Output output, std::string_view what,
                                TF_Code if_no_such_index) const {
  const Outputs& all = member(output.oper, what).imported.outputs;
  if (output.index < 0 || output.index >= std::ssize(all)) {
    refuse(if_no_such_index, "{} is output {} of {}, which has {}.", what, output.index,
           output.oper->label(), all.size());
  }
  return all[output.index];
}

std::string name_of(TF_Output output) {
  return graph_def::input_text(output.oper->def.name(), output.index);
}

void expect_valid_prefix(std::string_view prefix) {
  const auto is_allowed = [](unsigned char c, std::string_view marks) {
    return (c < 0x80 && std::isalnum(c) != 0) || marks.find(c) != std::string_view::npos;
  };
  if (!prefix.empty() && is_allowed(prefix[0], ".") &&
      std::ranges::all_of(prefix, [&](char c) { return is_allowed(c, "._/->"); })) {
    return;
  }
  refuse(
      TF_INVALID_ARGUMENT,
      "The prefix \"{}\" must start with a letter, a digit or \".\", and go on with those or any "
      "of \"_/->\".",
      prefix);
}

}  // namespace ebb::c_api

using namespace ebb::c_api;

TF_Graph* TF_NewGraph() {
  return guarded(nullptr, nullptr, [] { return new TF_Graph{std::make_shared<NodeTable>()}; });
}

void TF_DeleteGraph(TF_Graph* graph) { delete graph; }

TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name) {
  const std::scoped_lock lock(graph->table->mutex);
  return name != nullptr ? graph->table->find(name) : nullptr;
}

TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position) {
  const std::scoped_lock lock(graph->table->mutex);
  const Operations& all = graph->table->operations();
  return *position < all.size() ? all[(*position)++].get() : nullptr;
}

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status) {
  guarded(status, [&] {
    NodeTable& table = *given(graph, "The graph").table;
    const std::scoped_lock lock(table.mutex);
    proto::GraphDef whole;
    for (const auto& oper : table.operations()) *whole.add_node() = oper->node_def();
    *whole.mutable_library() = table.functions();
    *whole.mutable_versions() = table.versions();
    serialize(whole, graph_def);
  });
}

void TF_GraphVersions(TF_Graph* graph, TF_Buffer* version_def, TF_Status* status) {
  guarded(status, [&] {
    const std::scoped_lock lock(given(graph, "The graph").table->mutex);
    serialize(graph->table->versions(), version_def);
  });
}
