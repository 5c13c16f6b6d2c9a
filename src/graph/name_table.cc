#include "graph/name_table.h"

#include <algorithm>
#include <charconv>

#include "graph/node.h"
#include "tensor/fail.h"

namespace ebb::detail {

size_t NameTable::place(std::string_view name) const {
  const size_t hash = std::hash<std::string_view>()(name), mask = slots_.size() - 1;
  for (size_t at = hash & mask;; at = (at + 1) & mask) {
    const Slot& slot = slots_[at];
    if (slot.node == nullptr || (slot.hash == hash && slot.node->name == name)) return at;
  }
}

void NameTable::grow() {
  std::vector<Slot> larger(2 * slots_.size());
  const size_t mask = larger.size() - 1;
  for (const Slot& slot : slots_) {
    if (slot.node == nullptr) continue;
    size_t at = slot.hash & mask;
    while (larger[at].node != nullptr) at = (at + 1) & mask;
    larger[at] = slot;
  }
  slots_ = std::move(larger);
}

std::string NameTable::unique(const std::string& wanted) {
  if (find(wanted) == nullptr) return wanted;
  // Most names that repeat at all do so once, and need no record.
  if (std::string name = wanted + "_1"; find(name) == nullptr) return name;
  for (int64_t& suffix = suffixes_.try_emplace(wanted, 2).first->second;; ++suffix) {
    std::string name = wanted + '_' + std::to_string(suffix);
    if (find(name) == nullptr) return name;
  }
}

void NameTable::insert(Node& node) {
  if (2 * ++count_ > slots_.size()) grow();
  slots_[place(node.name)] = {std::hash<std::string_view>()(node.name), &node};
}

void NameTable::erase(const Node& node) {
  const std::string& name = node.name;
  // Later slots of the run move back, unless that would put them before their own start.
  const size_t mask = slots_.size() - 1;
  size_t hole = place(name);
  for (size_t at = (hole + 1) & mask; slots_[at].node != nullptr; at = (at + 1) & mask) {
    if (((at - slots_[at].hash) & mask) < ((at - hole) & mask)) continue;
    slots_[hole] = slots_[at];
    hole = at;
  }
  slots_[hole] = {};
  --count_;

  const size_t underscore = name.rfind('_');
  if (underscore == std::string::npos) return;
  int64_t suffix = 0;
  std::from_chars(name.data() + underscore + 1, name.data() + name.size(), suffix);
  const auto found = suffixes_.find(name.substr(0, underscore));
  if (suffix > 0 && found != suffixes_.end()) found->second = std::min(found->second, suffix);
}

Node* NameTable::find(std::string_view name) const { return slots_[place(name)].node; }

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
