// The operations that custom_gradient() makes, as the backward walk sees them.
#pragma once

#include "ebb/gradient_registry.h"
#include "graph/node.h"

namespace ebb::autodiff {

bool has_custom_gradient(const Node& node);

// For a node that has one:

bool custom_gradient_reaches(const Node& node, int input);
/// One entry per input: the recorded backward pass, added again on `dys[0]`.
Gradients apply_custom_gradient(const Node& node, const Gradients& dys);

}  // namespace ebb::autodiff
