// Windows moving over images: convolutions' operands as matrices, and pooling.
#pragma once

#include "totals.cuh"

/// One axis of an image of `kIn` and a result of `kOut`. See ir::Window.
template <class Index, Index kIn_, Index kOut_, Index kTaps_, int64_t kStride, int64_t kDilation,
          int64_t kPadding>
struct Sweep {
  static constexpr Index kIn = kIn_, kOut = kOut_, kTaps = kTaps_;

  /// Whether a tap of the window at `out` is in the image, and where.
  EBB_INLINE static bool reads(Index out, Index tap, Index& in) {
    in = out * Index{kStride} + tap * Index{kDilation} - Index{kPadding};
    return in >= 0 && in < kIn;
  }
  /// Whether that tap of any window reads `in`, and of which.
  EBB_INLINE static bool is_read(Index in, Index tap, Index& out) {
    const Index start = in + Index{kPadding} - tap * Index{kDilation};
    out = start / Index{kStride};
    return start >= 0 && start % Index{kStride} == 0 && out < kOut;
  }
  /// Calls `f(out)` for each window that reads `in`.
  template <class F>
  EBB_INLINE static void for_each_reader(Index in, const F& f) {
    constexpr Index kEvery = kDilation == 1 ? kStride : 1;
    const Index first = (in + Index{kPadding}) % kEvery;
    for (Index n = 0; n < (kTaps + kEvery - 1) / kEvery; ++n) {
      const Index tap = first + n * kEvery;
      if (Index out; tap < kTaps && is_read(in, tap, out)) f(out);
    }
  }
};

/// Each function says whether one group's matrix has an element, and gives its offset.
template <class Index, class Down, class Across, Index kInputs, Index kOutputs, Index kGroups>
struct Convolution {
  static constexpr Index kGroupInputs = kInputs / kGroups, kGroupOutputs = kOutputs / kGroups;

  /// Of x, as [output position, tap and channel].
  EBB_INLINE static bool patch(Index group, Index position, Index k, Index& offset) {
    const Index tap = k / kGroupInputs, line = position / Across::kOut;
    Index y, x;
    const bool inside = Down::reads(line % Down::kOut, tap / Across::kTaps, y) &
                        Across::reads(position % Across::kOut, tap % Across::kTaps, x);
    offset = ((line / Down::kOut * Down::kIn + y) * Across::kIn + x) * kInputs +
             group * kGroupInputs + k % kGroupInputs;
    return inside;
  }

  /// Of dy, as [input position, tap and channel].
  EBB_INLINE static bool reader(Index group, Index position, Index k, Index& offset) {
    const Index tap = k / kGroupOutputs, line = position / Across::kIn;
    Index y, x;
    const bool inside = Down::is_read(line % Down::kIn, tap / Across::kTaps, y) &
                        Across::is_read(position % Across::kIn, tap % Across::kTaps, x);
    offset = ((line / Down::kIn * Down::kOut + y) * Across::kOut + x) * kOutputs +
             group * kGroupOutputs + k % kGroupOutputs;
    return inside;
  }

  /// Of the filter, as [input channel, tap and output channel].
  EBB_INLINE static bool weight(Index group, Index channel, Index k, Index& offset) {
    offset = (k / kGroupOutputs * kGroupInputs + channel) * kOutputs + group * kGroupOutputs +
             k % kGroupOutputs;
    return true;
  }
};

/// A position has `kPacks` packs of `kVector` channels. Each function computes the result's pack
/// number `item`, and takes the operands of its ir::Pool::Mode.
template <class T, class Index, class Down, class Across, Index kPacks, int kVector>
struct Pooling {
  using Channels = Pack<T, kVector>;
  using Places = Array<Index, kVector>;

  static Channels max_pick(Index item, const Channels* x, const Channels* v) {
    Channels picked;
    const Places places = winners(item, x, picked);
    if (v != x)
      EBB_UNROLLED(j, kVector) picked[j] = v[places[j]][j];
    return picked;
  }

  static Channels max_spread(Index item, const Channels* x, const Channels* dy) {
    return spread(item, [&](Index window) {
      Channels share = dy[window], unused;
      const Places places = winners(window, x, unused);
      EBB_UNROLLED(j, kVector) share[j] = places[j] == item ? share[j] : 0;
      return share;
    });
  }

  static Channels sum(Index item, const Channels* x) {
    Total total;
    for_each_tap(item, [&](Index place) { total.add(x[place]); });
    return total.rounded();
  }

  static Channels sum_spread(Index item, const Channels* dy) {
    return spread(item, [&](Index window) { return dy[window]; });
  }

 private:
  template <class S>
  struct Sums {
    Array<S, kVector> sums{};
    void add(Channels more) {
      EBB_UNROLLED(j, kVector) sums[j] += more[j];
    }
    Channels rounded() const {
      Channels result;
      EBB_UNROLLED(j, kVector) result[j] = sums[j];
      return result;
    }
  };
  static auto sums_for_window() {
    if constexpr (Down::kTaps * Across::kTaps > 64) {
      return Sums<double>{};
    } else {
      return Sums<T>{};
    }
  }
  using Total = decltype(sums_for_window());

  template <class F>
  EBB_INLINE static void for_each_tap(Index window, const F& f) {
    const Index position = window / kPacks, line = position / Across::kOut;
    for (Index down = 0; down < Down::kTaps; ++down) {
      for (Index across = 0; across < Across::kTaps; ++across) {
        Index y, x;
        if (Down::reads(line % Down::kOut, down, y) &
            Across::reads(position % Across::kOut, across, x)) {
          f(((line / Down::kOut * Down::kIn + y) * Across::kIn + x) * kPacks + window % kPacks);
        }
      }
    }
  }

  EBB_INLINE static Places winners(Index window, const Channels* x, Channels& best) {
    Places places;
    EBB_UNROLLED(j, kVector) places[j] = -1, best[j] = 0;
    for_each_tap(window, [&](Index place) {
      const Channels values = x[place];
      EBB_UNROLLED(j, kVector) {
        if (places[j] < 0 || beats<true>(values[j], best[j]))
          places[j] = place, best[j] = values[j];
      }
    });
    return places;
  }

  // The sum of `share(window)` over the windows that hold `item`.
  template <class F>
  EBB_INLINE static Channels spread(Index item, const F& share) {
    const Index position = item / kPacks, line = position / Across::kIn;
    Total total;
    Down::for_each_reader(line % Down::kIn, [&](Index y) {
      Across::for_each_reader(position % Across::kIn, [&](Index x) {
        const Index window = (line / Down::kIn * Down::kOut + y) * Across::kOut + x;
        total.add(share(window * kPacks + item % kPacks));
      });
    });
    return total.rounded();
  }
};
