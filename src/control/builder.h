// Building a function, and then the operation that runs it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "control/layout.h"

namespace ebb::control {

/// A function, with what its operation has to be given for it.
struct Closure {
  std::shared_ptr<FunctionState> function;
  Outputs elements, captures;
  std::vector<Operation> controls;  ///< Outer operations that its own wait for.
};

/// Until it is closed, the operations that this thread adds belong to the function. The caller
/// holds a Transaction throughout.
class FunctionBuilder {
 public:
  struct Options {
    std::string scope;        ///< The whole name prefix: "solver/body/".
    std::string description;  ///< See FunctionState.
    bool repeats = false;     ///< Whether it is a loop's, so that its captures do not vary.
    /// For a gradient, the operation and which of its functions. It may read that one's values.
    Node* forward = nullptr;
    int part = 0;
  };
  FunctionBuilder(const Graph& graph, const Options& options);

  Output add_state(const Output& like, const std::string& name);
  Outputs add_states(const Outputs& initial);  ///< One like each, named "state".
  /// Stands for the elements of `list`, an outer value, which are like `like`.
  Output add_element(const Output& list, const Type& like, const std::string& name);
  /// Makes sure that `value` has a history. That is asked for by what this returns.
  Edge keep(const Output& value);

  Closure close(const Outputs& results, bool with_histories = true);

 private:
  struct Entered {
    Entered(const Graph& graph, Context context)
        : scope(Access::enter(graph, std::move(context))) {}
    Scope scope;
  };

  Graph graph_;
  Options options_;
  Closure closure_;
  size_t first_node_;
  std::vector<Edge> kept_;
  std::optional<Entered> entered_;
};

/// The name that an operation which asks for `wanted` will get, if nothing takes it first.
std::string name_to_come(const Graph& graph, const std::string& wanted);

/// An operation that has been added, and the assignments that carry out those of its functions.
struct Added {
  Operation op;
  std::vector<Operation> assignments;

  /// Its results, which depend on the assignments.
  Outputs results() const;
  /// Of `value`, which FunctionBuilder::keep() gave for the function numbered `part`.
  Output history(Edge value, int part = 0) const;
};

/// `leading` are the predicate or count, if any, and the state.
Added add_control(const Graph& graph, Construct construct, const Outputs& leading,
                  const std::vector<Closure>& closures, Attrs attrs, const std::string& name);

/// The Assign operations that add_control() put after `node`, if that is outside all functions.
std::vector<Operation> assignments_after(const Node& node);

}  // namespace ebb::control
