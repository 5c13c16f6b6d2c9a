// What the importer and the exporter tell each other about operations, in attributes.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "graph/node.h"
#include "graph_def/values.h"

namespace ebb::graph_def {

/// On a variable that came from a VarHandleOp.
inline constexpr const char* kResourceAttr = "_resource";
/// On an opaque operation: a GraphDef of its node and the functions that this calls.
inline constexpr const char* kOriginalAttr = "_original";
/// On an opaque operation: the DataType of each output.
inline constexpr const char* kTypesAttr = "_types";
/// On the assignment that initializes a variable. A Session looks for it too.
inline constexpr const char* kInitializerAttr = "_initializer";
/// Only in a file: on a variable, and on a read.
inline constexpr const char* kTrainableAttr = "_trainable";
inline constexpr const char* kLatestAttr = "_latest";

/// Whether an attribute goes between a node and its operation although the op does not declare it.
bool is_kept_attr(std::string_view name);

struct Handle {
  Variable variable;
  std::vector<Operation> controls;  ///< What it waited for on its way.
};
/// The variable that `edge` stands for as a handle or a reference, if any.
std::optional<Handle> find_handle(Edge edge);
bool is_resource(const Node& variable);

/// What TensorFlow calls the dtype of `edge`.
proto::DataType type_of(Edge edge);

}  // namespace ebb::graph_def
