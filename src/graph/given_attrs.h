// The attributes that a new operation is given.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ebb/graph.h"

namespace ebb {

/// A view of an Attrs, of a node's attributes, or of a braced list, for which no map is built. It
/// is only for the expression in which it is made.
class GivenAttrs {
 public:
  struct Named {
    std::string_view name;
    Attr value;
  };
  using OfNode = std::vector<std::pair<std::string, Attr>>;

  GivenAttrs() = default;
  GivenAttrs(const Attrs& map) : map_(&map) {}
  GivenAttrs(std::initializer_list<Named> list) : list_(list.begin(), list.size()) {}
  GivenAttrs(OfNode::const_iterator begin, OfNode::const_iterator end) : of_node_(begin, end) {}

  size_t size() const { return map_ != nullptr ? map_->size() : list_.size() + of_node_.size(); }

  /// Calls `f(name, value)` for each.
  template <class F>
  void for_each(const F& f) const {
    for (const auto& [name, value] : list_) f(name, value);
    for (const auto& [name, value] : of_node_) f(name, value);
    if (map_ == nullptr) return;
    for (const auto& [name, value] : *map_) f(name, value);
  }

 private:
  const Attrs* map_ = nullptr;
  std::span<const Named> list_;
  std::span<const OfNode::value_type> of_node_;
};

}  // namespace ebb
