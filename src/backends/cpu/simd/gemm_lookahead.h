// The memory that a product will need next.
#pragma once

#include <array>
#include <cstdint>

#include "tensor/memory.h"

namespace ebb::cpu {

/// A queue of cache lines, which the tile fetches a few at a time between its multiply-adds. The
/// processor's own prefetchers do not follow a panel's short, strided runs.
class Lookahead {
 public:
  /// Queues `runs` runs of `bytes`, `stride` bytes apart, unless too much is queued already.
  void add(const void* first, int64_t runs, int64_t bytes, int64_t stride) {
    if (runs == 0 || bytes == 0 || size_ == kCapacity) return;
    if (stride == bytes) {
      bytes *= runs;
      runs = 1;
    }
    const auto start = reinterpret_cast<uintptr_t>(first);
    const uintptr_t line = start & -kAlignment;
    windows_[size_++] = {line, start, start + bytes, static_cast<uintptr_t>(stride), runs};
  }

  bool empty() const { return size_ == 0; }

  /// Asks for up to `lines` more to be brought into the second-level cache, latest added first.
  void fetch(int lines) {
    Window& window = windows_[size_ - 1];
    for (; lines > 0; --lines) {
      __builtin_prefetch(reinterpret_cast<const void*>(window.line), 0, 2);
      if ((window.line += kAlignment) < window.end) continue;
      window.start += window.stride;
      window.end += window.stride;
      window.line = window.start & -kAlignment;
      if (--window.runs == 0) {
        --size_;
        return;
      }
    }
  }

 private:
  /// Integers, since the last step leaves the array.
  struct Window {
    uintptr_t line, start, end, stride;
    int64_t runs;
  };
  static constexpr int kCapacity = 8;

  std::array<Window, kCapacity> windows_;
  int size_ = 0;
};

}  // namespace ebb::cpu
