// State that lasts from one run to the next.
#pragma once

#include <string>
#include <vector>

#include "ebb/input.h"

namespace ebb {

/// State that a Session keeps between runs. As an Output it is the value at the start of the run,
/// whatever the run assigns; in an eager graph, its value when an operation uses it. In another's
/// initial value, a variable that the same run initializes stands for its own initial value.
/// A run that reads one which has no value yet throws kFailedPrecondition.
///
/// A run's assignments take effect together when it succeeds. Several to one variable apply in the
/// order in which they were added to the graph.
class Variable : public Output {
 public:
  Variable() = default;  ///< Names nothing. Only variable() makes one that does.

  /// The value after every assignment that this read depends on, by data or by control.
  Output read() const;

  // Each gives the new value, through which no gradient flows. `value` and `delta` have the
  // variable's dtype and shape: they do not broadcast.
  Output assign(const Input& value) const;
  Output assign_add(const Input& delta) const;
  Output assign_sub(const Input& delta) const;
  /// Adds `updates`, a scalar or of shape indices.shape + shape[1:], to the rows `indices`.
  /// Repeats add up, and an index out of range fails the run. It costs the rows it touches, not the
  /// whole variable.
  Output scatter_add(const Input& indices, const Input& updates) const;

 private:
  friend struct detail::Access;
  explicit Variable(const Output& output) : Output(output) {}
};

struct VariableOptions {
  bool trainable = true;  ///< Whether optimizers update it by default, if it is a float.
};
/// A new variable with the dtype and shape of `initial_value`. Throws if that is a string, or its
/// shape is not fully known. A name that is taken gets a suffix. The variable's own operations
/// ignore any control dependencies in scope.
Variable variable(const Graph& graph, const std::string& name, const Input& initial_value,
                  VariableOptions options = {});

std::vector<Variable> global_variables(const Graph& graph);     ///< In the order they were made.
std::vector<Variable> trainable_variables(const Graph& graph);  ///< Likewise.
/// Gives every variable made so far its initial value, again if it has one already.
/// Session::initialize() does so only for those that have none.
Operation global_variables_initializer(const Graph& graph);

/// An operation that runs all of `ops`, of which there must be at least one.
Operation group_ops(const std::vector<Operation>& ops);

}  // namespace ebb

template <>
struct fmt::formatter<ebb::Variable> : fmt::formatter<ebb::Output> {};
