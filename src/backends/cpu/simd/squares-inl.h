// Moving elements between vectors. Shuffles are cheap within 128 bits, so squares of that size are
// the unit.
#if defined(EBB_SIMD_SQUARES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EBB_SIMD_SQUARES_INL_H
#undef EBB_SIMD_SQUARES_INL_H
#else
#define EBB_SIMD_SQUARES_INL_H
#endif

#include <algorithm>

#include "backends/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {

template <class T>
inline constexpr int kSquare = std::min<int>(kLanesOf<hn::ScalableTag<T>>, 16 / sizeof(T));

/// Transposes each square that lies across the vectors.
template <class T, class V>
HWY_INLINE void transpose_squares([[maybe_unused]] V (&rows)[kSquare<T>]) {
#if HWY_TARGET != HWY_SCALAR
  const TagOf<V> d;
  constexpr int kHalf = kSquare<T> / 2;
  for (int round = 0; round < kHalf; ++round) {
    V mixed[kSquare<T>];
    for (int i = 0; i < kHalf; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, rows[i], rows[i + kHalf]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, rows[i], rows[i + kHalf]);
    }
    for (int i = 0; i < kSquare<T>; ++i) rows[i] = mixed[i];
  }
#endif
}

struct Addition {
  static constexpr double kIdentity = 0;

  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return hn::Add(a, b);
  }
};

/// Combines the 128-bit pieces of `pieces`, and stores the one that is left.
template <class R, class T, class D>
HWY_INLINE void store_folded(D d, hn::Vec<D> pieces, T* to) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (hn::MaxLanes(D()) > kSquare<T>) {
    const hn::Half<D> half;
    return store_folded<R>(
        half, R::combine(hn::LowerHalf(half, pieces), hn::UpperHalf(half, pieces)), to);
  }
#endif
  hn::StoreU(pieces, d, to);
}

/// to[i] = the lanes of vectors[i], joined by R::combine. Several share the shuffles of one.
template <class R, class T, class V, int kCount>
HWY_INLINE void fold_lanes(const V (&vectors)[kCount], T* to) {
  static_assert(kCount % kSquare<T> == 0);
  for (int first = 0; first < kCount; first += kSquare<T>) {
    V square[kSquare<T>];
    for (int i = 0; i < kSquare<T>; ++i) square[i] = vectors[first + i];
    transpose_squares<T>(square);
    for (int i = 1; i < kSquare<T>; ++i) square[0] = R::combine(square[0], square[i]);
    store_folded<R>(TagOf<V>(), square[0], to + first);
  }
}

}  // namespace ebb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
