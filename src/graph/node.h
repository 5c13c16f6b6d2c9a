// What the public handles point to.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ebb/variable.h"
#include "graph/device.h"
#include "graph/name_table.h"
#include "graph/op_def.h"

namespace ebb {

class Session;

namespace detail {

class Executor;
class SessionState;

/// An Output that does not keep its graph alive.
struct Edge {
  Node* node = nullptr;
  int index = 0;
  auto operator<=>(const Edge&) const = default;
  const Type& type() const;
};

/// What the scopes of one thread add to new operations. Immutable, and shared among them.
struct Context {
  std::string name_prefix;  ///< Empty, or ends in "/".
  DeviceName device;
  std::vector<Node*> colocated;  ///< The operations whose groups these join.
  std::vector<Node*> controls;
  std::map<std::string, std::string, std::less<>> gradient_overrides;
  Node* original = nullptr;                 ///< The operation being differentiated.
  std::shared_ptr<FunctionState> function;  ///< Null outside loop bodies and branches.
};

/// Only the fields from `name` on change once a node is added, and only under the graph's lock.
struct Node {
  GraphState* graph = nullptr;
  const OpDef* def = nullptr;
  int64_t id = 0;  ///< Its place in the graph, which is after its inputs and controls.
  std::vector<Edge> inputs;
  std::vector<std::pair<std::string, Attr>> attrs;
  std::vector<Type> outputs;
  std::shared_ptr<const Context> context;
  bool depends_on_variable = false;

  std::string name;      ///< Read it through name_of().
  bool pinned = false;   ///< Something was inferred from its value, so it cannot be fed.
  bool removed = false;  ///< By a Transaction that failed.

  const FunctionState* function() const { return context->function.get(); }
  /// Whether it is impure by its type, but in a function: see hidden_input().
  bool has_hidden_input() const { return is_stateful(def->role) && function() != nullptr; }
  std::span<const Edge> given_inputs() const {
    return {inputs.data(), inputs.size() - (has_hidden_input() ? 1 : 0)};
  }
  Role role() const { return has_hidden_input() ? Role::kPure : def->role; }
  const Attr* find_attr(std::string_view key) const;  ///< Null if it has none.
  std::string label() const;                          ///< `MatMul "head/logits"`
};

inline const Type& Edge::type() const { return node->outputs[index]; }

struct VariableRecord {
  Node* variable;
  Node* initializer;  ///< Null in an eager graph, where the variable keeps its initial value.
  bool trainable;
};

struct GraphState : std::enable_shared_from_this<GraphState> {
  std::recursive_mutex mutex;
  std::vector<std::unique_ptr<Node>> nodes;    ///< An eager graph's are in its executor's Roster.
  std::vector<std::unique_ptr<Node>> removed;  ///< Kept, in case a handle to one escaped.
  NameTable names;
  std::vector<VariableRecord> variables;
  std::vector<Node*> pins;  ///< In the order they were pinned, for a Transaction to undo.
  std::unordered_map<std::thread::id, std::vector<std::shared_ptr<const Context>>> scopes;
  std::unordered_map<const OpDef*, AttrDefs> attr_defs;  ///< Of the ops that it has met.
  std::shared_ptr<Executor> executor;  ///< Only an eager graph has one, and keeps it for good.

  bool is_eager() const { return executor != nullptr; }
  std::shared_ptr<const Context> context() const;  ///< This thread's. Hold the lock.
};

/// The way between the public handles and what they point to.
struct Access {
  /// These throw if the handle names nothing.
  static Edge edge(const Output& output) { return {&live(output.node_, "Output"), output.index_}; }
  static Node& node(const Operation& op) { return live(op.node_, "Operation"); }
  static GraphState& state(const Graph& graph) { return *graph.state_; }

  static bool names_nothing(const Output& output) { return output.node_ == nullptr; }

  static Output output(Edge edge);
  static Operation operation(Node& node);
  static Operation operation(std::shared_ptr<Node> node) { return Operation(std::move(node)); }
  static Output first_output(std::shared_ptr<Node> node) {
    Output output;
    output.node_ = std::move(node);
    return output;
  }
  static std::shared_ptr<Node> share(Node& node);
  static std::shared_ptr<Node> take(Output&& output) { return std::move(output.node_); }
  static Graph graph(GraphState& state) { return Graph(state.shared_from_this()); }
  static Variable variable(Node& node) { return Variable(output({&node, 0})); }
  static Function function(std::shared_ptr<const FunctionState> state);
  static const FunctionState* state(const Function& function) { return function.state_.get(); }

  static Context context(const Graph& graph);  ///< A copy of this thread's, to change and enter.
  static Scope enter(const Graph& graph, Context context);

  using Numbers = Input::Item::Numbers;
  static const Input::Item& item(const Input& input) { return input.item_; }
  static const auto& content(const Input::Item& item) { return item.content_; }

  static SessionState& state(Session& session);  ///< Defined with the Session.

 private:
  static Node& live(const std::shared_ptr<Node>& node, std::string_view handle) {
    if (node == nullptr || node->removed) fail_handle(node.get(), handle);
    return *node;
  }
  [[noreturn]] static void fail_handle(const Node* node, std::string_view handle);
};

}  // namespace detail

using detail::Access;
using detail::Context;
using detail::Edge;
using detail::GraphState;
using detail::Node;

std::string name_of(const Node& node);
std::string to_string(Edge edge);    ///< `"hidden" float32[?,128]`
std::string quoted_name(Edge edge);  ///< `"hidden"`, or `"split:1"` past output 0.

/// Sorts them, oldest first, and drops repeats. That is a topological order.
void sort_by_age(std::vector<Node*>& nodes);

/// Marks `node`, and whatever its known value came from, as not to be fed. Hold the lock.
void pin(Node& node);

/// `roots` as they would be with each `replacements[i].first` replaced by its `second`. The
/// operations in between are added again, in this thread's scopes; the rest are shared.
Outputs rebuild(const Outputs& roots, const std::vector<std::pair<Output, Output>>& replacements);

}  // namespace ebb
