// Loops that reduce the rows or the columns of a dense matrix.
#include <algorithm>
#include <type_traits>

#include "backends/cpu/simd/loops.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/reductions.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/squares-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {
namespace {

template <bool kLargest>
struct ExtremeOf {
  static constexpr double kIdentity = kLargest ? -kInfinity : kInfinity;

  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return kLargest ? maximum(a, b) : minimum(a, b);
  }
};

/// Fewer elements than a vector holds, padded with the identity.
template <class R, class D>
HWY_INLINE hn::Vec<D> load_padded(D d, const hn::TFromD<D>* in, size_t count) {
  const hn::Vec<D> part = load_part(d, in, count);
  if constexpr (R::kIdentity == 0) return part;
  return hn::IfThenElse(hn::FirstN(d, count), part, splat<hn::Vec<D>>(R::kIdentity));
}

/// Combines `count` vectors that lie `stride` elements apart, four at a time so that few steps
/// wait for one another.
template <class R, class D, class Count>
HWY_INLINE hn::Vec<D> combine_vectors(D d, const hn::TFromD<D>* in, size_t count, size_t stride,
                                      Count lanes) {
  auto total = splat<hn::Vec<D>>(R::kIdentity);
  for (; count >= 4; count -= 4, in += 4 * stride) {
    const auto front = R::combine(load_lanes(d, in, lanes), load_lanes(d, in + stride, lanes));
    const auto back =
        R::combine(load_lanes(d, in + 2 * stride, lanes), load_lanes(d, in + 3 * stride, lanes));
    total = R::combine(total, R::combine(front, back));
  }
  for (size_t i = 0; i < count; ++i) {
    total = R::combine(total, load_lanes(d, in + i * stride, lanes));
  }
  return total;
}

/// A running total takes this many vectors, then joins a larger one: rounding errors stay small.
constexpr size_t kVectorsPerTotal = 64;

/// A vector whose lanes together make the reduction of `count` elements.
template <class R, class D>
HWY_INLINE hn::Vec<D> reduce_to_lanes(D d, const hn::TFromD<D>* in, size_t count) {
  constexpr size_t kStep = kLanesOf<D>;
  const size_t vectors = count / kStep;
  auto total = load_padded<R>(d, in + vectors * kStep, count % kStep);
  for (size_t i = 0; i < vectors; i += kVectorsPerTotal) {
    const size_t block = std::min(kVectorsPerTotal, vectors - i);
    total = R::combine(total, combine_vectors<R>(d, in + i * kStep, block, kStep, AllLanes{}));
  }
  return total;
}

constexpr size_t kRowsTogether = 4;

/// The same for several short rows side by side, whose steps do not wait for one another.
template <class R, class D, class T>
HWY_INLINE void reduce_together(D d, const T* (&rows)[kRowsTogether], size_t columns,
                                hn::Vec<D> (&totals)[kRowsTogether]) {
  const size_t rest = columns % kLanesOf<D>, whole = columns - rest;
  for (size_t i = 0; i < kRowsTogether; ++i) {
    totals[i] =
        rest == 0 ? splat<hn::Vec<D>>(R::kIdentity) : load_padded<R>(d, rows[i] + whole, rest);
  }
  for (size_t j = 0; j < whole; j += kLanesOf<D>) {
    for (size_t i = 0; i < kRowsTogether; ++i) {
      totals[i] = R::combine(totals[i], hn::LoadU(d, rows[i] + j));
    }
  }
}

/// Reduces kRowsTogether rows, of which those from `height` on repeat the last.
template <class R, class D, class T>
HWY_INLINE void reduce_some_rows(D d, T* out, const T* in, size_t height, size_t columns) {
  hn::Vec<D> totals[kRowsTogether];
  const T* rows[kRowsTogether];
  for (size_t i = 0; i < kRowsTogether; ++i) rows[i] = in + std::min(i, height - 1) * columns;
  if (columns <= 16 * kLanesOf<D>) {
    reduce_together<R>(d, rows, columns, totals);
  } else {
    for (size_t i = 0; i < kRowsTogether; ++i) {
      totals[i] = i < height ? reduce_to_lanes<R>(d, rows[i], columns) : hn::Zero(d);
    }
  }
  fold_lanes<R>(totals, out);
}

template <class R, class D, class T>
HWY_INLINE void reduce_rows_in(D d, T* out, const T* in, size_t rows, size_t columns) {
  for (; rows >= kRowsTogether; rows -= kRowsTogether) {
    reduce_some_rows<R>(d, out, in, kRowsTogether, columns);
    out += kRowsTogether;
    in += kRowsTogether * columns;
  }
  if (rows == 0) return;
  T last[kRowsTogether];
  reduce_some_rows<R>(d, last, in, rows, columns);
  for (size_t i = 0; i < kRowsTogether - 1; ++i) {
    if (i < rows) out[i] = last[i];
  }
}

