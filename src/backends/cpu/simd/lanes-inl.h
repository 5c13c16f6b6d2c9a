// Whole and partial vectors, and the few operations whose meaning Highway leaves to the target.
//
// Like every -inl.h file, this is compiled once for each target, after <hwy/foreach_target.h>.
#if defined(EBB_SIMD_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EBB_SIMD_LANES_INL_H
#undef EBB_SIMD_LANES_INL_H
#else
#define EBB_SIMD_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>
#include <limits>

// Highway's targets in plain C++, for processors that it has no instructions for.
#define EBB_EMULATED_LANES (HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128)
#define EBB_AVX512 (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3)

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;
template <class V>
using TagOf = hn::DFromV<V>;
template <class V>
using LaneOf = hn::TFromD<TagOf<V>>;
template <class V>
using MaskOf = hn::Mask<TagOf<V>>;
/// A vector of T with as many lanes as V.
template <class T, class V>
using Like = hn::Vec<hn::Rebind<T, TagOf<V>>>;

template <class D>
inline constexpr size_t kLanesOf = hn::MaxLanes(D());

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

template <class V>
HWY_INLINE V splat(double value) {
  return hn::Set(TagOf<V>(), static_cast<LaneOf<V>>(value));
}

/// Stands for a count of lanes that is known to be all of them.
struct AllLanes {};

template <class D>
HWY_INLINE hn::Vec<D> load_lanes(D d, const hn::TFromD<D>* from, AllLanes) {
  return hn::LoadU(d, from);
}

template <class D>
HWY_INLINE void store_lanes(hn::Vec<D> v, D d, hn::TFromD<D>* to, AllLanes) {
  hn::StoreU(v, d, to);
}

/// Reads `count` elements, fewer than a vector holds. The other lanes are zero.
template <class D>
HWY_INLINE hn::Vec<D> load_part(D d, [[maybe_unused]] const hn::TFromD<D>* from,
                                [[maybe_unused]] size_t count) {
#if EBB_AVX512
  return hn::MaskedLoad(hn::FirstN(d, count), d, from);
#else
  // Piece by piece: elsewhere, masked moves are slow or touch the whole vector.
#if HWY_TARGET != HWY_SCALAR
  if constexpr (constexpr size_t kHalf = kLanesOf<D> / 2; kHalf > 0) {
    const hn::Half<D> half;
    const auto rest = load_part(half, from + (count & kHalf), count & (kHalf - 1));
    if ((count & kHalf) != 0) return hn::Combine(d, rest, hn::LoadU(half, from));
    return hn::Combine(d, hn::Zero(half), rest);
  }
#endif
  return hn::Zero(d);
#endif
}

/// Writes `count` lanes, fewer than all.
template <class D>
HWY_INLINE void store_part([[maybe_unused]] hn::Vec<D> v, [[maybe_unused]] D d,
                           [[maybe_unused]] hn::TFromD<D>* to, [[maybe_unused]] size_t count) {
#if EBB_AVX512
  hn::BlendedStore(v, hn::FirstN(d, count), d, to);
#elif HWY_TARGET != HWY_SCALAR
  if constexpr (constexpr size_t kHalf = kLanesOf<D> / 2; kHalf > 0) {
    const hn::Half<D> half;
    auto rest = hn::LowerHalf(half, v);
    if ((count & kHalf) != 0) {
      hn::StoreU(rest, half, to);
      rest = hn::UpperHalf(half, v);
    }
    store_part(rest, half, to + (count & kHalf), count & (kHalf - 1));
  }
#endif
}

/// Reads up to a whole vector. The other lanes are zero.
template <class D>
HWY_INLINE hn::Vec<D> load_lanes(D d, const hn::TFromD<D>* from, size_t count) {
  return count >= kLanesOf<D> ? hn::LoadU(d, from) : load_part(d, from, count);
}

/// Writes up to a whole vector.
template <class D>
HWY_INLINE void store_lanes(hn::Vec<D> v, D d, hn::TFromD<D>* to, size_t count) {
  if (count >= kLanesOf<D>) return hn::StoreU(v, d, to);
  store_part(v, d, to, count);
}

/// max(x, low), but x if either is NaN.
template <class V>
HWY_INLINE V at_least(V x, V low) {
#if HWY_ARCH_X86 && !EBB_EMULATED_LANES
  return hn::Max(low, x);  // The instruction gives its second operand when they are unordered.
#else
  return hn::IfThenElse(hn::Gt(low, x), low, x);
#endif
}

/// min(x, high), but x if either is NaN.
template <class V>
HWY_INLINE V at_most(V x, V high) {
#if HWY_ARCH_X86 && !EBB_EMULATED_LANES
  return hn::Min(high, x);
#else
  return hn::IfThenElse(hn::Lt(high, x), high, x);
#endif
}

/// NaN if either is.
template <class V>
HWY_INLINE V maximum(V a, V b) {
  return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b));
}

/// NaN if either is.
template <class V>
HWY_INLINE V minimum(V a, V b) {
  return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b));
}

/// Clears the sign bit, which the emulated Abs does not do for -0.
template <class V>
HWY_INLINE V magnitude(V x) {
  return hn::AndNot(hn::SignBit(TagOf<V>()), x);
}

template <class V>
HWY_INLINE Like<double, V> to_double(V x) {
  return hn::PromoteTo(hn::Rebind<double, TagOf<V>>(), x);
}

/// Rounds doubles to floats. Those that are too large become infinite.
template <class V>
HWY_INLINE Like<float, V> to_float(V x) {
  const hn::Rebind<float, TagOf<V>> d;
#if EBB_EMULATED_LANES  // Their DemoteTo saturates.
  HWY_ALIGN double wide[kLanesOf<TagOf<V>>];
  HWY_ALIGN float narrow[kLanesOf<TagOf<V>>];
  hn::Store(x, TagOf<V>(), wide);
  for (size_t i = 0; i < kLanesOf<TagOf<V>>; ++i) narrow[i] = static_cast<float>(wide[i]);
  return hn::Load(d, narrow);
#else
  return hn::DemoteTo(d, x);
#endif
}

}  // namespace ebb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
