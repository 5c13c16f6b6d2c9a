// The instruction sets that the vector code is compiled for, and the choice among them.
#pragma once

#include <string_view>
#include <vector>

namespace ebb::cpu {

enum class Isa {
  kBaseline,  ///< What the compiler may assume of every CPU: NEON on Arm.
  kSse4,
  kAvx2,
  kAvx512,
};

std::string_view name(Isa isa);  ///< "baseline", "sse4", "avx2", "avx512"

/// Those that this machine can run, best last.
std::vector<Isa> supported_isas();

/// The best supported one, but none above what the environment variable EBB_MAX_ISA names.
/// Throws if that is not a name.
Isa chosen_isa();

}  // namespace ebb::cpu
