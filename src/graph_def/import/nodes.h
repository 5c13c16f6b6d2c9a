// Importing one node, or all those of a graph or a function.
#pragma once

#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "graph/node.h"
#include "graph_def/importer.h"
#include "graph_def/order.h"

namespace ebb::graph_def {

struct ImportState {
  /// What a file may make beyond its own bytes, by repeating values and calling functions.
  static constexpr int64_t kAllowance = int64_t{1} << 30;

  Graph graph;
  proto::FunctionDefLibrary library = {};
  std::map<std::string, const proto::FunctionDef*, std::less<>> functions = {};
  std::unordered_set<const Node*> named = {};  ///< Those that have their nodes' names for good.
  std::map<std::string, Node*> shared_variables = {};
  std::unordered_set<const Node*> after_updates = {};  ///< Assignments, and what depends on one.
  std::vector<std::string> calls = {};  ///< The functions being imported, outermost first.
  int64_t opaque_count = 0;
  int64_t allowance_left = kAllowance;

  /// Of an op type or a function. Null if there is neither.
  const proto::OpDef* signature(std::string_view type) const;
  /// Throws kResourceExhausted once the allowance is used up.
  void spend(int64_t bytes);
  /// As to_attr(), and within the allowance.
  std::optional<Attr> read_attr(const proto::AttrValue& value);
};

/// Its operation is named within this thread's name scope.
Imported import_node(ImportState& state, const proto::NodeDef& node, const Outputs& inputs,
                     const std::vector<Operation>& controls, const DataTypes& types_as_used);

/// Imports all the nodes of a graph or a function, and then finds them by name.
class ImportedNodes {
 public:
  /// `arguments` are those of a function, by name.
  ImportedNodes(ImportState& state, const NodeDefs& nodes,
                std::map<std::string, Output, std::less<>> arguments = {});

  /// Both throw if there is none.
  Output output(const InputName& name) const;
  const Imported& node(std::string_view name) const;

 private:
  struct Entry {
    const proto::NodeDef* node;
    std::optional<Imported> imported = {};
  };
  const Entry& entry(std::string_view name) const;

  ImportState& state_;
  std::map<std::string, Output, std::less<>> arguments_;
  std::unordered_map<std::string_view, Entry> entries_;
};

/// The operation that stands for a node that Ebb cannot run. `node` has all its type attributes.
Operation import_opaque(ImportState& state, const proto::NodeDef& node, const Outputs& inputs,
                        const DataTypes& types_as_used, const std::string& reason);

}  // namespace ebb::graph_def
