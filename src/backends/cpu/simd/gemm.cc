#include "backends/cpu/simd/gemm.h"

#include <algorithm>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/gemm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backends/cpu/simd/squares-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE::gemm {

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
constexpr int kLanes = kLanesOf<Tag<T>>;

// ---- The register tile.

/// The tile's sums, one row of b and one element of a must fit in 32 registers, or in 16.
constexpr int kTileVectors = EBB_AVX512 || HWY_ARCH_ARM_A64 ? 4 : 2;

/// Writes `count` columns, fewer than kLanes, of `height` rows.
template <class T>
HWY_NOINLINE void store_ragged(const Vector<T>* sums, const Offsets* rows, int64_t height, T* c,
                               int64_t count, bool accumulate) {
  const Tag<T> d;
  for (int64_t i = 0; i < height; ++i) {
    T* to = c + rows[i].other;
    store_part(accumulate ? hn::Add(sums[i], load_part(d, to, count)) : sums[i], d, to, count);
  }
}

template <class T, int kRows, int kVectors>
HWY_INLINE void add_step(const T* (&a)[kRows], const T* b, Offsets step,
                         Vector<T> (&sums)[kRows][kVectors]) {
  const Tag<T> d;
  Vector<T> row[kVectors];
  HWY_UNROLL(4)
  for (int j = 0; j < kVectors; ++j) row[j] = hn::LoadU(d, b + step.other + j * kLanes<T>);
  HWY_UNROLL(6)
  for (int i = 0; i < kRows; ++i) {
    const Vector<T> factor = hn::Set(d, a[i][step.a]);
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) sums[i][j] = hn::MulAdd(factor, row[j], sums[i][j]);
  }
}

template <class T, int kRows, int kVectors>
HWY_INLINE void multiply_tile(const Panel<T>& panel, const Offsets* rows) {
  const Tag<T> d;
  const T* a[kRows];
  Vector<T> sums[kRows][kVectors];
  HWY_UNROLL(6)
  for (int i = 0; i < kRows; ++i) {
    a[i] = panel.a + rows[i].a;
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) sums[i][j] = hn::Zero(d);
  }

  // The loop over steps is not unrolled, since compilers then run out of registers.
  const Offsets *step = panel.steps.data(), *const end = step + panel.steps.size();
  if (Streams* streams = panel.streams; kRows == kTileRows && streams && !streams->empty()) {
    const int64_t stride = std::max<int64_t>(streams->pace() / (kRows * kVectors), 1);
    do {
      streams->take_turn();
      const Offsets* pause = std::min(end - step, stride) + step;
      while (step != pause) add_step(a, panel.b, *step++, sums);
    } while (step != end);
  } else {
    while (step != end) add_step(a, panel.b, *step++, sums);
  }

  // Copies, since for all the compiler knows a vector store could change the panel.
  T* const c = panel.c;
  const bool accumulate = panel.accumulate;
  const int64_t ragged = panel.width & (kLanes<T> - 1);
  Vector<T> last[kRows];
  HWY_UNROLL(6)
  for (int i = 0; i < kRows; ++i) {
    T* to = c + rows[i].other;
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j, to += kLanes<T>) {
      if (j == kVectors - 1 && ragged != 0) {
        last[i] = sums[i][j];
      } else {
        hn::StoreU(accumulate ? hn::Add(sums[i][j], hn::LoadU(d, to)) : sums[i][j], d, to);
      }
    }
  }
  if (ragged != 0) store_ragged(last, rows, kRows, c + panel.width - ragged, ragged, accumulate);
}

/// Takes tiles of kRows rows while they fit, and leaves the rest to lower ones.
template <class T, int kVectors, int kRows = kTileRows>
HWY_INLINE void multiply_rows(const Panel<T>& panel, const Offsets* rows, int64_t height) {
  // Two rows are too few sums to hide the latency of an FMA, so eight become four and four.
  for (; height >= kRows && !(kRows == 6 && height == 8); height -= kRows, rows += kRows) {
    multiply_tile<T, kRows, kVectors>(panel, rows);
  }
  if constexpr (kRows > 1) {
    if (height > 0) multiply_rows<T, kVectors, kRows == 6 ? 4 : kRows - 1>(panel, rows, height);
  }
}

