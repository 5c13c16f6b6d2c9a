// Loops that reduce the rows or the columns of a dense matrix.
#include <algorithm>

#include "backends/cpu/simd/loops.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/reductions.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {
namespace {

struct SumOf {
  static constexpr double kIdentity = 0;

  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return hn::Add(a, b);
  }
  template <class V>
  static HWY_INLINE LaneOf<V> across(V v) {
    return hn::GetLane(hn::SumOfLanes(TagOf<V>(), v));
  }
};

template <bool kLargest>
struct ExtremeOf {
  static constexpr double kIdentity = kLargest ? -kInfinity : kInfinity;

  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return kLargest ? maximum(a, b) : minimum(a, b);
  }

  template <class V>
  static HWY_INLINE LaneOf<V> across(V v) {
    const TagOf<V> d;
    if (HWY_UNLIKELY(!hn::AllFalse(d, hn::IsNaN(v)))) return static_cast<LaneOf<V>>(kNaN);
#if HWY_TARGET == HWY_EMU128  // Its reductions start from a finite number.
    if (hn::AllTrue(d, hn::Eq(v, splat<V>(kIdentity)))) return hn::GetLane(v);
#endif
    return hn::GetLane(kLargest ? hn::MaxOfLanes(d, v) : hn::MinOfLanes(d, v));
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

template <class R, class D>
HWY_INLINE hn::TFromD<D> reduce_row(D d, const hn::TFromD<D>* in, size_t count) {
  constexpr size_t kStep = kLanesOf<D>;
  const size_t vectors = count / kStep;
  auto total = load_padded<R>(d, in + vectors * kStep, count % kStep);
  for (size_t i = 0; i < vectors; i += kVectorsPerTotal) {
    const size_t block = std::min(kVectorsPerTotal, vectors - i);
    total = R::combine(total, combine_vectors<R>(d, in + i * kStep, block, kStep, AllLanes{}));
  }
  return R::across(total);
}

/// Rows of fewer than two vectors, with none of the loops that longer ones need.
template <class R, class D, class T>
HWY_INLINE void reduce_short_rows(D d, T* out, const T* in, size_t rows, size_t columns) {
  constexpr size_t kStep = kLanesOf<D>;
  for (size_t row = 0; row < rows; ++row, in += columns) {
    auto total = load_padded<R>(d, in + (columns & kStep), columns % kStep);
    if (columns >= kStep) total = R::combine(total, hn::LoadU(d, in));
    out[row] = R::across(total);
  }
}

template <class R, class T>
void reduce_rows(void* out_data, const void* in_data, size_t rows, size_t columns) {
  using Wide = hn::ScalableTag<T>;
  using Narrow = hn::CappedTag<T, 16 / sizeof(T)>;  // Its lanes take fewer steps to combine.
  auto* out = static_cast<T*>(out_data);
  const auto* in = static_cast<const T*>(in_data);
  if (columns < 2 * kLanesOf<Narrow>) return reduce_short_rows<R>(Narrow(), out, in, rows, columns);
  if (columns < 2 * kLanesOf<Wide>) return reduce_short_rows<R>(Wide(), out, in, rows, columns);
  for (size_t row = 0; row < rows; ++row, in += columns) {
    out[row] = reduce_row<R>(Wide(), in, columns);
  }
}

/// Adds the first `count` lanes of `sums` to `totals`.
template <class V>
HWY_INLINE void add_to_totals(double* totals, V sums, size_t count) {
  using Wide = hn::ScalableTag<double>;
  const Wide d;
  if constexpr (std::is_same_v<LaneOf<V>, double>) {
    store_lanes(hn::Add(load_lanes(d, totals, count), sums), d, totals, count);
  } else {
    HWY_ALIGN float lanes[kLanesOf<TagOf<V>>];
    hn::Store(sums, TagOf<V>(), lanes);
    for (size_t i = 0; i < count; i += kLanesOf<Wide>) {
      add_to_totals(totals + i, to_double(hn::Load(hn::Rebind<float, Wide>(), lanes + i)),
                    count - i);
    }
  }
}

template <class T>
void sum_columns(double* totals, const void* in_data, size_t rows, size_t columns) {
  const hn::ScalableTag<T> d;
  constexpr size_t kStep = kLanesOf<hn::ScalableTag<T>>;
  const auto* in = static_cast<const T*>(in_data);
  if (columns == 1) {
    for (size_t i = 0; i < rows; i += kLongestRow) {
      *totals += reduce_row<SumOf>(d, in + i, std::min<size_t>(kLongestRow, rows - i));
    }
    return;
  }
  for (size_t row = 0; row < rows; row += kVectorsPerTotal) {
    const T* block = in + row * columns;
    const size_t height = std::min(kVectorsPerTotal, rows - row);
    size_t i = 0;
    for (; i + kStep <= columns; i += kStep) {
      add_to_totals(totals + i, combine_vectors<SumOf>(d, block + i, height, columns, AllLanes{}),
                    kStep);
    }
    if (const size_t rest = columns % kStep; rest != 0) {
      add_to_totals(totals + i, combine_vectors<SumOf>(d, block + i, height, columns, rest), rest);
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
      return row_loop_of<SumOf>(dtype);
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
