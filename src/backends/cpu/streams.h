// Runs of memory that will be needed once a product is done.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "tensor/memory.h"

namespace ebb::cpu {

/// A product keeps the multipliers busy and the memory idle, and its epilogue does the opposite. So
/// the product fetches the epilogue's operands, at a pace that ends when it does.
class Streams {
 public:
  /// Ignored if too many are queued already.
  void add(const void* first, int64_t bytes) {
    if (size_ == kCapacity) return;
    const auto start = reinterpret_cast<uintptr_t>(first);
    runs_[size_++] = {start & -kAlignment, start + bytes};
    lines_ += bytes / kAlignment + 1;
  }

  /// After the last add(): fetch() will be called about `turns` times.
  void spread_over(int64_t turns) {
    // More at once would fill the processor's queue of misses, and stall the product.
    constexpr int64_t kMostLines = 12;
    pace_ = std::min(ceil_div(lines_, std::max<int64_t>(turns, 1)), kMostLines);
  }

  bool empty() const { return size_ == 0; }

  /// Asks for a few more lines to be brought into the second-level cache.
  void fetch() {
    Run& run = runs_[size_ - 1];
    const uintptr_t end = std::min<uintptr_t>(run.end, run.line + pace_ * kAlignment);
    uintptr_t line = run.line;
    for (; line < end; line += kAlignment)
      __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);
    run.line = line;
    if (line >= run.end) --size_;
  }

 private:
  struct Run {
    uintptr_t line, end;
  };
  static constexpr int kCapacity = 24;

  std::array<Run, kCapacity> runs_;
  int size_ = 0;
  int64_t lines_ = 0, pace_ = 1;
};

}  // namespace ebb::cpu
