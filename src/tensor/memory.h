// Aligned blocks of memory, and how much of it there is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace ebb {

/// A cache line, and the widest vector.
inline constexpr int64_t kAlignment = 64;

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

struct FreeBlock {
  void operator()(std::byte* block) const { std::free(block); }
};
using Block = std::unique_ptr<std::byte[], FreeBlock>;

/// Uninitialised and aligned to kAlignment. Throws kResourceExhausted.
Block allocate(int64_t bytes);

/// The machine's physical memory or, if less, its container's limit, in bytes.
int64_t machine_memory();

}  // namespace ebb
