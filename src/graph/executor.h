// What an eager graph asks of whoever runs its operations.
#pragma once

#include <memory>

#include "graph/checks.h"
#include "graph/roster.h"

namespace ebb::detail {

/// Use it under the graph's lock.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Adds an operation, and runs it if it can. A Transaction must be open.
  std::shared_ptr<CountedNode> add(GraphState& graph, const Recipe& recipe,
                                   std::shared_ptr<const Context> context);
  virtual void finish(const Output& gradient) = 0;  ///< See finish_gradient().

  /// A read of the value that a variable has now, which later assignments leave as it is.
  virtual Output snapshot(const Output& variable) = 0;

  virtual bool has_value(const Node& node) const = 0;
  virtual Tensor value(Edge edge) = 0;  ///< Throws, saying why, if it has none.

  virtual int64_t& draws() = 0;  ///< How many random operations have run.

  /// Assignments and random draws can be undone until the outermost Transaction ends.
  virtual size_t changes() const = 0;
  virtual void undo_changes(size_t keep) noexcept = 0;
  virtual void forget_changes() noexcept = 0;

  Roster roster;
  int transactions = 0;  ///< How many are open.

 private:
  /// An empty node, with room for values.
  virtual std::shared_ptr<CountedNode> make_node(GraphState& graph) = 0;
  /// Finds the outputs' types for a node that has its inputs and attributes, and their values if it
  /// can. `declared` is what connect() gave.
  virtual void run(CountedNode& node, size_t declared) = 0;
};

}  // namespace ebb::detail
