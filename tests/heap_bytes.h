// How much of the C library's heap is in use.
#pragma once

#include <malloc.h>

#include <cstdint>

namespace ebb::test {

/// Always 0 under a sanitizer, which has a heap of its own.
inline int64_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

}  // namespace ebb::test
