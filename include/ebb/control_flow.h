// Branches, loops and lists of tensors.
//
// Each C++ function is called once, to build a subgraph. It may use any Output from outside it, but
// what it makes can leave only as a result. All of these nest, and differentiate to any order. In
// an eager graph they are plain C++ control flow: a function is called each time that it is to run.
//
// A subgraph draws new random numbers each time it runs, and its gradient sees the same ones. Every
// assignment in it takes effect when it runs, in the order written, and Variable::read() there sees
// all those before it. The Variable itself is still the value at the start of the run. A variable
// or placeholder that is made inside belongs to the whole graph.
#pragma once

#include <functional>

#include "ebb/input.h"

namespace ebb {

/// The results of `if_true` or, unless the bool scalar `predicate` holds, of `if_false`. Only that
/// one runs. Their results must agree in number, dtype and shape.
///
///     ebb::Outputs y = cond(x > 0, [&] { return Outputs{sqrt(x)}; },
///                           [&] { return Outputs{-x}; });
Outputs cond(const Output& predicate, const std::function<Outputs()>& if_true,
             const std::function<Outputs()>& if_false);

/// From `initial`, replaces the state by `body(state)` while `condition(state)`, a bool scalar,
/// holds. The state has at least one value, and each keeps its dtype and shape. A loop stores
/// values of its iterations only if a run needs its gradient.
///
///     ebb::Outputs end = while_loop([&](const Outputs& s) { return s[0] < n; },
///                                   [&](const Outputs& s) { return Outputs{s[0] + 1, s[1] * x}; },
///                                   {constant(g, 0), ones_like(x)});
Outputs while_loop(const std::function<Output(const Outputs&)>& condition,
                   const std::function<Outputs(const Outputs&)>& body, const Outputs& initial);

/// From `initial`, the state after a `step` with each slice of `elements` along axis 0, stacked as
/// elements.shape[:1] + initial.shape. The state keeps its dtype and shape.
Output scan(const std::function<Output(Output state, Output element)>& step, const Output& elements,
            const Output& initial);

/// `fn(inputs)`, whose inner values are computed again by the backward pass, not kept for it.
/// They are kept all the same if `fn` has a stateful custom op. `inputs` must not be empty.
Outputs recompute(const std::function<Outputs(const Outputs&)>& fn, const Outputs& inputs);

/// An immutable list of tensors. It passes through a loop or a branch as its flow(). A write copies
/// nothing, unless the array that it was made from is used again later.
class TensorArray {
 public:
  /// `size` elements, none of them written, each to be compatible with `element_shape`.
  TensorArray(const Graph& graph, DType dtype, const Input& size,
              const Shape& element_shape = Shape::unknown());
  explicit TensorArray(const Output& flow);  ///< Throws unless it is an array's.

  /// Of DType::kList. It cannot be fed or fetched, or be the operand of an ordinary op.
  Output flow() const { return flow_; }

  // A run fails if an index is out of range, or if an element that it needs was never written.

  /// A new array, with `value` at the scalar `index`.
  [[nodiscard]] TensorArray write(const Input& index, const Output& value) const;
  Output read(const Input& index) const;
  /// All the elements, which must have one shape, along a new axis 0. An array of size 0 needs a
  /// fully known `element_shape`.
  Output stack() const;

 private:
  Output flow_;
};

}  // namespace ebb