template <class R, class T>
void reduce_rows(void* out_data, const void* in_data, size_t rows, size_t columns) {
  using Narrow = hn::CappedTag<T, 16 / sizeof(T)>;  // Its lanes take fewer steps to combine.
  auto* out = static_cast<T*>(out_data);
  const auto* in = static_cast<const T*>(in_data);
  if (columns < 2 * kLanesOf<Narrow>) return reduce_rows_in<R>(Narrow(), out, in, rows, columns);
  reduce_rows_in<R>(hn::ScalableTag<T>(), out, in, rows, columns);
}

/// Adds the first `count` lanes of `sums` to `totals`.
template <class V, class Count>
HWY_INLINE void add_to_totals(double* totals, V sums, Count count) {
  using Wide = hn::ScalableTag<double>;
  const Wide d;
  if constexpr (std::is_same_v<LaneOf<V>, double>) {
    store_lanes(hn::Add(load_lanes(d, totals, count), sums), d, totals, count);
  } else if constexpr (kLanesOf<TagOf<V>> == kLanesOf<Wide>) {
    add_to_totals(totals, to_double(sums), count);
  } else {
#if HWY_TARGET != HWY_SCALAR
    const hn::Half<TagOf<V>> half;
    add_to_totals(totals, hn::LowerHalf(half, sums), count);
    if constexpr (std::is_integral_v<Count>) {
      if (count <= kLanesOf<Wide>) return;
      count -= kLanesOf<Wide>;
    }
    add_to_totals(totals + kLanesOf<Wide>, hn::UpperHalf(half, sums), count);
#endif
  }
}

/// Adds up kVectors vectors' worth of columns, side by side.
template <size_t kVectors, class T>
HWY_INLINE void sum_strip(double* totals, const T* in, size_t rows, size_t columns) {
  const hn::ScalableTag<T> d;
  constexpr size_t kStep = kLanesOf<hn::ScalableTag<T>>;
  Vector<T> sums[kVectors];
  for (size_t j = 0; j < kVectors; ++j) sums[j] = hn::LoadU(d, in + j * kStep);
  for (size_t row = 1; row < rows; ++row) {
    in += columns;
    for (size_t j = 0; j < kVectors; ++j) sums[j] = hn::Add(sums[j], hn::LoadU(d, in + j * kStep));
  }
  for (size_t j = 0; j < kVectors; ++j) add_to_totals(totals + j * kStep, sums[j], AllLanes{});
}

template <class T>
void sum_everything(double* total, const T* in, size_t count) {
  const hn::ScalableTag<T> d;
  if (count == 1) {
    *total += *in;
    return;
  }
  for (size_t i = 0; i < count; i += kLongestRow) {
    const auto lanes =
        reduce_to_lanes<Addition>(d, in + i, std::min<size_t>(kLongestRow, count - i));
    *total += hn::GetLane(hn::SumOfLanes(d, lanes));
  }
}

template <class T>
void sum_columns(double* totals, const void* in_data, size_t rows, size_t columns) {
  const hn::ScalableTag<T> d;
  constexpr size_t kStep = kLanesOf<hn::ScalableTag<T>>, kStrip = 4, kMostRows = 16;
  const auto* in = static_cast<const T*>(in_data);
  if (columns == 1) return sum_everything(totals, in, rows);
  for (size_t row = 0; row < rows; row += kMostRows) {
    const T* block = in + row * columns;
    const size_t height = std::min(kMostRows, rows - row);
    size_t i = 0;
    for (; i + kStrip * kStep <= columns; i += kStrip * kStep) {
      sum_strip<kStrip>(totals + i, block + i, height, columns);
    }
    for (; i < columns; i += kStep) {
      const size_t rest = columns - i;
      add_to_totals(totals + i, combine_vectors<Addition>(d, block + i, height, columns, rest),
                    rest);
    }
  }
}

template <class R>
RowLoop row_loop_of(DType dtype) {
  if (!is_floating(dtype)) return nullptr;
  return dtype == DType::kFloat32 ? reduce_rows<R, float> : reduce_rows<R, double>;
}

RowLoop row_loop(ir::Reduction reduction, DType dtype) {
  switch (reduction) {
    case ir::Reduction::kSum:
      return row_loop_of<Addition>(dtype);
    case ir::Reduction::kMax:
      return row_loop_of<ExtremeOf<true>>(dtype);
    case ir::Reduction::kMin:
      return row_loop_of<ExtremeOf<false>>(dtype);
    default:
      return nullptr;
  }
}

ColumnSumLoop column_sum_loop(DType dtype) {
  if (!is_floating(dtype)) return nullptr;
  return dtype == DType::kFloat32 ? sum_columns<float> : sum_columns<double>;
}

}  // namespace
}  // namespace ebb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ebb::cpu {

RowLoop find_row_loop(Isa isa, ir::Reduction reduction, DType dtype) {
  return EBB_FOR_ISA(isa, row_loop)(reduction, dtype);
}

ColumnSumLoop find_column_sum_loop(Isa isa, DType dtype) {
  return EBB_FOR_ISA(isa, column_sum_loop)(dtype);
}

}  // namespace ebb::cpu
#endif
