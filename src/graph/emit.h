// Adding operations: what the public op functions and the gradient rules are written with.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include "ebb/input.h"
#include "graph/given_attrs.h"
#include "ir/strides.h"

namespace ebb {

struct OpDef;

/// Holds a graph's lock, and if left by an exception, removes what was added meanwhile. A function
/// that adds several operations opens one first, so that a mistake leaves no trace. They nest.
/// In an eager graph it undoes assignments and draws, and keeps each earlier value until it ends.
class [[nodiscard]] Transaction {
 public:
  explicit Transaction(const Graph& graph);
  explicit Transaction(const Output& any) : Transaction(any.graph()) {}
  explicit Transaction(detail::GraphState& state);  ///< Which the caller keeps alive.
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

 private:
  detail::GraphState& state_;
  std::optional<Graph> graph_;
  size_t changes_ = 0, pins_ = 0;
  int exceptions_;
};

/// An argument of emit(), with the rule that gives its literals a dtype. By default they take that
/// of the first Output or Tensor among the other default arguments. It refers to its operand, so it
/// is only for the expression in which it is made.
struct Arg {
  enum class Kind { kShared, kOwn, kIndices };

  Arg(const Output& operand) : output(&operand) {}
  Arg(const Input& operand, Kind rule = Kind::kShared, std::optional<DType> type = {});
  template <Literal T>
  Arg(T number) : literal(number) {}

  /// Unless it is an Output.
  const Input& input() const { return literal ? *literal : *other; }

  const Output* output = nullptr;
  const Input* other = nullptr;
  std::optional<Input> literal;
  Kind kind = Kind::kShared;
  std::optional<DType> dtype;
};
/// Indices, axes or a shape: literals are integers, and a list may mix int32 with int64.
inline Arg as_indices(const Input& input) { return {input, Arg::Kind::kIndices}; }
/// Literals become `dtype`, or keep their C++ type, whatever the other arguments are.
inline Arg as_own(const Input& input, std::optional<DType> dtype = {}) {
  return {input, Arg::Kind::kOwn, dtype};
}

/// The Outputs that `args` stand for, adding constants as needed. `type` names the op in errors.
Outputs resolve(const Graph& graph, std::string_view type, std::initializer_list<Arg> args);
Output resolve(const Graph& graph, std::string_view type, const Arg& arg);
/// The graph of the first Output among `args`. Throws if there is none.
Graph graph_of(std::string_view type, std::initializer_list<Arg> args);
/// The same for a list, which must not be empty.
Graph graph_of(std::string_view type, const Outputs& inputs);

Operation add_op(const Graph& graph, const OpDef& def, const Outputs& inputs,
                 const GivenAttrs& attrs = {}, const std::string& name = "");
/// These also add constants for the literals, all in one Transaction.
Operation add_op(const Graph& graph, const OpDef& def, std::initializer_list<Arg> args,
                 const GivenAttrs& attrs = {}, const std::string& name = "");
/// Output 0 of a new operation in the graph of its arguments:
/// `emit(kReshape, {x, as_indices(to)})`.
Output emit(const OpDef& def, std::initializer_list<Arg> args, const GivenAttrs& attrs = {});

/// The value of `variable` after the run's assignments that were added before this. State that one
/// run may update several times is read so, and no update is lost.
Output read_latest(const Output& variable);

/// Whether Output::value() would give one.
bool has_value(const Output& x);
/// `x`; but for a variable of an eager graph, the value that it has now.
Output as_operand(const Output& x);
/// In an eager graph, the operations of a backward pass wait until this says that they are needed.
void finish_gradient(const Output& gradient);

/// The value of an int32 or int64 Output, if the graph knows all of it. It can then no longer be
/// fed, since the caller builds on that value.
std::optional<ir::Dims> known_ints(const Output& x);

}  // namespace ebb
