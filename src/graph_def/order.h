// The edges of a GraphDef: checking them, and sorting its nodes by them.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "graph_def/values.h"

namespace ebb::graph_def {

using NodeDefs = google::protobuf::RepeatedPtrField<proto::NodeDef>;

/// "x", "x:1" or "^x"; in a function, also "x:values:1". It refers to the text.
struct InputName {
  static constexpr int kControl = -1;

  explicit InputName(std::string_view text);  ///< Throws if it is none of those.
  bool is_control() const { return index == kControl; }

  std::string_view node, arg;
  int index = 0;
};

/// An output as a graph's node names its input: "x" or "x:1".
std::string input_text(const std::string& node, int index);

/// The attribute that holds a node's colocation groups, and what precedes the name of each.
inline constexpr const char* kColocationAttr = "_class";
inline constexpr std::string_view kColocationMark = "loc:@";

/// Whether `producer` closes a loop of TensorFlow 1's kind. Such an input comes after its node in
/// the order, and is to be left out of Importer::add(): those loops import as opaque nodes.
bool is_back_edge(const proto::NodeDef& producer);

/// Positions in `nodes`, each after its inputs, and if possible after what it is colocated with;
/// otherwise in the order given. Inputs for which `is_outside` holds need not be among the nodes.
/// Throws kInvalidArgument for a repeated name, a missing input or a cycle, naming the nodes.
std::vector<int> sorted_nodes(const NodeDefs& nodes,
                              const std::function<bool(const InputName&)>& is_outside = {});

/// For each node whose type has no signature, the dtypes in which the others read its outputs;
/// DT_INVALID where they do not say.
std::map<std::string, DataTypes, std::less<>> types_as_used(const NodeDefs& nodes);

}  // namespace ebb::graph_def
