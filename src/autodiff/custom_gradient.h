// The operations that custom_gradient() makes, as the backward walk sees them.
#pragma once

#include "ebb/gradient_registry.h"
#include "graph/node.h"

namespace ebb::autodiff {

// Their attributes, which mean nothing in another graph.
/// Node ids: the stand-ins among the inputs, then its own.
inline constexpr std::string_view kStandIns = "_stand_ins";
/// For each x, the node id (-1 if there is none) and the output index of its gradient.
inline constexpr std::string_view kGradientNodes = "_gradient_nodes";
inline constexpr std::string_view kGradientOutputs = "_gradient_outputs";

bool has_custom_gradient(const Node& node);

// For a node that has one:

bool custom_gradient_reaches(const Node& node, int input);
/// One entry per input: the recorded backward pass, added again on `dys[0]`.
Gradients apply_custom_gradient(const Node& node, const Gradients& dys);

}  // namespace ebb::autodiff
