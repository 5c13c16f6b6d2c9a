// A run that can fail on the device must be waited for. Most checks, though, are of fed labels and
// indices, and the host can make those before the run starts.
#pragma once

#include <optional>

#include "ir/program.h"

namespace ebb::cuda {

/// Takes out of `program` its first checks, for as long as they are cheap and need only feeds.
/// Gives them as a program with the same Inputs, if there are any.
std::optional<ir::Program> take_feed_checks(ir::Program& program);

}  // namespace ebb::cuda
