// Finding the first failure of a run, and reporting to the host. One block runs each.
#pragma once

#include "totals.cuh"
// After the above, which declares what it uses.
#include "verdict.h"

using ebb::cuda::Receipt;
using ebb::cuda::Verdict;

/// Looks at `ok` from `begin` to `end`. The run's first check overwrites the last run's verdict.
template <bool kFirst, class T>
EBB_INLINE void check(Verdict* verdict, int64_t node, const bool* ok, const T* x, int64_t begin,
                      int64_t end) {
  int64_t bad = highest<int64_t>();
#pragma unroll 8
  for (int64_t i = begin + thread_index(); i < end; i += kThreads)
    bad = ok[i] ? bad : lesser(bad, i);
  bad = join_threads<Min<int64_t>, kThreads, 1>(bad);
  if (thread_index() != 0 || (!kFirst && verdict->failed != 0)) return;
  verdict->failed = bad < end ? node + 1 : 0;
  verdict->index = bad;
  if (bad < end) memcpy(verdict->value, x + bad, sizeof(T));
}

/// `verdict` is null if nothing can fail.
EBB_INLINE void send_receipt(Receipt* receipt, const Verdict* verdict) {
  if (thread_index() != 0) return;
  if (verdict != nullptr) receipt->verdict = *verdict;
  fence_for_host();
  *static_cast<volatile uint64_t*>(&receipt->arrived) = 1;
}
