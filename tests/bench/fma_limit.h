// The speed that no kernel can exceed.
#pragma once

#include "backends/cpu/isa.h"

namespace ebb::bench {

/// The float32 multiply-adds a second that this core does with nothing else to do. Takes about 2
/// ms.
double measure_fma_limit(cpu::Isa isa);

}  // namespace ebb::bench
