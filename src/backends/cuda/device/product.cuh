// One block's tile of a matrix product.
//
// Panels of both operands stream through shared memory, several steps ahead of the arithmetic. Each
// thread keeps a small tile of sums in registers. If that leaves threads over, they form teams that
// each take part of every step, so that a small tile of a deep product still uses the whole block.
#pragma once

#include "share.cuh"

/// `kExtent` rows of the left operand, or columns of the right, by `kStep` of the inner axis, of
/// which a thread takes `kOwn`. It lies in shared memory as it does in global memory: with the
/// inner axis contiguous if `kAlongInner`. `kVector` neighbours are fetched at once.
template <class T, int kExtent_, int kStep_, int kOwn_, bool kAlongInner_, int kVector>
struct Panel {
  static constexpr int kExtent = kExtent_, kStep = kStep_, kOwn = kOwn_, kOwners = kExtent / kOwn;
  static constexpr bool kAlongInner = kAlongInner_;
  static constexpr int kLines = kAlongInner ? kExtent : kStep;
  static constexpr int kLength = kAlongInner ? kStep : kExtent;
  // The padding spreads the lines over the banks.
  static constexpr int kPitch = kAlongInner ? kLength + 16 / sizeof(T) : kLength;
  static constexpr int kSize = kLines * kPitch;

  /// Which of the `kExtent` an owner's `i`-th is.
  EBB_INLINE static int owned(int owner, int i) {
    return kAlongInner ? owner + i * kOwners : (i / 4 * kOwners + owner) * 4 + i % 4;
  }

  /// `at(i, k, offset)` says whether there is such an element, and where.
  template <class Index, class At>
  EBB_INLINE static void fetch(T* panel, const T* from, Index first, Index first_k, const At& at) {
    constexpr int kRuns = kLength / kVector, kAll = kLines * kRuns;
    EBB_UNROLLED(turn, (kAll + kThreads - 1) / kThreads) {
      const unsigned run = turn * kThreads + thread_index();
      if (kAll % kThreads != 0 && run >= kAll) break;
      const int line = run / kRuns, along = run % kRuns * kVector;
      Index offset = 0;
      const bool valid =
          at(first + (kAlongInner ? line : along), first_k + (kAlongInner ? along : line), offset);
      start_copy<sizeof(T) * kVector>(panel + line * kPitch + along, from + (valid ? offset : 0),
                                      valid);
    }
  }

  /// An owner's elements at `k` and the next three.
  EBB_INLINE static void read(const T* panel, int owner, int k, T (&values)[kOwn][4]) {
    EBB_UNROLLED(i, kOwn) {
      const T* at = kAlongInner ? panel + owned(owner, i) * kPitch + k
                                : panel + (k + i % 4) * kPitch + owned(owner, i / 4 * 4);
      const auto pack = *reinterpret_cast<const Pack<T, 4>*>(at);
      EBB_UNROLLED(j, 4) (kAlongInner ? values[i][j] : values[i / 4 * 4 + j][i % 4]) = pack[j];
    }
  }
};

/// Takes `kSteps` steps from `first_k`, with `kAhead` of them being fetched at any time.
template <class T, class A, class B, int kSteps, int kAhead>
struct Tile {
  static constexpr int kTeam = A::kOwners * B::kOwners, kTeams = kThreads / kTeam;
  static constexpr int kPitch = B::kExtent + 4, kSize = A::kExtent * kPitch;

  /// Gives `kTeams` tiles in shared memory, whose sum is the product's.
  template <class Index, class AtA, class AtB>
  EBB_INLINE static const T* multiply(const T* a, const T* b, Index first_row, Index first_column,
                                      Index first_k, const AtA& at_a, const AtB& at_b) {
    T* const memory = reinterpret_cast<T*>(shared_memory() + kRowReductionBytes);
    const auto panels = [&](unsigned step) {
      return memory + step % (kAhead + 1) * (A::kSize + B::kSize);
    };
    const auto fetch = [&](int step) {
      if (step < kSteps) {
        const Index k = first_k + static_cast<Index>(step) * A::kStep;
        A::fetch(panels(step), a, first_row, k, at_a);
        B::fetch(panels(step) + A::kSize, b, first_column, k, at_b);
      }
      commit_copies();
    };

    const unsigned thread = thread_index();
    const int team = thread / kTeam, down = thread % kTeam / B::kOwners;
    const int across = thread % B::kOwners;
    T sums[A::kOwn][B::kOwn] = {};
    EBB_UNROLLED(step, kAhead) fetch(step);
#pragma unroll 1
    for (int step = 0; step < kSteps; ++step) {
      await_copies<kAhead - 1>();
      barrier();
      fetch(step + kAhead);
      const T* panel = panels(step);
      EBB_UNROLLED(part, A::kStep / kTeams / 4) {
        T left[A::kOwn][4], right[B::kOwn][4];
        A::read(panel, down, (part * kTeams + team) * 4, left);
        B::read(panel + A::kSize, across, (part * kTeams + team) * 4, right);
        EBB_UNROLLED(k, 4)
          EBB_UNROLLED(i, A::kOwn)
            EBB_UNROLLED(j, B::kOwn) {
              sums[i][j] = fma(left[i][k], right[j][k], sums[i][j]);
            }
      }
    }

    barrier();
    EBB_UNROLLED(i, A::kOwn) {
      T* row = memory + team * kSize + A::owned(down, i) * kPitch;
      constexpr int kRun = B::kAlongInner ? 1 : 4;
      EBB_UNROLLED(run, B::kOwn / kRun) {
        Pack<T, kRun> pack;
        EBB_UNROLLED(j, kRun) pack[j] = sums[i][run * kRun + j];
        *reinterpret_cast<Pack<T, kRun>*>(row + B::owned(across, run * kRun)) = pack;
      }
    }
    barrier();
    return memory;
  }
};
