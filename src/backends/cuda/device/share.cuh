// A thread's share of a fused group, which is seen as rows and columns.
//
// `kLanes` neighbouring threads share a row, each with `kVectors` runs of `kVector` columns, and a
// thread has `kDepth` rows. A thread that is past an edge reads the nearest element again, and
// neither stores nor adds up what it computes.
#pragma once

#include "totals.cuh"

/// How the `kVector` elements of a run lie in memory.
enum Run { kPacked, kRepeated, kScattered };

/// The start of shared memory is kept for reducing long rows.
constexpr int kRowReductionBytes = 1024;

template <class Index, Index kColumns, int kLanes, int kVector, int kVectors, int kDepth,
          bool kRaggedRows>
class Share {
 public:
  static constexpr int kWidth = kVector * kVectors, kSize = kDepth * kWidth;
  template <class T>
  using Full = Array<T, kSize>;
  template <class T>
  using PerRow = Array<T, kDepth>;
  template <class T>
  using PerColumn = Array<T, kWidth>;

  EBB_INLINE Share(Index first_row, Index end_row, Index first_column) {
    EBB_UNROLLED(r, kDepth) {
      const Index row = first_row + r * (kThreads / kLanes) + thread_index() / kLanes;
      has_row_[r] = !kRaggedRows || row < end_row;
      rows_[r] = has_row_[r] ? row : end_row - 1;
    }
    EBB_UNROLLED(c, kVectors) {
      const Index column = first_column + (c * kLanes + lane()) * kVector;
      has_column_[c] = kColumns % (kLanes * kWidth) == 0 || column < kColumns;
      columns_[c] = has_column_[c] ? column : kColumns - kVector;
    }
  }

  // In these, `at(row, column)` or `at(row)` is an element's offset.

  template <Run kRun, class T, class At>
  EBB_INLINE Full<T> load(const T* x, const At& at) const {
    Full<T> values;
    EBB_UNROLLED(run, kDepth * kVectors) {
      const Index row = rows_[run / kVectors], column = columns_[run % kVectors];
      if constexpr (kRun == kPacked) {
        const auto pack = *reinterpret_cast<const Pack<T, kVector>*>(x + at(row, column));
        EBB_UNROLLED(j, kVector) values[run * kVector + j] = pack[j];
      } else {
        EBB_UNROLLED(j, kVector) {
          values[run * kVector + j] = x[at(row, column + (kRun == kRepeated ? 0 : j))];
        }
      }
    }
    return values;
  }

  template <class T, class At>
  EBB_INLINE PerRow<T> load_rows(const T* x, const At& at) const {
    PerRow<T> values;
    EBB_UNROLLED(r, kDepth) values[r] = x[at(rows_[r])];
    return values;
  }

  /// The sum of `kTerms` arrays that lie `apart` elements apart.
  template <int kTerms, class T, class At>
  EBB_INLINE Full<T> load_sum(const T* x, Index apart, const At& at) const {
    Full<T> sums = load<kPacked>(x, at);
#pragma unroll 8
    for (int term = 1; term < kTerms; ++term) {
      const Full<T> more = load<kPacked>(x + term * apart, at);
      EBB_UNROLLED(e, kSize) sums[e] += more[e];
    }
    return sums;
  }

  /// A product that is too shallow to be worth tiles: the sum of `a(row, k) * b(row, k, column)`.
  template <class T, int kInner, class A, class B>
  EBB_INLINE Full<T> multiply(const A& a, const B& b) const {
    Full<T> sums{};
    EBB_UNROLLED(k, kInner) {
      EBB_UNROLLED(e, kSize) {
        const Index row = rows_[e / kWidth], column = columns_[e % kWidth / kVector] + e % kVector;
        sums[e] = fma(a(row, k), b(row, k, column), sums[e]);
      }
    }
    return sums;
  }

  template <Run kRun, class T, class At>
  EBB_INLINE void store(T* y, const Full<T>& values, const At& at) const {
    EBB_UNROLLED(run, kDepth * kVectors) {
      if (!has(run * kVector)) continue;
      const Index row = rows_[run / kVectors], column = columns_[run % kVectors];
      if constexpr (kRun == kPacked) {
        Pack<T, kVector> pack;
        EBB_UNROLLED(j, kVector) pack[j] = values[run * kVector + j];
        *reinterpret_cast<Pack<T, kVector>*>(y + at(row, column)) = pack;
      } else {
        EBB_UNROLLED(j, kVector) y[at(row, column + j)] = values[run * kVector + j];
      }
    }
  }

