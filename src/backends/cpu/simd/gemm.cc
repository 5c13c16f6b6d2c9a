#include "backends/cpu/simd/gemm.h"

#include <algorithm>
#include <array>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/gemm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE::gemm {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::CappedTag<T, 64 / sizeof(T)>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
constexpr int kLanes = hn::MaxLanes(Tag<T>());

/// The tile's sums, one row of b and one element of a must fit in 32 registers, or in 16.
constexpr int kTileVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

// ---- The first few lanes of a vector, without touching the memory of the others.

template <class T>
HWY_INLINE void copy_lanes(const T* from, int64_t count, T* to) {
  HWY_UNROLL(4)
  for (int piece = kLanes<T> / 2; piece > 0; piece /= 2) {
    if ((count & piece) == 0) continue;
    __builtin_memcpy(to, from, piece * sizeof(T));
    from += piece;
    to += piece;
  }
}

/// `count` is below kLanes. The other lanes are 0.
template <class T>
HWY_INLINE Vector<T> load_first(const T* from, int64_t count) {
  const Tag<T> d;
#if HWY_MEM_OPS_MIGHT_FAULT
  // Built in registers: a wide load cannot be forwarded from narrow stores.
  Vector<T> lanes = hn::Zero(d);
  for (int64_t i = count; i-- > 0;) {
    lanes = hn::IfThenElse(hn::FirstN(d, i + 1), hn::Set(d, from[i]), lanes);
  }
  return lanes;
#else
  return hn::MaskedLoad(hn::FirstN(d, count), d, from);
#endif
}

template <class T>
HWY_INLINE void store_first(Vector<T> lanes, int64_t count, T* to) {
  const Tag<T> d;
#if HWY_MEM_OPS_MIGHT_FAULT
  HWY_ALIGN T all[kLanes<T>];
  hn::Store(lanes, d, all);
  copy_lanes(all, count, to);
#else
  hn::BlendedStore(lanes, hn::FirstN(d, count), d, to);
#endif
}

/// Writes `count` columns, fewer than kLanes, of `height` rows.
template <class T>
HWY_NOINLINE void store_ragged(const Vector<T>* sums, const Offsets* rows, int64_t height, T* c,
                               int64_t count, bool accumulate) {
  for (int64_t i = 0; i < height; ++i) {
    T* to = c + rows[i].other;
    store_first(accumulate ? hn::Add(sums[i], load_first(to, count)) : sums[i], count, to);
  }
}

// ---- The register tile.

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

  for (const Offsets step : panel.steps) {
    Vector<T> b[kVectors];
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) b[j] = hn::LoadU(d, panel.b + step.other + j * kLanes<T>);
    HWY_UNROLL(6)
    for (int i = 0; i < kRows; ++i) {
      const Vector<T> factor = hn::Set(d, a[i][step.a]);
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) sums[i][j] = hn::MulAdd(factor, b[j], sums[i][j]);
    }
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

template <class T, int kVectors = kTileVectors>
HWY_NOINLINE void multiply(const Panel<T>& panel) {
  if constexpr (kVectors > 1) {
    if (panel.width <= (kVectors - 1) * kLanes<T>) return multiply<T, kVectors - 1>(panel);
  }
  multiply_rows<T, kVectors>(panel, panel.rows.data(), std::ssize(panel.rows));
}

// ---- Transposing. Shuffles are cheap within 128 bits, so squares of that size are the unit.

template <class T>
constexpr int kSquare = std::min<int>(kLanes<T>, 16 / sizeof(T));

/// Transposes each square that lies across the vectors.
template <class T>
HWY_INLINE void transpose_squares([[maybe_unused]] Vector<T> (&rows)[kSquare<T>]) {
#if HWY_TARGET != HWY_SCALAR
  const Tag<T> d;
  constexpr int kHalf = kSquare<T> / 2;
  for (int round = 0; round < kHalf; ++round) {
    Vector<T> mixed[kSquare<T>];
    for (int i = 0; i < kHalf; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, rows[i], rows[i + kHalf]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, rows[i], rows[i + kHalf]);
    }
    for (int i = 0; i < kSquare<T>; ++i) rows[i] = mixed[i];
  }
#endif
}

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

/// Stores the sum of the 128-bit pieces of `pieces`.
template <class T, class D>
HWY_INLINE void store_folded(D d, hn::Vec<D> pieces, T* to) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (hn::MaxLanes(D()) > kSquare<T>) {
    const hn::Half<D> half;
    return store_folded(half, hn::Add(hn::LowerHalf(half, pieces), hn::UpperHalf(half, pieces)),
                        to);
  }
