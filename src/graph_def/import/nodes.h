// Importing all the nodes of a graph or a function, and then finding them by name.
#pragma once

#include <unordered_map>

#include "graph_def/import/state.h"
#include "graph_def/order.h"

namespace ebb::graph_def {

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

}  // namespace ebb::graph_def
