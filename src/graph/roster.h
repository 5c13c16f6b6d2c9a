// The nodes of an eager graph, which does not own them: each lasts as long as something needs it.
#pragma once

#include <memory>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "graph/node.h"

namespace ebb::detail {

/// A node with a reference count of its own. Its handles hold it, and so do the nodes that read it
/// and the Contexts that name it.
struct CountedNode : Node, std::enable_shared_from_this<CountedNode> {
  explicit CountedNode(GraphState& its_graph) { graph = &its_graph; }
  CountedNode(const CountedNode&) = delete;
  CountedNode& operator=(const CountedNode&) = delete;
  ~CountedNode();

  /// Older values that it needs besides its inputs: a variable's initial value, or the backward
  /// pass of a custom gradient.
  Outputs kept;

 private:
  friend class Roster;
  // All holds share one reference, so that taking one is not an atomic operation.
  int64_t holds_ = 0;
  std::shared_ptr<CountedNode> while_held_;
  CountedNode *older_ = nullptr, *newer_ = nullptr;
  bool enrolled_ = false, named_ = false;
};

inline CountedNode& counted(Node& node) { return static_cast<CountedNode&>(node); }
inline const CountedNode& counted(const Node& node) {
  return static_cast<const CountedNode&>(node);
}

/// Use it under the graph's lock. A node that it lists may have lost its last handle already, and
/// be waiting for that lock to leave.
class Roster {
 public:
  /// Gives a new node the emptied lists of an old one, which saves allocating them.
  void lend_lists(Node& node);
  /// Gives a finished node its id, and holds its inputs. Unless it has asked for a name, it gets
  /// one only when somebody wants to know it.
  void enroll(CountedNode& node);
  /// Also for a node that is still being made.
  const std::string& name_of(CountedNode& node);
  void rename(CountedNode& node, const std::string& wanted);

  std::shared_ptr<CountedNode> find(std::string_view name);  ///< Null if there is none.
  std::vector<std::shared_ptr<CountedNode>> all() const;     ///< Oldest first.

  /// Keeps a node alive until it is released as many times.
  static void hold(CountedNode& node) {
    if (node.holds_++ == 0) node.while_held_ = node.shared_from_this();
  }
  void release(CountedNode& node);  ///< The caller must keep the graph alive.

  int64_t next_id = 0;  ///< No id is given twice.

 private:
  friend struct CountedNode;

  // The names that are one stem with "_" and a number.
  struct Family {
    int64_t members = 0, next = 1;
  };

  void withdraw(CountedNode& node);
  void drop(std::shared_ptr<const void> reference);
  std::shared_ptr<GraphState> graph_if_unneeded();
  void keep_lists(Node& node);
  void name_through(const CountedNode* last);
  std::string free_name(const CountedNode& node) const;
  void claim_name(CountedNode& node);
  void give_up_name(const CountedNode& node);

  // The nodes keep their graph alive, with one reference for all.
  std::shared_ptr<GraphState> graph_;
  CountedNode* newest_ = nullptr;
  CountedNode* unvisited_ = nullptr;  // All the older nodes have names.
  NameTable names_;
  std::unordered_map<std::string, Family> families_;
  std::vector<std::shared_ptr<const void>> put_off_;
  int depth_ = 0;  // Of drop().
  std::vector<std::tuple<decltype(Node::inputs), decltype(Node::outputs), decltype(Node::attrs)>>
      spares_;
};

}  // namespace ebb::detail
