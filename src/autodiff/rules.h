// Which gradient function an operation has, and calling it.
#pragma once

#include "ebb/gradient_registry.h"
#include "graph/node.h"

namespace ebb::autodiff {

/// False where it is certain, without calling anything, that `node` gives that input no gradient.
bool may_pass_gradient(const Node& node, int input);

/// Whether the gradient function of `node` is Ebb's own, whose shapes need no run-time check.
bool has_builtin_rule(const Node& node);

/// One entry per input of `node`, from its custom gradient, its override or the function of its
/// type. An empty entry of `dys` stands for zeros. What it throws names the operation.
/// `paths` is negative for each input whose gradient will be dropped.
Gradients apply_rule(Node& node, Gradients dys, std::span<const int32_t> paths);

}  // namespace ebb::autodiff
