// Reductions and scans along the middle axis of [outer, size, inner].
#pragma once

#include "totals.cuh"

/// Cuts each line into `kSlices`, and gives each slice to `kAlong` threads. `read(offset, i)` gives
/// the Total of one element, and `write(offset, total)` puts a slice's in [outer, slices, inner].
template <class How, class Index, Index kOuter, Index kSize, Index kInner, Index kSlices,
          int kAlong, class Read, class Write>
EBB_INLINE void reduce(Index block, const Read& read, const Write& write) {
  constexpr int kAcross = kThreads / kAlong, kApart = kInner == 1 ? 1 : kAcross;
  constexpr Index kSlice = (kSize + kSlices - 1) / kSlices;
  const int rank = thread_index() / kApart % kAlong;
  const Index item =
      block * kAcross + (kInner == 1 ? thread_index() / kAlong : thread_index() % kAcross);
  const bool has_item = item < kOuter * kSlices * kInner;
  const Index slice = item / kInner % kSlices, outer = item / kInner / kSlices;
  const Index end = has_item ? lesser(kSize, (slice + 1) * kSlice) : 0;
  typename How::Total total = How::none();
#pragma unroll 8
  for (Index i = slice * kSlice + rank; i < end; i += kAlong) {
    total = How::join(total, read((outer * kSize + i) * kInner + item % kInner, i));
  }
  total = join_threads<How, kAlong, kApart>(total);
  if (has_item && rank == 0) write(item, total);
}

/// Each line goes to one thread or, if `kWholeBlock`, to a block whose threads take a part each.
template <class How, class Index, Index kOuter, Index kSize, Index kInner, bool kWholeBlock,
          class T>
EBB_INLINE void scan(Index block, const T* x, T* y) {
  using Total = typename How::Total;
  constexpr Index kPart = kWholeBlock ? (kSize + kThreads - 1) / kThreads : kSize;
  const Index line = kWholeBlock ? block : block * kThreads + thread_index();
  if (line >= kOuter * kInner) return;
  const Index start = line / kInner * kSize * kInner + line % kInner;
  const Index begin = kWholeBlock ? thread_index() * kPart : 0, end = lesser(kSize, begin + kPart);
  Total total = How::none();
  if constexpr (kWholeBlock) {
    auto* parts = reinterpret_cast<Total*>(shared_memory());
    for (Index i = begin; i < end; ++i) total = How::join(total, x[start + i * kInner]);
    parts[thread_index()] = total;
    barrier();
    total = How::none();
    for (int part = 0; part < thread_index(); ++part) total = How::join(total, parts[part]);
  }
  for (Index i = begin; i < end; ++i) {
    total = i == 0 ? x[start] : How::join(total, x[start + i * kInner]);
    y[start + i * kInner] = total;
  }
}
