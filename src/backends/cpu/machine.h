// What the operating system says about the processor.
#pragma once

#include <cstdint>

namespace ebb::cpu {

/// The data caches of one core, in bytes; typical sizes where the system does not say.
struct Caches {
  int64_t level1, level2;
};
const Caches& caches();

}  // namespace ebb::cpu
