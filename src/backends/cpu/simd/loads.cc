// Loops that make a strided matrix dense.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "backends/cpu/simd/loops.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/loads.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {
namespace {

/// The matrix to read. T is an unsigned integer of its elements' size.
template <class T>
struct Strided {
  const T* data;
  size_t rows;
  size_t columns;
  ptrdiff_t row_stride;
  ptrdiff_t column_stride;

  HWY_INLINE const T* at(size_t row, size_t column) const {
    return data + static_cast<ptrdiff_t>(row) * row_stride +
           static_cast<ptrdiff_t>(column) * column_stride;
  }

  HWY_INLINE T element(size_t row, size_t column) const {
    T value;
    std::memcpy(&value, at(row, column), sizeof(T));  // It may really be a float.
    return value;
  }
};

/// Rows shorter than a vector. A whole one is the cheaper store, and the next row overwrites its
/// excess.
template <bool kRepeated, class D, class T>
HWY_INLINE void load_short_rows(D d, T* out, const Strided<T>& in) {
  size_t room = in.rows * in.columns;
  for (size_t row = 0; row < in.rows; ++row, out += in.columns, room -= in.columns) {
    const auto v =
        kRepeated ? hn::Set(d, in.element(row, 0)) : load_part(d, in.at(row, 0), in.columns);
    store_lanes(v, d, out, room);
  }
}

/// For a column stride of 1, or of 0 if kRepeated.
template <bool kRepeated, class T>
HWY_INLINE void load_rows(T* out, const Strided<T>& in) {
  using Narrow = hn::CappedTag<T, 16 / sizeof(T)>;  // Seldom straddles two cache lines.
  const hn::ScalableTag<T> d;
  constexpr size_t kStep = kLanesOf<hn::ScalableTag<T>>;
  if (in.columns < kLanesOf<Narrow>) return load_short_rows<kRepeated>(Narrow(), out, in);
  if (in.columns < kStep) return load_short_rows<kRepeated>(d, out, in);
  const size_t last = in.columns - kStep;  // The last vector overlaps the one before it.
  for (size_t row = 0; row < in.rows; ++row, out += in.columns) {
    const T* from = in.at(row, 0);
    const auto repeated = hn::Set(d, in.element(row, 0));
    for (size_t i = 0; i < last; i += kStep) {
      hn::StoreU(kRepeated ? repeated : hn::LoadU(d, from + i), d, out + i);
    }
    hn::StoreU(kRepeated ? repeated : hn::LoadU(d, from + last), d, out + last);
  }
}

template <class T>
HWY_INLINE void load_elements(T* out, const Strided<T>& in) {
  // If rows lie closer together than columns, they share cache lines: use each while it is there.
  constexpr size_t kStrip = 16;
  const bool transposed = in.rows > 1 && std::abs(in.row_stride) < std::abs(in.column_stride);
  const size_t width = transposed ? kStrip : in.columns;
  for (size_t first = 0; first < in.columns; first += width) {
    const size_t end = std::min(first + width, in.columns);
    for (size_t row = 0; row < in.rows; ++row) {
      for (size_t column = first; column < end; ++column) {
        std::memcpy(out + row * in.columns + column, in.at(row, column), sizeof(T));
      }
    }
  }
}

#if HWY_TARGET != HWY_SCALAR
/// Transposes a square in registers. Each round moves one bit of an element's index from its lane
/// to its vector.
template <class D, class T>
HWY_INLINE void transpose_square(D d, T* out, size_t out_stride, const T* in, ptrdiff_t in_stride) {
  constexpr size_t kSide = kLanesOf<D>;
  hn::Vec<D> lines[kSide];
#pragma GCC unroll 8
  for (size_t i = 0; i < kSide; ++i) {
    lines[i] = hn::LoadU(d, in + static_cast<ptrdiff_t>(i) * in_stride);
  }
#pragma GCC unroll 3
  for (size_t round = 1; round < kSide; round *= 2) {
    hn::Vec<D> next[kSide];
#pragma GCC unroll 4
    for (size_t i = 0; i < kSide / 2; ++i) {
      next[i] = hn::ConcatEven(d, lines[2 * i + 1], lines[2 * i]);
      next[i + kSide / 2] = hn::ConcatOdd(d, lines[2 * i + 1], lines[2 * i]);
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < kSide; ++i) lines[i] = next[i];
  }
#pragma GCC unroll 8
  for (size_t i = 0; i < kSide; ++i) hn::StoreU(lines[i], d, out + i * out_stride);
}
#endif

/// For a row stride of 1: the largest squares that fit, overlapping at the far edges.
template <class D, class T>
HWY_INLINE void load_transposed([[maybe_unused]] D d, T* out, const Strided<T>& in) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (constexpr size_t kSide = kLanesOf<D>; sizeof(T) >= 4 && kSide > 1) {
    if (std::min(in.rows, in.columns) < kSide) return load_transposed(hn::Half<D>(), out, in);
    // A band is a few cache lines of each column, and its rows of `out` stay in cache too.
    constexpr size_t kBand = 32;
    for (size_t band = 0; band < in.rows; band += kBand) {
      for (size_t j = 0; j < in.columns; j += kSide) {
        const size_t column = std::min(j, in.columns - kSide);
        for (size_t i = band; i < std::min(band + kBand, in.rows); i += kSide) {
          const size_t row = std::min(i, in.rows - kSide);
          transpose_square(d, out + row * in.columns + column, in.columns, in.at(row, column),
                           in.column_stride);
        }
      }
    }
    return;
  }
#endif
  load_elements(out, in);
}

template <class T>
void load_matrix(void* out_data, const void* in_data, size_t rows, size_t columns,
                 ptrdiff_t row_stride, ptrdiff_t column_stride) {
  auto* out = static_cast<T*>(out_data);
  Strided<T> in{static_cast<const T*>(in_data), rows, columns, row_stride, column_stride};
  if (columns == 1) {
    in = {in.data, 1, rows, 0, row_stride};
  } else if (row_stride == column_stride * static_cast<ptrdiff_t>(columns)) {
    in = {in.data, 1, rows * columns, 0, column_stride};
  }
  if (in.column_stride == 1) return load_rows<false>(out, in);
  if (in.column_stride == 0) return load_rows<true>(out, in);
  if (in.row_stride == 1) return load_transposed(hn::CappedTag<T, 8>(), out, in);
  load_elements(out, in);
}

LoadLoop load_loop(int64_t element_bytes) {
  switch (element_bytes) {
    case 1:
      return load_matrix<uint8_t>;
    case 2:
      return load_matrix<uint16_t>;
    case 4:
      return load_matrix<uint32_t>;
    case 8:
      return load_matrix<uint64_t>;
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace ebb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ebb::cpu {

LoadLoop find_load_loop(Isa isa, int64_t element_bytes) {
  return EBB_FOR_ISA(isa, load_loop)(element_bytes);
}

}  // namespace ebb::cpu
#endif
