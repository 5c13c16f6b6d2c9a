// What can be proved about part of a mask before it runs.
#pragma once

#include <optional>

#include "ir/program.h"

namespace ebb::plan {

/// What every element that `window` shows of the bool node `id` is, if interval arithmetic on
/// constants and Iotas can tell that they are all the same.
std::optional<bool> settled_truth(const ir::Program& program, ir::Id id, const ir::Strided& window);

}  // namespace ebb::plan
