// The simulated GPU's memory: it starts as NaN, and ends at a page that may not be touched.
#pragma once

#include <cstddef>

namespace ebb::simulator {

inline constexpr int kPoison = 0xFF;

/// Null if the device, of 4 GiB, has no such room.
void* allocate_guarded(size_t bytes, size_t alignment);
void free_guarded(void* memory);
/// Whether it is within such memory.
bool is_guarded(const void* address);

}  // namespace ebb::simulator
