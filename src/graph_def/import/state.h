// What the nodes of one import share.
#pragma once

#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "graph/node.h"
#include "graph_def/importer.h"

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

}  // namespace ebb::graph_def
