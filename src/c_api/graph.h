// TF_Graph: the nodes as the caller described them, and beside each what it became in Ebb.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "c_api/tensor.h"
#include "graph_def/importer.h"
#include "graph_def/order.h"

namespace ebb::c_api {
class NodeTable;
}

struct TF_Operation {
  ebb::c_api::proto::NodeDef def;  ///< Without its inputs, which are below.
  std::vector<TF_Output> inputs;
  std::vector<TF_Operation*> controls;

  // NodeTable::add() sets the rest.
  ebb::c_api::NodeTable* table = nullptr;
  const ebb::c_api::proto::OpDef* signature = nullptr;  ///< Null for an op that Ebb does not know.
  std::vector<TF_DataType> input_types, output_types;
  ebb::graph_def::Imported imported;

  // These change later, under the table's lock.
  ebb::Outputs shaped;  ///< What later nodes read: the outputs, with any shapes that were set.
  std::vector<std::vector<TF_Input>> consumers;
  std::vector<TF_Operation*> control_outputs;

  void add_control(TF_Operation* control);  ///< Unless it has it.
  std::string label() const;                ///< `MatMul "head/logits"`
  ebb::c_api::proto::NodeDef node_def() const;
};

namespace ebb::c_api {

using Operations = std::vector<std::unique_ptr<TF_Operation>>;
using TypesByName = std::map<std::string, graph_def::DataTypes, std::less<>>;

using graph_def::kColocationAttr;
using graph_def::kColocationMark;

/// Hold `mutex`, except for graph() and member().
class NodeTable {
 public:
  NodeTable();

  /// Completes the attributes of `added` and converts them: all, or none if it throws. Each must
  /// follow its inputs, except those that close a loop of TensorFlow 1's kind.
  /// `last_check` is called when their outputs are known.
  void add(
      Operations added, const TypesByName& types_as_used = {},
      const std::function<void()>& last_check = [] {});
  void add_functions(const proto::FunctionDefLibrary& library);
  void merge_versions(const proto::VersionDef& imported);

  const Graph& graph() const { return graph_; }
  const Operations& operations() const { return operations_; }
  const proto::VersionDef& versions() const { return versions_; }
  const proto::FunctionDefLibrary& functions() const { return importer_.functions(); }

  TF_Operation* find(std::string_view name) const;
  /// Whether it is an operation's name, or the part of one before a "/".
  bool uses(const std::string& name) const;
  /// Of an op type or a function. Null if there is neither.
  const proto::OpDef* signature(std::string_view type) const;

  /// These throw unless their argument, which the caller knows as `what`, is in this graph.
  const TF_Operation& member(const TF_Operation* oper, std::string_view what) const;
  const Output& member(TF_Output output, std::string_view what,
                       TF_Code if_no_such_index = TF_INVALID_ARGUMENT) const;

  std::mutex mutex;

 private:
  void convert(TF_Operation& oper, const graph_def::DataTypes& types_as_used);

  Graph graph_;
  graph_def::Importer importer_;
  std::map<std::string, proto::OpDef, std::less<>> function_signatures_;
  proto::VersionDef versions_;
  Operations operations_;
  std::map<std::string, TF_Operation*, std::less<>> by_name_;
};

/// As a node's input: "x" or "x:1".
std::string name_of(TF_Output output);

/// Throws unless TensorFlow would import nodes whose names start so.
void expect_valid_prefix(std::string_view prefix);

/// `name`, or the first of "name_1", "name_2" and so on that is not taken.
std::string first_free(const std::string& name, const auto& is_taken) {
  std::string candidate = name;
  for (int i = 1; is_taken(candidate); ++i) candidate = fmt::format("{}_{}", name, i);
  return candidate;
}

}  // namespace ebb::c_api

struct TF_Graph {
  std::shared_ptr<ebb::c_api::NodeTable> table;  ///< Shared with sessions and descriptions.
};
