// Running a graph that a fuzzer made.
#pragma once

#include "ebb/session.h"

namespace ebb::fuzz {

/// Small, so that what is valid but huge is refused rather than computed.
inline constexpr int64_t kMemoryLimit = 1 << 18;

/// Runs the reference and the CPU back end. Results must fit their static types, and agree in a
/// graph without floats, which could round differently.
void check_runs(const Graph& graph, const Outputs& fetches, const Feeds& feeds);

}  // namespace ebb::fuzz
