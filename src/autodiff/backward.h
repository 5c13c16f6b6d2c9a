// The backward walk.
#pragma once

#include "ebb/gradients.h"

namespace ebb::autodiff {

/// gradients(), once its arguments are checked: `options.grad_ys` is empty or fits `ys`.
/// The caller holds a Transaction, and has entered the name scope.
Gradients walk_backward(const Outputs& ys, const Outputs& xs, const GradientOptions& options);

/// A name scope for backward passes that will be differentiated in turn. That must be by the
/// ordinary rules, whatever overrides the caller has in scope.
Scope enter_without_overrides(const Graph& graph, std::string_view name);

}  // namespace ebb::autodiff
