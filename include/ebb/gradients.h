// Derivatives, as more operations in the same graph. Nothing runs until a Session fetches them, and
// each can be differentiated again.
#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ebb/gradient_registry.h"
#include "ebb/variable.h"

namespace ebb {

/// What an x that no gradient reaches gets: an empty entry, or zeros.
enum class Unconnected { kNone, kZero };
/// How several gradients of one value are added: one AddN, a balanced tree, or a running total.
enum class Aggregation { kAddN, kTree, kAccumulate };

struct GradientOptions {
  /// The incoming gradient of each y, of its dtype and shape, which gives a vector-Jacobian
  /// product. Ones if empty. They do not broadcast: unknown shapes are checked in each run.
  Outputs grad_ys = {};
  Outputs stop_at = {};  ///< Held constant, for partial derivatives. Each can still be an x.
  Unconnected unconnected = Unconnected::kNone;
  Aggregation aggregation = Aggregation::kAddN;
  bool colocate = false;           ///< Places each backward node with its forward one.
  bool gate = false;               ///< Finishes all of an op's input gradients before any is used.
  std::string name = "gradients";  ///< The name scope of the new operations.
};

/// Adds operations computing d sum(ys) / dx for each of `xs`.
///
///     auto grads = ebb::gradients(loss, {w, b});
///     ebb::Tensor dw = session.run(*grads[0], {{x, batch}});
///
/// Each result has its x's dtype and shape, or is empty if no gradient reaches x. Only floats carry
/// gradients. An x is any Output; if one depends on another, both get total derivatives. Throws,
/// leaving the graph unchanged, if `ys` is empty, or if a gradient reaches an op that has none
/// registered.
Gradients gradients(const Outputs& ys, const Outputs& xs, const GradientOptions& options = {});
Gradients gradients(const Output& y, const Outputs& xs, const GradientOptions& options = {});
template <std::same_as<Variable> V>  // A template, so that a braced list still picks Outputs.
Gradients gradients(const Output& y, const std::vector<V>& xs,
                    const GradientOptions& options = {}) {
  return gradients(y, Outputs(xs.begin(), xs.end()), options);
}
/// The gradient by one x. Throws, saying where the path breaks, if none reaches it.
Output gradient(const Output& y, const Output& x);

/// The change in each y for the changes `tangents` in `xs`; zeros where it does not depend on them.
/// Each tangent has the dtype and shape of its x.
Outputs jvp(const Outputs& ys, const Outputs& xs, const Outputs& tangents);
/// Of shape y.shape + x.shape, with zeros where no gradient flows. Each element of `y` costs a
/// backward pass, so it throws unless their number is known and at most 2^20.
Output jacobian(const Output& y, const Output& x);
/// The second derivatives of sum(y), of shape x.shape + x.shape. Its cost and limit go by `x`.
Output hessian(const Output& y, const Output& x);

/// Rows `indices` of a tensor that is otherwise zero; repeated rows add up. A sparse gradient is an
/// ordinary Output whose dense form is computed only if something needs it; optimizers look through
/// to the rows.
struct IndexedSlices {
  Output values;       ///< [n] + dense_shape[1:]
  Output indices;      ///< [n]
  Output dense_shape;  ///< [rank]
};
/// The tensor that `slices` stand for. A run that computes it fails if an index is out of range.
Output to_dense(const IndexedSlices& slices);
/// The rows behind an Output that to_dense() made; empty for any other.
std::optional<IndexedSlices> as_indexed_slices(const Output& x);

/// `y`'s value, with its gradient toward `xs` replaced by `backward(dy)`, which is called once,
/// now, on a stand-in for dy. That gives an entry for each x, empty or of its dtype and shape. No
/// gradient flows to anything else that `y` depends on. Throws if `y` is not a float.
Output custom_gradient(const Output& y, const Outputs& xs,
                       const std::function<Gradients(Output dy)>& backward);

}  // namespace ebb
