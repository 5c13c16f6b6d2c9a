#include "graph_def/order.h"

#include <algorithm>
#include <charconv>
#include <set>
#include <unordered_map>

#include "graph_def/signatures.h"
#include "tensor/fail.h"

namespace ebb::graph_def {
namespace {

using Positions = std::unordered_map<std::string_view, int>;

Positions positions_by_name(const NodeDefs& nodes) {
  Positions positions;
  for (int i = 0; i < nodes.size(); ++i) {
    if (nodes[i].name().empty()) fail("Node {}, of type \"{}\", has no name.", i, nodes[i].op());
    if (!positions.emplace(nodes[i].name(), i).second) {
      fail("Two nodes are named \"{}\".", nodes[i].name());
    }
  }
  return positions;
}

// Kahn's algorithm. A node waits for its inputs, and for its leaders while anything else is ready.
class NodeSorter {
 public:
  NodeSorter(const NodeDefs& nodes, const std::function<bool(const InputName&)>& is_outside)
      : nodes_(nodes), entries_(nodes.size()) {
    const Positions positions = positions_by_name(nodes);
    for (int i = 0; i < nodes.size(); ++i) {
      for (const std::string& text : nodes[i].input()) {
        const InputName input(text);
        if (is_outside && is_outside(input)) continue;
        const auto found = positions.find(input.node);
        if (found == positions.end()) {
          fail("{} \"{}\": its input \"{}\" is missing: no node is named \"{}\".", nodes[i].op(),
               nodes[i].name(), text, input.node);
        }
        if (is_back_edge(nodes[found->second])) continue;
        entries_[i].inputs.push_back(found->second);
        entries_[found->second].users.push_back(i);
        ++entries_[i].inputs_left;
      }
      add_leaders(i, positions);
    }
  }

  std::vector<int> run() && {
    for (int i = 0; i < nodes_.size(); ++i) offer(i);
    std::vector<int> order;
    while (!ready_.empty()) {
      const int next = ready_.extract(ready_.begin()).value().second;
      order.push_back(next);
      entries_[next].done = true;
      for (const int user : entries_[next].users) {
        if (--entries_[user].inputs_left == 0) offer(user);
      }
      for (const int follower : entries_[next].followers) {
        if (--entries_[follower].leaders_left == 0) offer(follower);
      }
    }
    if (std::ssize(order) < nodes_.size()) fail_cycle();
    return order;
  }

 private:
  struct Entry {
    std::vector<int> inputs, users, followers;
    int inputs_left = 0, leaders_left = 0;
    bool done = false;
  };

  void add_leaders(int i, const Positions& positions) {
    const proto::AttrValue* groups = find_attr(nodes_[i], nullptr, kColocationAttr);
    if (groups == nullptr) return;
    for (const std::string_view group : groups->list().s()) {
      const auto found = positions.find(group.substr(group.find('@') + 1));
      if (found == positions.end() || found->second == i) continue;
      entries_[found->second].followers.push_back(i);
      ++entries_[i].leaders_left;
    }
  }

  void offer(int i) {
    if (entries_[i].done || entries_[i].inputs_left > 0) return;
    ready_.erase({true, i});
    ready_.emplace(entries_[i].leaders_left > 0, i);
  }

  // Each node that is left has an input that is left.
  [[noreturn]] void fail_cycle() const {
    constexpr int kMostNames = 12;
    const auto is_left = [&](int i) { return !entries_[i].done; };
    const auto before = [&](int i) { return *std::ranges::find_if(entries_[i].inputs, is_left); };
    int start = 0;
    while (!is_left(start)) ++start;
    for (std::vector<bool> seen(entries_.size()); !seen[start]; start = before(start)) {
      seen[start] = true;
    }
    std::string names;
    int count = 0;
    for (int at = before(start); at != start && ++count <= kMostNames; at = before(at)) {
      names += fmt::format("\"{}\", which needs ", nodes_[at].name());
    }
    fail("The graph has a cycle: \"{0}\" needs {1}{2}\"{0}\".", nodes_[start].name(), names,
         count > kMostNames ? "others that need " : "");
  }

  const NodeDefs& nodes_;
  std::vector<Entry> entries_;
  std::set<std::pair<bool, int>> ready_;  // Whether it still has leaders, and its position.
};

// Empty if the node does not say.
DataTypes declared_inputs(const proto::NodeDef& node) {
  const proto::OpDef* signature = find_signature(node.op());
  try {
    return signature != nullptr ? types_of(node, *signature, signature->input_arg()) : DataTypes();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

InputName::InputName(std::string_view text) : node(text) {
  constexpr int kMostOutputs = 1 << 20;
  bool valid = true;
  if (text.starts_with('^')) {
    node.remove_prefix(1);
    index = kControl;
  } else if (const size_t first = text.find(':'); first != std::string_view::npos) {
    node = text.substr(0, first);
    const size_t last = text.rfind(':');
    if (last > first) arg = text.substr(first + 1, last - first - 1);
    const char* end = text.data() + text.size();
    const std::from_chars_result parsed = std::from_chars(text.data() + last + 1, end, index);
    valid = parsed.ec == std::errc() && parsed.ptr == end && index >= 0 && index < kMostOutputs;
  }
  if (!valid || node.empty()) {
    fail(R"("{}" is not the name of an input, such as "x", "x:1" or "^x".)", text);
  }
}

std::string input_text(const std::string& node, int index) {
  return index == 0 ? node : fmt::format("{}:{}", node, index);
}

bool is_back_edge(const proto::NodeDef& producer) {
  return producer.op() == "NextIteration" || producer.op() == "RefNextIteration";
}

std::vector<int> sorted_nodes(const NodeDefs& nodes,
                              const std::function<bool(const InputName&)>& is_outside) {
  return NodeSorter(nodes, is_outside).run();
}

std::map<std::string, DataTypes, std::less<>> types_as_used(const NodeDefs& nodes) {
  std::map<std::string, DataTypes, std::less<>> used;
  for (const proto::NodeDef& node : nodes) {
    if (find_signature(node.op()) == nullptr) used.try_emplace(node.name());
  }
  for (const proto::NodeDef& node : nodes) {
    for (int i = 0; !used.empty() && i < node.input_size(); ++i) {
      const InputName input(node.input(i));
      const auto found = used.find(input.node);
      if (found == used.end() || input.is_control()) continue;
      DataTypes& types = found->second;
      if (input.index >= std::ssize(types)) types.resize(input.index + 1, proto::DT_INVALID);
      if (types[input.index] != proto::DT_INVALID) continue;
      const DataTypes declared = declared_inputs(node);
      if (i < std::ssize(declared)) types[input.index] = declared[i];
    }
  }
  return used;
}

}  // namespace ebb::graph_def
