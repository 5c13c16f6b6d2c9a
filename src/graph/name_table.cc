#include "graph/name_table.h"

#include <algorithm>
#include <charconv>

#include "graph/node.h"
#include "tensor/fail.h"

namespace ebb::detail {

std::string NameTable::unique(const std::string& wanted) {
  if (!nodes_.contains(wanted)) return wanted;
  for (int64_t& suffix = suffixes_.try_emplace(wanted, 1).first->second;; ++suffix) {
    std::string name = wanted + '_' + std::to_string(suffix);
    if (!nodes_.contains(name)) return name;
  }
}

void NameTable::insert(Node& node) { nodes_.emplace(node.name, &node); }

void NameTable::erase(const Node& node) {
  const std::string& name = node.name;
  nodes_.erase(name);
  const size_t underscore = name.rfind('_');
  if (underscore == std::string::npos) return;
  int64_t suffix = 0;
  std::from_chars(name.data() + underscore + 1, name.data() + name.size(), suffix);
  const auto found = suffixes_.find(name.substr(0, underscore));
  if (suffix > 0 && found != suffixes_.end()) found->second = std::min(found->second, suffix);
}

Node* NameTable::find(std::string_view name) const {
  const auto found = nodes_.find(name);
  return found == nodes_.end() ? nullptr : found->second;
}

void check_name(std::string_view name) {
  const auto forbidden = [](unsigned char c) { return c == ':' || c < ' '; };
  if (name.empty() || name[0] == '^' || std::any_of(name.begin(), name.end(), forbidden)) {
    fail(
        "\"{}\" cannot be a name: it must not be empty, start with \"^\", or hold \":\" or a "
        "control character.",
        name);
  }
}

}  // namespace ebb::detail