template <class T, int kVectors>
HWY_NOINLINE void multiply_vectors(const Panel<T>& panel) {
  multiply_rows<T, kVectors>(panel, panel.rows.data(), std::ssize(panel.rows));
}

template <class T, int kVectors = kTileVectors>
void multiply(const Panel<T>& panel) {
  if constexpr (kVectors > 1) {
    if (panel.width <= (kVectors - 1) * kLanes<T>) return multiply<T, kVectors - 1>(panel);
  }
  multiply_vectors<T, kVectors>(panel);
}

// ---- Packing.

/// One row of each square: the first from `lines[0]`, the next from `lines[kSquare]`, and so on.
template <class T, class D>
HWY_INLINE hn::Vec<D> load_across_squares(D d, const T* const* lines, int64_t at) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (constexpr int kHalf = hn::MaxLanes(D()) / 2; kHalf >= kSquare<T>) {
    const hn::Half<D> half;
    return hn::Combine(d, load_across_squares(half, lines + kHalf, at),
                       load_across_squares(half, lines, at));
  }
#endif
  return hn::LoadU(d, lines[0] + at);
}

template <class T>
void pack_rows(const MatrixWindow<T> from, T* to, int64_t stride) {
  const Tag<T> d;
  const int64_t ragged = from.columns % kLanes<T>, whole = from.columns - ragged;
  for (int64_t i = 0; i < from.rows; ++i, to += stride) {
    const T* row = from.first + i * from.row_stride;
    for (int64_t j = 0; j < whole; j += kLanes<T>) hn::StoreU(hn::LoadU(d, row + j), d, to + j);
    if (ragged != 0) hn::StoreU(load_part(d, row + whole, ragged), d, to + whole);
  }
}

/// Needs kSquare rows or more. Pads with the last column.
template <class T>
void pack_transposed(const MatrixWindow<T> from, T* to, int64_t stride) {
  const Tag<T> d;
  for (int64_t j = 0; j < from.columns; j += kLanes<T>) {
    const T* columns[kLanes<T>];
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      columns[lane] = from.first + std::min(j + lane, from.columns - 1) * from.column_stride;
    }
    for (int64_t next = 0; next < from.rows; next += kSquare<T>) {
      const int64_t top = std::min(next, from.rows - kSquare<T>);  // The last squares overlap.
      Vector<T> rows[kSquare<T>];
      for (int i = 0; i < kSquare<T>; ++i) rows[i] = load_across_squares(d, columns + i, top);
      transpose_squares<T>(rows);
      for (int i = 0; i < kSquare<T>; ++i) hn::StoreU(rows[i], d, to + (top + i) * stride + j);
    }
  }
}

template <class T>
void pack(const MatrixWindow<T>& from, T* to, int64_t stride) {
  if (from.column_stride == 1 || from.columns == 1) return pack_rows(from, to, stride);
  if (from.row_stride == 1 && from.rows >= kSquare<T>) return pack_transposed(from, to, stride);
  const Tag<T> d;
  for (int64_t i = 0; i < from.rows; ++i, to += stride) {
    const T* row = from.first + i * from.row_stride;
    hn::StoreU(hn::Zero(d), d, to + (from.columns - 1) / kLanes<T> * kLanes<T>);
    for (int64_t j = 0; j < from.columns; ++j) to[j] = row[j * from.column_stride];
  }
}

// ---- Products that the tile would spend on padding.

/// How many rows the loops below take at once. Beyond the end, they repeat the last.
constexpr int kRowsAtOnce = 4;

template <class T>
HWY_INLINE int64_t start_rows(const T* first, std::span<const Offsets> rows,
                              const T* (&a)[kRowsAtOnce], Vector<T> (&sums)[kRowsAtOnce]) {
  const int64_t height = std::min<int64_t>(kRowsAtOnce, std::ssize(rows));
  for (int i = 0; i < kRowsAtOnce; ++i) {
    a[i] = first + rows[std::min<int64_t>(i, height - 1)].a;
    sums[i] = hn::Zero(Tag<T>());
  }
  return height;
}

