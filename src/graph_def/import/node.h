// Importing one node.
#pragma once

#include "graph_def/import/state.h"

namespace ebb::graph_def {

/// Its operation is named within this thread's name scope.
Imported import_node(ImportState& state, const proto::NodeDef& node, const Outputs& inputs,
                     const std::vector<Operation>& controls, const DataTypes& types_as_used);

/// The operation that stands for a node that Ebb cannot run. `node` has all its type attributes.
Operation import_opaque(ImportState& state, const proto::NodeDef& node, const Outputs& inputs,
                        const DataTypes& types_as_used, const std::string& reason);

/// The message, after the node's op and name.
std::string about_node(const proto::NodeDef& node, std::string_view message);

}  // namespace ebb::graph_def
