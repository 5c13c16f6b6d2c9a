// Taking out of a loop's body what is the same in each iteration.
#pragma once

#include <optional>
#include <vector>

#include "ir/program.h"

namespace ebb::plan {

/// Moves the work of `body` that depends only on its `invariant` Inputs into a program of its own,
/// unless there is none. That has the same Inputs, and its results become further Inputs of `body`.
/// A transposed matrix that a product would pack in each iteration is laid out there too.
std::optional<ir::Program> hoist(ir::Program& body, const std::vector<bool>& invariant);

}  // namespace ebb::plan
