// The backward walk.
#pragma once

#include "ebb/gradients.h"

namespace ebb::autodiff {

/// gradients(), once its arguments are checked: `options.grad_ys` is empty or fits `ys`.
/// The caller holds a Transaction, and has entered the name scope.
Gradients walk_backward(const Outputs& ys, const Outputs& xs, const GradientOptions& options);

}  // namespace ebb::autodiff