#endif
  hn::StoreU(pieces, d, to);
}

// ---- Packing.

template <class T>
void pack_rows(const MatrixWindow<T> from, T* to, int64_t stride) {
  const Tag<T> d;
  const int64_t ragged = from.columns % kLanes<T>, whole = from.columns - ragged;
  for (int64_t i = 0; i < from.rows; ++i, to += stride) {
    const T* row = from.first + i * from.row_stride;
    for (int64_t j = 0; j < whole; j += kLanes<T>) hn::StoreU(hn::LoadU(d, row + j), d, to + j);
    if (ragged != 0) hn::StoreU(load_first(row + whole, ragged), d, to + whole);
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

template <class T>
void dot(const Panel<T>& panel, int64_t depth) {
  const Tag<T> d;
  const int64_t ragged = depth % kLanes<T>, whole = depth - ragged;
  const Vector<T> last_b = load_first(panel.b + whole, ragged);
  for (size_t top = 0; top < panel.rows.size(); top += kRowsAtOnce) {
    const T* a[kRowsAtOnce];
    Vector<T> sums[kRowsAtOnce];
    const int64_t height = start_rows(panel.a, panel.rows.subspan(top), a, sums);
    for (int64_t k = 0; k < whole; k += kLanes<T>) {
      const Vector<T> b = hn::LoadU(d, panel.b + k);
      for (int i = 0; i < kRowsAtOnce; ++i)
        sums[i] = hn::MulAdd(hn::LoadU(d, a[i] + k), b, sums[i]);
    }
    if (ragged != 0) {
      HWY_UNROLL(4)
      for (int i = 0; i < kRowsAtOnce; ++i) {
        sums[i] = hn::MulAdd(load_first(a[i] + whole, ragged), last_b, sums[i]);
      }
    }

    T totals[kRowsAtOnce];
    for (int first = 0; first < kRowsAtOnce; first += kSquare<T>) {
      Vector<T> square[kSquare<T>];
      for (int i = 0; i < kSquare<T>; ++i) square[i] = sums[first + i];
      transpose_squares<T>(square);
      for (int i = 1; i < kSquare<T>; ++i) square[0] = hn::Add(square[0], square[i]);
      store_folded(d, square[0], totals + first);
    }
    for (int64_t i = 0; i < height; ++i) {
      T& to = panel.c[panel.rows[top + i].other];
      to = panel.accumulate ? to + totals[i] : totals[i];
    }
  }
}

template <class T, bool kRagged>
HWY_INLINE Vector<T> load_columns(const T* from, int64_t count) {
  return kRagged ? load_first(from, count) : hn::LoadU(Tag<T>(), from);
}

template <class T, bool kRagged>
HWY_INLINE void multiply_vector_of_columns(const Panel<T>& panel, std::span<const Offsets> rows,
                                           int64_t column) {
  const Tag<T> d;
  const int64_t count = panel.width - column;
  const T* a[kRowsAtOnce];
  Vector<T> sums[kRowsAtOnce];
  const int64_t height = start_rows(panel.a + column, rows, a, sums);
  for (const Offsets step : panel.steps) {
    const Vector<T> b = load_columns<T, kRagged>(panel.b + step.other + column, count);
    HWY_UNROLL(4)
    for (int i = 0; i < kRowsAtOnce; ++i) {
      sums[i] = hn::MulAdd(load_columns<T, kRagged>(a[i] + step.a, count), b, sums[i]);
    }
  }
  if constexpr (kRagged) {
    store_ragged(sums, rows.data(), height, panel.c + column, count, panel.accumulate);
  } else {
    HWY_UNROLL(4)
    for (int i = 0; i < kRowsAtOnce; ++i) {
      if (i == height) break;
      T* to = panel.c + rows[i].other + column;
      hn::StoreU(panel.accumulate ? hn::Add(sums[i], hn::LoadU(d, to)) : sums[i], d, to);
    }
  }
}

template <class T>
void multiply_columnwise(const Panel<T>& panel) {
  for (size_t top = 0; top < panel.rows.size(); top += kRowsAtOnce) {
    const std::span<const Offsets> rows = panel.rows.subspan(top);
    int64_t column = 0;
    for (; column + kLanes<T> <= panel.width; column += kLanes<T>) {
      multiply_vector_of_columns<T, false>(panel, rows, column);
    }
    if (column < panel.width) multiply_vector_of_columns<T, true>(panel, rows, column);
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
