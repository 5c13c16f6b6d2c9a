// The unique names of a graph's operations.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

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
  struct Slot {
    size_t hash = 0;
    Node* node = nullptr;
  };
  size_t place(std::string_view name) const;  // Its slot, or the empty one where it would go.
  void grow();

  // Open addressing, at most half full: in a large graph, a look-up is one cache miss.
  std::vector<Slot> slots_ = std::vector<Slot>(16);
  size_t count_ = 0;
  std::unordered_map<std::string, int64_t> suffixes_;  // No lower suffix of each name is free.
};

/// Throws unless `name` can be that of an operation or a scope.
void check_name(std::string_view name);

}  // namespace ebb::detail
