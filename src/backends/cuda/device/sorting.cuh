// A stable sort in which each element counts those that go before it, and the scatter that rests on
// it. No atomic operation is involved, so sums are always taken in the same order.
#pragma once

#include "totals.cuh"

struct alignas(16) Entry {
  uint64_t key;
  int64_t position;
};

/// A key that falls as `x` rises, with NaN above everything.
template <class T>
uint64_t falling_key(T x) {
  if constexpr (kIsFloat<T>) {
    const auto bits = from_bits<uint64_t>(static_cast<double>(x) + 0.0);  // -0 is 0.
    return x != x ? 0 : bits >> 63 != 0 ? bits : bits ^ highest<int64_t>();
  } else {
    return static_cast<int64_t>(x) ^ highest<int64_t>();
  }
}

/// Sorts each run of `kRun` in rows of `kLength`, by `key(item)`.
template <class Index, Index kLength, Index kRun, class Key>
EBB_INLINE void sort_runs(Index item, Entry* sorted, const Key& key) {
  const Index position = item % kLength, first = item - position % kRun;
  const Index end = lesser(first + kRun, item - position + kLength);
  const uint64_t own = key(item);
  Index rank = 0;
#pragma unroll 16
  for (Index other = first; other < end; ++other) {
    const uint64_t its = key(other);
    rank += its < own || (its == own && other < item);
  }
  sorted[first + rank] = {own, position};
}

/// Merges each `kWays` sorted runs of `kRun`, which is a power of two.
template <class Index, Index kLength, Index kRun, int kWays>
EBB_INLINE void merge_runs(Index item, const Entry* runs, Entry* sorted) {
  const Entry own = runs[item];
  const Index position = item % kLength, own_way = position / kRun % kWays;
  const Index first = item - position % kRun - own_way * kRun;
  const Index available = item - position + kLength - first;
  // The searches advance together, so that their reads overlap. The last step is taken twice, since
  // a whole run may go before.
  Index before[kWays] = {};
  for (Index twice = kRun; twice > 0; twice /= 2) {
    const Index step = twice > 1 ? twice / 2 : 1;
    EBB_UNROLLED(way, kWays) {
      const Index probe = way * kRun + before[way] + step - 1;
      const uint64_t its = runs[first + lesser(probe, available - 1)].key;
      const bool earlier = its < own.key || (its == own.key && probe < item - first);
      before[way] += probe < available && earlier ? step : 0;
    }
  }
  Index rank = 0;
  EBB_UNROLLED(way, kWays) rank += before[way];
  sorted[first + rank] = own;
}

/// Adds updates [outer, kCount, kPacks] to a table [outer, kRows, kPacks], given their rows in
/// order. With `kChunk`, sum_chunk() has first added up each so many that go to one row, so that no
/// thread is left alone with all the updates of a popular one.
template <class T, class Wide, int kVector, class Index, Index kRows, Index kCount, Index kPacks,
          Index kChunk>
struct Scatter {
  using Values = Pack<T, kVector>;
  using Sums = Array<Wide, kVector>;
  static constexpr Index kChunks = kChunk > 0 ? kCount / kChunk : 0;

  EBB_INLINE static void sum_chunk(Index item, const Entry* sorted, const Values* updates,
                                   Sums* chunks) {
    const Index first = item / kPacks % kChunks * kChunk;
    if (sorted[first].key != sorted[first + kChunk - 1].key) return;
    Sums sums{};
    add(sums, sorted, first, first + kChunk,
        updates + item / kPacks / kChunks * kCount * kPacks + item % kPacks);
    chunks[item] = sums;
  }

  /// The first update of each row does the work of all.
  EBB_INLINE static void apply(Index item, const Entry* sorted, const Values* updates,
                               const Sums* chunks, Values* table) {
    const Index pack = item % kPacks, outer = item / kPacks / kCount;
    Index at = item / kPacks % kCount;
    const uint64_t row = sorted[at].key;
    if (row >= kRows || (at > 0 && sorted[at - 1].key == row)) return;
    const Index end = end_of(sorted, at, row);
    Values& target = table[(outer * kRows + static_cast<Index>(row)) * kPacks + pack];
    Values values = target;
    Sums sums;
    EBB_UNROLLED(j, kVector) sums[j] = values[j];
    updates += outer * kCount * kPacks + pack;
    if constexpr (kChunk > 0) {
      const Index aligned = lesser(end, (at + kChunk - 1) / kChunk * kChunk);
      add(sums, sorted, at, aligned, updates);
#pragma unroll 8
      for (at = aligned; at + kChunk <= end; at += kChunk) {
        const Sums more = chunks[(outer * kChunks + at / kChunk) * kPacks + pack];
        EBB_UNROLLED(j, kVector) sums[j] = op_add(sums[j], more[j]);
      }
    }
    add(sums, sorted, at, end, updates);
    EBB_UNROLLED(j, kVector) values[j] = sums[j];
    target = values;
  }

 private:
  EBB_INLINE static Index end_of(const Entry* sorted, Index last, uint64_t row) {
    const auto reaches = [&](Index step) {
      return last + step < kCount && sorted[last + step].key == row;
    };
    Index step = 1;
    for (; reaches(step); step *= 2) last += step;
    while ((step /= 2) > 0) last += reaches(step) ? step : 0;
    return last + 1;
  }

  EBB_INLINE static void add(Sums& sums, const Entry* sorted, Index begin, Index end,
                             const Values* updates) {
#pragma unroll 8
    for (Index at = begin; at < end; ++at) {
      const Values more = updates[static_cast<Index>(sorted[at].position) * kPacks];
      EBB_UNROLLED(j, kVector) sums[j] = op_add<Wide>(sums[j], more[j]);
    }
  }
};
