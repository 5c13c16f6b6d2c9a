// The unique names of a graph's operations.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

namespace ebb::detail {

struct Node;

class NameTable {
 public:
  /// `wanted`, or the first of "wanted_1", "wanted_2", ... that is free. It is not taken yet.
  std::string unique(const std::string& wanted);
  void insert(Node& node);  ///< Under node.name, which must stay as it is until erased.
  void erase(const Node& node);
  Node* find(std::string_view name) const;

 private:
  std::unordered_map<std::string_view, Node*> nodes_;
  std::unordered_map<std::string, int64_t> suffixes_;  // No lower suffix of each name is free.
};

/// Throws unless `name` can be that of an operation or a scope.
void check_name(std::string_view name);

}  // namespace ebb::detail
