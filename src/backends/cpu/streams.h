// The memory that a product, or what follows it, will need soon.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "tensor/memory.h"

namespace ebb::cpu {

/// A product keeps the multipliers busy and the memory idle, and its epilogue does the opposite;
/// and the processor's own prefetchers do not follow a panel's short, strided runs. So the product
/// takes turns at fetching from this stack between its multiply-adds, which are counted in vectors.
/// An even pace matters: requests that find the queue of misses full are dropped.
class Streams {
 public:
  Streams() {
    windows_[0].next = reinterpret_cast<uintptr_t>(this);
    windows_[0].inner = {0, INT64_MAX};
  }
  Streams(const Streams&) = delete;
  Streams& operator=(const Streams&) = delete;

  /// Adds `runs` runs of `bytes`, `stride` bytes apart, unless too much is waiting already.
  void add(const void* first, int64_t bytes, int64_t runs = 1, int64_t stride = 0) {
    if (runs == 0 || bytes == 0 || top_ == &windows_.back()) return;
    if (stride == bytes) {
      bytes *= runs;
      runs = 1;
    }
    const auto start = reinterpret_cast<uintptr_t>(first);
    const Loop along{kTurnBytes, ceil_div(bytes, kTurnBytes)}, down{stride, runs};
    // Memory is quickest along a run, but a very short loop keeps on ending.
    const bool by_runs = along.count >= std::min<int64_t>(runs, 4);
    const Loop inner = by_runs ? along : down;
    *++top_ = {start, start, inner, by_runs ? down : along, inner.count};
    added_ += along.count * runs;
  }

  /// What has been added is needed after this many multiply-adds.
  void spread_over(int64_t multiply_adds) {
    steady_rate_ = take_rate(multiply_adds);
    set_pace(steady_rate_);
  }

  /// What has been added since then comes first, and is needed after this many.
  void hurry_within(int64_t multiply_adds) { set_pace(steady_rate_ + take_rate(multiply_adds)); }

  bool empty() const { return top_ == windows_.data(); }
  /// The multiply-adds from one turn to the next.
  int64_t pace() const { return pace_; }

  /// Asks for a few lines to be brought into the second-level cache. Harmless if none are left.
  void take_turn() {
    Window& window = *top_;
    const uintptr_t next = window.next;
    for (int64_t line = 0; line < kTurnBytes; line += kAlignment) {
      __builtin_prefetch(reinterpret_cast<const void*>(next + line), 0, 2);
    }
    window.next = next + window.inner.stride;
    if (--window.inner.count > 0) [[likely]]
      return;
    window.next = window.start += window.outer.stride;
    window.inner.count = window.inner_count;
    if (--window.outer.count == 0) --top_;
  }

 private:
  static constexpr int64_t kTurnBytes = 4 * kAlignment;

  struct Loop {
    int64_t stride, count;
  };
  /// Addresses are integers, since the last step leaves the array.
  struct Window {
    uintptr_t next, start;
    Loop inner, outer;
    int64_t inner_count;
  };

  float take_rate(int64_t multiply_adds) {
    return static_cast<float>(std::exchange(added_, 0)) / static_cast<float>(multiply_adds + 1);
  }
  void set_pace(float turns_per_multiply_add) {
    // Short tiles take no turns, and the last lines need time to arrive.
    constexpr float kShareOfTime = 0.85F, kSlowest = 1e-4F;
    pace_ = static_cast<int64_t>(kShareOfTime / std::max(turns_per_multiply_add, kSlowest));
  }

  std::array<Window, 32> windows_;  ///< The first is never used up, and fetches the stack itself.
  Window* top_ = windows_.data();
  int64_t added_ = 0, pace_ = 1;
  float steady_rate_ = 0;
};

}  // namespace ebb::cpu
