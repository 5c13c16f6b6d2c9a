// A long sum of arrays, cut into slices for the sake of accuracy and of threads.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "backends/cpu/thread_pool.h"
#include "tensor/memory.h"

namespace ebb::cpu {

/// Below this many multiply-adds, waking other threads and sending them the data does not pay.
inline constexpr int64_t kLeastThreadedProduct = int64_t{1} << 20;

/// ThreadPool::run if `threaded`; otherwise the caller does every task.
template <class Work>
void run_tasks(ThreadPool& pool, bool threaded, int64_t tasks, const Work& work) {
  if (threaded) return pool.run(tasks, work);
  for (int64_t task = 0; task < tasks; ++task) work(task, 0);
}

/// Computes a few slices at a time, side by side, and adds them up in order, in float64.
template <class T>
class SlicedSum {
 public:
  /// The slices that are computed side by side take at most `room` bytes, or there is only one.
  SlicedSum(int64_t slices, int64_t largest_size, bool threaded, int64_t room = 512 << 10)
      : slices_(slices),
        stride_(round_up(largest_size, kAlignment / kBytes)),
        at_once_(std::min(slices, slices_that_fit(stride_, room))),
        threaded_(threaded) {}

  int64_t at_once() const { return at_once_; }
  int64_t scratch_bytes() const {
    return slices_ == 1 ? 0 : stride_ * (at_once_ * kBytes + int64_t{sizeof(double)});
  }

  /// `compute(slice, cell, partial, worker)` writes one of `cells` shares of a slice's array.
  template <class Compute>
  void run(ThreadPool& pool, std::byte* scratch, int64_t cells, T* sum, int64_t size,
           const Compute& compute) const {
    auto* totals = reinterpret_cast<double*>(scratch);
    T* partials = slices_ == 1 ? sum : reinterpret_cast<T*>(totals + stride_);
    for (int64_t first = 0; first < slices_; first += at_once_) {
      const int64_t count = std::min(at_once_, slices_ - first);
      run_tasks(pool, threaded_, count * cells, [&](int64_t task, int worker) {
        compute(first + task / cells, task % cells, partials + task / cells * stride_, worker);
      });
      if (slices_ == 1) return;
      run_tasks(pool, threaded_, ceil_div(size, kChunk), [&](int64_t chunk, int) {
        const int64_t begin = chunk * kChunk, end = std::min(size, begin + kChunk);
        if (first == 0) std::fill(totals + begin, totals + end, 0.0);
        for (const T* partial = partials; partial < partials + count * stride_;
             partial += stride_) {
          for (int64_t i = begin; i < end; ++i) totals[i] += partial[i];
        }
        if (first + count < slices_) return;
        for (int64_t i = begin; i < end; ++i) sum[i] = static_cast<T>(totals[i]);
      });
    }
  }

 private:
  static constexpr int64_t kBytes = sizeof(T);
  static constexpr int64_t kChunk = 2048;

  static int64_t slices_that_fit(int64_t size, int64_t room) {
    int64_t count = 64;
    while (count > 1 && count * size * kBytes > room) count /= 2;
    return count;
  }

  int64_t slices_, stride_, at_once_;
  bool threaded_;
};

}  // namespace ebb::cpu
