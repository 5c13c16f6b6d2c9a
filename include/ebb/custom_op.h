// Ops that users define. The registry belongs to the process, and any thread may use it. Nothing
// leaves it, so what an op's functions refer to must last as long.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ebb/graph.h"

namespace ebb {

/// What is known of an output before it is computed.
struct TensorType {
  DType dtype;
  Shape shape;
};

/// An op that runs a C++ function, added with Graph::add(). It takes any inputs and attributes.
/// To differentiate through it, use register_gradient().
struct CustomOp {
  std::string type;  ///< What Graph::add() calls it.
  /// The dtype and shape of each output, as far as known. It throws to refuse its inputs.
  std::function<std::vector<TensorType>(const Outputs& inputs, const Attrs&)> infer;
  /// Its results are checked against those of `infer`. If it throws a std::exception, the run
  /// throws an Error with that message. It may keep its inputs, may be called from several threads
  /// at once, and must not run the Session that called it.
  std::function<std::vector<Tensor>(const std::vector<Tensor>& inputs, const Attrs&)> compute;
  /// For an op with effects, or whose results vary: it is never folded, merged or repeated.
  bool stateful = false;
};

void register_op(CustomOp op);              ///< Throws if the type is taken or a function is empty.
std::vector<std::string> registered_ops();  ///< Every type, built in or not, sorted.

}  // namespace ebb
