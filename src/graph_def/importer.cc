#include "graph_def/importer.h"

#include "graph/emit.h"
#include "graph_def/encoding.h"
#include "graph_def/import/node.h"
#include "graph_def/import/nodes.h"
#include "tensor/fail.h"

namespace ebb::graph_def {

Importer::Importer(const Graph& graph) : state_(new ImportState{graph}) {}
Importer::~Importer() = default;

void Importer::add_functions(const proto::FunctionDefLibrary& library) {
  auto all = state_->functions;
  for (const proto::FunctionDef& function : library.function()) {
    const auto [entry, is_new] = all.emplace(function.signature().name(), &function);
    if (!is_new && to_binary(*entry->second) != to_binary(function)) {
      fail("Two different functions are named \"{}\".", entry->first);
    }
  }
  for (const auto& [name, function] : all) {
    if (state_->functions.contains(name)) continue;
    state_->functions[name] = &(*state_->library.add_function() = *function);
  }
  state_->allowance_left =
      ImportState::kAllowance + static_cast<int64_t>(state_->library.ByteSizeLong());
}

const proto::FunctionDefLibrary& Importer::functions() const { return state_->library; }

Imported Importer::add(const proto::NodeDef& node, const Outputs& inputs,
                       const std::vector<Operation>& controls, const DataTypes& types_as_used) {
  const int64_t allowance = state_->allowance_left;
  try {
    return import_node(*state_, node, inputs, controls, types_as_used);
  } catch (const Error&) {
    state_->allowance_left = allowance;
    throw;
  }
}

void Importer::add_graph(const proto::GraphDef& graph) {
  add_functions(graph.library());
  const Transaction transaction(state_->graph);
  const ImportedNodes imported(*state_, graph.node());
}

}  // namespace ebb::graph_def