  template <class T>
  EBB_INLINE void store_rows(T* y, const PerRow<T>& values) const {
    EBB_UNROLLED(r, kDepth) {
      if (has_row_[r] && lane() == 0) y[rows_[r]] = values[r];
    }
  }

  /// Every thread of a row gets its total.
  template <class How, class T>
  EBB_INLINE PerRow<T> reduce_rows(const Full<T>& values) const {
    PerRow<T> totals;
    EBB_UNROLLED(r, kDepth) {
      T total = has_column_[0] ? values[r * kWidth] : How::none();
      EBB_UNROLLED(e, kWidth) {
        if (e > 0 && has_column_[e / kVector]) total = How::join(total, values[r * kWidth + e]);
      }
      totals[r] = join_in_warp<How, 1, lesser(kLanes, 32)>(total);
    }
    if constexpr (kLanes > 32) {
      auto* of_warps = reinterpret_cast<PerRow<T>*>(shared_memory());
      barrier();
      if (thread_index() % 32 == 0) of_warps[thread_index() / 32] = totals;
      barrier();
      of_warps += thread_index() / kLanes * (kLanes / 32);
      totals = of_warps[0];
      EBB_UNROLLED(w, kLanes / 32 - 1) {
        EBB_UNROLLED(r, kDepth) totals[r] = How::join(totals[r], of_warps[w + 1][r]);
      }
    }
    return totals;
  }

  template <class S, class T>
  EBB_INLINE void add_to_columns(PerColumn<S>& sums, const Full<T>& values) const {
    EBB_UNROLLED(e, kSize) sums[e % kWidth] += has(e) ? values[e] : 0;
  }

  template <class S, class T>
  EBB_INLINE void add_all(S& sum, const Full<T>& values) const {
    EBB_UNROLLED(e, kSize) sum += has(e) ? values[e] : 0;
  }

  template <class S, class T>
  EBB_INLINE void add_rows(S& sum, const PerRow<T>& values) const {
    EBB_UNROLLED(r, kDepth) sum += has_row_[r] && lane() == 0 ? values[r] : 0;
  }

  // These two add up the whole block's sums, and use shared memory from its start.

  template <class T, class S>
  EBB_INLINE static void store_columns(T* y, const PerColumn<S>& sums, Index first_column) {
    constexpr int kTeam = kLanes < 32 ? 32 : kLanes, kSpan = kLanes * kWidth;
    S* of_teams = reinterpret_cast<S*>(shared_memory());
    barrier();
    EBB_UNROLLED(e, kWidth) {
      const S sum = join_in_warp<Sum<S>, kLanes, 32>(sums[e]);
      const int column = (e / kVector * kLanes + lane()) * kVector + e % kVector;
      if (thread_index() % kTeam < kLanes) of_teams[thread_index() / kTeam * kSpan + column] = sum;
    }
    barrier();
    for (int c = thread_index(); c < kSpan && first_column + c < kColumns; c += kThreads) {
      S sum = of_teams[c];
      EBB_UNROLLED(team, kThreads / kTeam - 1) sum += of_teams[(team + 1) * kSpan + c];
      y[first_column + c] = sum;
    }
  }

  template <class T, class S>
  EBB_INLINE static void store_total(T* y, S sum) {
    S* of_warps = reinterpret_cast<S*>(shared_memory());
    sum = join_in_warp<Sum<S>, 1, 32>(sum);
    barrier();
    if (thread_index() % 32 == 0) of_warps[thread_index() / 32] = sum;
    barrier();
    if (thread_index() != 0) return;
    EBB_UNROLLED(w, kThreads / 32 - 1) sum += of_warps[w + 1];
    *y = sum;
  }

 private:
  EBB_INLINE static int lane() { return thread_index() % kLanes; }
  EBB_INLINE bool has(int e) const {
    return has_row_[e / kWidth] && has_column_[e % kWidth / kVector];
  }

  // Over the threads whose indices differ only in the bits from `kFrom` up to `kTo`.
  template <class How, int kFrom, int kTo, class T>
  EBB_INLINE static T join_in_warp(T total) {
#pragma unroll
    for (int mask = kFrom; mask < kTo; mask *= 2) total = How::join(total, exchange(total, mask));
    return total;
  }

  Index rows_[kDepth], columns_[kVectors];
  bool has_row_[kDepth], has_column_[kVectors];
};
