#include "graph_def/exporter.h"

#include "graph_def/encoding.h"
#include "graph_def/export/writer.h"

namespace ebb::graph_def {

struct ExportState {
  Graph graph;
  Written written = {};
};

namespace {

void drop_repeated_functions(proto::GraphDef& graph) {
  proto::FunctionDefLibrary all = std::move(*graph.mutable_library());
  graph.clear_library();
  std::set<std::string> names;
  for (proto::FunctionDef& function : *all.mutable_function()) {
    if (!names.insert(function.signature().name()).second) continue;
    *graph.mutable_library()->add_function() = std::move(function);
  }
}

}  // namespace

Exporter::Exporter(const Graph& graph) : state_(new ExportState{graph}) {}
Exporter::~Exporter() = default;

void Exporter::declare(const std::string& name, const Imported& imported) {
  Written& written = state_->written;
  written.names.insert(name);
  written.targets[&Access::node(imported.op)] = name;
  for (int i = 0; i < std::ssize(imported.outputs); ++i) {
    written.values[Access::edge(imported.outputs[i])] = {name, i, imported.types.at(i)};
  }
}

proto::GraphDef Exporter::add(const std::vector<Operation>& ops) {
  GraphState& graph = Access::state(state_->graph);
  if (graph.is_eager()) {
    inexpressible("An eager graph cannot be written, since it does not keep its operations.");
  }
  const std::scoped_lock lock(graph.mutex);
  std::vector<Node*> targets;
  for (const Operation& op : ops) {
    Node& node = Access::node(op);
    if (node.graph != &graph || node.function() != nullptr) {
      fail("Cannot write {}: it is from another graph, or part of a function.", node.label());
    }
    targets.push_back(&node);
  }
  proto::GraphDef message;
  message.mutable_versions()->set_producer(kProducerVersion);
  Written written = state_->written;
  Writer(graph, written, *message.mutable_node(), *message.mutable_library(), nullptr)
      .write({}, targets);
  drop_repeated_functions(message);
  state_->written = std::move(written);
  return message;
}

std::string Exporter::name_of(const Output& output) const {
  const auto found = state_->written.values.find(Access::edge(output));
  if (found == state_->written.values.end()) fail("{} has not been written.", output);
  return input_text(found->second.node, found->second.index);
}

}  // namespace ebb::graph_def