/// Adds the vector at `b` times those at `a[i] + at`, of which `count` lanes are read.
template <class T, class Count>
HWY_INLINE void add_lanewise(const T* (&a)[kRowsAtOnce], int64_t at, const T* b, Count count,
                             Vector<T> (&sums)[kRowsAtOnce]) {
  const Tag<T> d;
  const Vector<T> factor = load_lanes(d, b, count);
  HWY_UNROLL(4)
  for (int i = 0; i < kRowsAtOnce; ++i) {
    sums[i] = hn::MulAdd(load_lanes(d, a[i] + at, count), factor, sums[i]);
  }
}

template <class T>
void dot(const Panel<T>& panel, int64_t depth) {
  const int64_t ragged = depth % kLanes<T>, whole = depth - ragged;
  for (size_t top = 0; top < panel.rows.size(); top += kRowsAtOnce) {
    const T* a[kRowsAtOnce];
    Vector<T> sums[kRowsAtOnce];
    const int64_t height = start_rows(panel.a, panel.rows.subspan(top), a, sums);
    for (const Offsets step : panel.steps) {
      for (int64_t k = 0; k < whole; k += kLanes<T>) {
        add_lanewise(a, step.a + k, panel.b + step.other + k, AllLanes(), sums);
      }
      if (ragged != 0) add_lanewise(a, step.a + whole, panel.b + step.other + whole, ragged, sums);
    }

    T totals[kRowsAtOnce];
    fold_lanes<Addition>(sums, totals);
    for (int64_t i = 0; i < height; ++i) {
      T& to = panel.c[panel.rows[top + i].other];
      to = panel.accumulate ? to + totals[i] : totals[i];
    }
  }
}

template <class T, class Count>
HWY_INLINE void multiply_vector_of_columns(const Panel<T>& panel, std::span<const Offsets> rows,
                                           int64_t column, Count count) {
  const Tag<T> d;
  const T* a[kRowsAtOnce];
  Vector<T> sums[kRowsAtOnce];
  const int64_t height = start_rows(panel.a + column, rows, a, sums);
  for (const Offsets step : panel.steps) {
    add_lanewise(a, step.a, panel.b + step.other + column, count, sums);
  }
  HWY_UNROLL(4)
  for (int i = 0; i < kRowsAtOnce; ++i) {
    if (i == height) break;
    T* to = panel.c + rows[i].other + column;
    store_lanes(panel.accumulate ? hn::Add(sums[i], load_lanes(d, to, count)) : sums[i], d, to,
                count);
  }
}

template <class T>
void multiply_columnwise(const Panel<T>& panel) {
  for (size_t top = 0; top < panel.rows.size(); top += kRowsAtOnce) {
    const std::span<const Offsets> rows = panel.rows.subspan(top);
    int64_t column = 0;
    for (; column + kLanes<T> <= panel.width; column += kLanes<T>) {
      multiply_vector_of_columns(panel, rows, column, AllLanes());
    }
    if (column < panel.width) multiply_vector_of_columns(panel, rows, column, panel.width - column);
  }
}

template <class T>
constexpr GemmLoops<T> kLoops{.lanes = kLanes<T>,
                              .panel_width = kTileVectors* kLanes<T>,
                              .multiply = multiply<T>,
                              .dot = dot<T>,
                              .multiply_columnwise = multiply_columnwise<T>,
                              .pack = pack<T>};

}  // namespace ebb::cpu::HWY_NAMESPACE::gemm
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ebb::cpu {

template <class T>
const GemmLoops<T>& gemm_loops(Isa isa) {
  return *EBB_FOR_ISA(isa, gemm::kLoops<T>);
}

template const GemmLoops<float>& gemm_loops(Isa isa);
template const GemmLoops<double>& gemm_loops(Isa isa);

}  // namespace ebb::cpu
#endif
