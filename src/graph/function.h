// Subgraphs that an operation runs: loop bodies, branches and the like.
//
// A function's nodes stand in the same graph as all others, marked by their Context. They read
// outer values by ordinary edges, so inference sees through to those. A parameter is only a name:
// an edge at which a walk from the results stops, and to which each call gives a value.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "graph/node.h"

namespace ebb {
namespace detail {

/// Changes only while it is being built, under the graph's lock.
struct FunctionState {
  /// A function is pure: it is given a variable's value, and gives the new one.
  struct VariableUse {
    Node* variable;
    Edge entry, exit;  ///< The same, unless it assigns.
  };

  std::weak_ptr<GraphState> graph;
  const FunctionState* parent = nullptr;  ///< Whose body it was built in.
  std::string description;                ///< `the body of While "solver"`
  /// It may read the values of the functions that it differentiates, through their histories.
  bool is_gradient = false;
  bool is_closed = false;

  // The parameters.
  std::vector<Edge> state;     ///< What the last iteration gave.
  std::vector<Edge> elements;  ///< Each is an element of a list: number i in iteration i.
  std::vector<Edge> captures;  ///< The same in each call.
  std::vector<VariableUse> variables;
  Edge draw;  ///< An int64 that differs in each call, if it has random operations.

  std::vector<Edge> results;
  /// Its own values that differ from call to call, oldest first. Its operation has a history output
  /// for each. A gradient computes the others again.
  std::vector<Edge> values;

  /// While it is built: for each variable, the Argument for its entry and then each assignment.
  std::map<Node*, std::vector<Node*>> versions;
};

}  // namespace detail
using detail::FunctionState;

/// A parameter of the function that this thread is building.
Output add_argument(const Graph& graph, const Type& type, const std::string& name);

/// Throws, starting with `user`, unless code in the function `from` may use `node`.
void expect_visible(std::string_view user, const Node& node, const FunctionState* from);

/// For a node that is about to be added to a function and is not pure: the value of its variable,
/// or the function's draw. That becomes its last input, which makes it pure.
Edge hidden_input(const Graph& graph, const OpDef& def, Edge first_input);

/// `value`, computed again outside all functions. Throws if it depends on a parameter of one.
Output outside_functions(const Output& value, std::string_view user);

}  // namespace ebb
