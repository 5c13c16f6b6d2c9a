#include "backends/cpu/simd/pool_loops.h"

#include <algorithm>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/pool_loops.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The taps of one window, as offsets in the source image.
struct TapGrid {
  int64_t first;
  int64_t rows, row_step, columns, column_step;

  template <class F>
  HWY_INLINE void for_each(const F& f) const {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) f(first + i * row_step + j * column_step);
    }
  }
};

// Calls `f(d, grid, at)` for each vector of channels of each window in rows `begin` to `end`.
// `at` is its offset in the image that has a pixel for each window.
template <class Lane, class F>
HWY_INLINE void for_each_vector(const PoolGeometry& geometry, int64_t begin, int64_t end,
                                const F& f) {
  const int64_t channels = geometry.channels, source_row = geometry.source_width * channels;
  const int64_t row_step = geometry.rows.step * source_row;
  const int64_t column_step = geometry.columns.step * channels;
  int64_t at = begin * std::ssize(geometry.columns.taps) * channels;
  for (int64_t row = begin; row < end; ++row) {
    const Reach::Taps down = geometry.rows.taps[row];
    for (const Reach::Taps across : geometry.columns.taps) {
      TapGrid grid{down.first * source_row + across.first * channels, down.count, row_step,
                   across.count, column_step};
      const int64_t stop = at + channels;
      const auto sweep = [&](auto d) HWY_ATTR {
        const auto lanes = static_cast<int64_t>(hn::Lanes(d));
        for (; at + lanes <= stop; at += lanes, grid.first += lanes) f(d, grid, at);
      };
      sweep(hn::ScalableTag<Lane>());
      sweep(hn::CappedTag<Lane, 4>());
      sweep(hn::CappedTag<Lane, 1>());
    }
  }
}

// The processor does not foresee reads that go back and forth between rows.
HWY_INLINE void fetch_ahead(const void* address) {
  constexpr uintptr_t kBytesAhead = 8192;
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(address) + kBytesAhead), 0, 2);
}

// The maximum, or NaN if there is one.
template <class D, class T>
HWY_INLINE hn::Vec<D> peak_of(D d, const T* x, const TapGrid& grid) {
  auto peak = hn::LoadU(d, x + grid.first);
  grid.for_each([&](int64_t tap) HWY_ATTR {
    fetch_ahead(x + tap);
    const auto value = hn::LoadU(d, x + tap);
    peak = hn::IfThenElse(hn::Or(hn::Gt(value, peak), hn::IsNaN(value)), value, peak);
  });
  return peak;
}

// Calls `f(tap, lanes)` with the lanes in which each tap is the winner.
template <class D, class T, class F>
HWY_INLINE void for_each_winner(D d, const T* x, const TapGrid& grid, const F& f) {
  const auto peak = peak_of(d, x, grid);
  auto decided = hn::FirstN(d, 0);
  grid.for_each([&](int64_t tap) HWY_ATTR {
    const auto value = hn::LoadU(d, x + tap);
    const auto best = hn::Or(hn::Eq(value, peak), hn::IsNaN(value));
    f(tap, hn::AndNot(decided, best));
    decided = hn::Or(decided, best);
  });
}

template <class T>
void pool_max(const PoolGeometry& geometry, const PoolImages& images, const PoolBand& band) {
  const auto *x = static_cast<const T*>(images.first), *v = static_cast<const T*>(images.second);
  auto* y = static_cast<T*>(images.result);
  const auto pick = [=](auto d, const TapGrid& grid, int64_t at) HWY_ATTR {
    if (x == v) return hn::StoreU(peak_of(d, x, grid), d, y + at);
    auto picked = hn::Zero(d);
    for_each_winner(d, x, grid, [&](int64_t tap, auto lanes) HWY_ATTR {
      picked = hn::IfThenElse(lanes, hn::LoadU(d, v + tap), picked);
    });
    hn::StoreU(picked, d, y + at);
  };
  for_each_vector<T>(geometry, band.begin, band.end, pick);
}

template <class T>
void pool_max_spread(const PoolGeometry& geometry, const PoolImages& images, const PoolBand& band) {
  const auto *x = static_cast<const T*>(images.first), *dy = static_cast<const T*>(images.second);
  auto* dx = static_cast<T*>(images.result);
  const int64_t row = geometry.source_width * geometry.channels;
  const int64_t begin = band.begin * row, end = band.end * row;
  if (geometry.tiles_image) {
    const auto write = [=](auto d, const TapGrid& grid, int64_t at) HWY_ATTR {
      const auto gradient = hn::LoadU(d, dy + at);
      for_each_winner(d, x, grid, [&](int64_t tap, auto lanes) HWY_ATTR {
        if (tap >= begin && tap < end) hn::StoreU(hn::IfThenElseZero(lanes, gradient), d, dx + tap);
      });
    };
    return for_each_vector<T>(geometry, band.window_begin, band.window_end, write);
  }
  std::fill(dx + begin, dx + end, T{0});
  const auto spread = [=](auto d, const TapGrid& grid, int64_t at) HWY_ATTR {
    const auto gradient = hn::LoadU(d, dy + at);
    for_each_winner(d, x, grid, [&](int64_t tap, auto lanes) HWY_ATTR {
      if (tap < begin || tap >= end) return;  // Another band's.
      hn::StoreU(hn::Add(hn::LoadU(d, dx + tap), hn::IfThenElseZero(lanes, gradient)), d, dx + tap);
    });
  };
  for_each_vector<T>(geometry, band.window_begin, band.window_end, spread);
}

// In float64, since a window may be a whole image.
template <class T>
void pool_sum(const PoolGeometry& geometry, const PoolImages& images, const PoolBand& band) {
  const auto* in = static_cast<const T*>(images.first);
  auto* out = static_cast<T*>(images.result);
  const auto sum = [=](auto wide, const TapGrid& grid, int64_t at) HWY_ATTR {
    const hn::Rebind<T, decltype(wide)> d;
    auto total = hn::Zero(wide);
    if constexpr (std::is_same_v<T, float>) {
      grid.for_each([&](int64_t tap) HWY_ATTR {
        total = hn::Add(total, hn::PromoteTo(wide, hn::LoadU(d, in + tap)));
      });
      hn::StoreU(hn::DemoteTo(d, total), d, out + at);
    } else {
      grid.for_each([&](int64_t tap) HWY_ATTR { total = hn::Add(total, hn::LoadU(d, in + tap)); });
      hn::StoreU(total, d, out + at);
    }
  };
  for_each_vector<double>(geometry, band.begin, band.end, sum);
}

template <class T>
PoolLoop pool_loop_of(ir::Pool::Mode mode) {
  if (mode == ir::Pool::Mode::kMaxPick) return pool_max<T>;
  return mode == ir::Pool::Mode::kMaxSpread ? pool_max_spread<T> : pool_sum<T>;
}

PoolLoop pool_loop(ir::Pool::Mode mode, DType dtype) {
  return dtype == DType::kFloat32 ? pool_loop_of<float>(mode) : pool_loop_of<double>(mode);
}

}  // namespace
}  // namespace ebb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ebb::cpu {

PoolLoop find_pool_loop(Isa isa, ir::Pool::Mode mode, DType dtype) {
  return EBB_FOR_ISA(isa, pool_loop)(mode, dtype);
}

}  // namespace ebb::cpu
#endif
