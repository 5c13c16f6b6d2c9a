// Ops that users define. The registry is shared by the whole process.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ebb/graph.h"

namespace ebb {

struct TensorType {
  DType dtype;
  Shape shape;
};

/// An op that runs a C++ function, added with Graph::add(). It takes any inputs and attributes.
/// To differentiate through it, use register_gradient().
struct CustomOp {
  std::string type;
  /// The dtype and shape of each output, as far as known. It throws to refuse its inputs.
  std::function<std::vector<TensorType>(const Outputs& inputs, const Attrs&)> infer;
  /// Its results are checked against those of `infer`. If it throws, the run fails. It may be
  /// called from several threads at once, and must not run the Session that called it.
  std::function<std::vector<Tensor>(const std::vector<Tensor>& inputs, const Attrs&)> compute;
  bool stateful = false;  ///< Never folded, merged or repeated.
};

void register_op(CustomOp op);              ///< Throws if the type is taken.
std::vector<std::string> registered_ops();  ///< Every type, built in or not, sorted.

}  // namespace ebb
