// Loops for the common casts to and from floats. They agree with convert() in tensor/elements.h.
#include "backends/cpu/simd/map_families.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/casts.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {
namespace {

template <class T>
struct FloatCasts {
  using V = Vector<T>;
  using Ints = Like<int32_t, V>;
  using Bytes = Like<uint8_t, V>;

  static HWY_INLINE V from_ints(Ints x) {
    if constexpr (std::is_same_v<T, float>) {
      return hn::ConvertTo(TagOf<V>(), x);
    } else {
      return hn::PromoteTo(TagOf<V>(), x);
    }
  }

  static HWY_INLINE Ints to_ints(V x) {
    const V number = hn::IfThenZeroElse(hn::IsNaN(x), x);  // Highway saturates the rest.
    if constexpr (std::is_same_v<T, float>) {
      // Emulated targets take 2^31, the float nearest the largest integer, to be in range.
      const auto too_large = hn::RebindMask(TagOf<Ints>(), hn::Ge(x, splat<V>(0x1p31)));
      const Ints fitting = hn::ConvertTo(TagOf<Ints>(), at_most(number, splat<V>(0x1p31 - 128)));
      return hn::IfThenElse(too_large, splat<Ints>(0x1p31 - 1), fitting);
    } else {
      return hn::DemoteTo(TagOf<Ints>(), number);
    }
  }

  static HWY_INLINE V from_bytes(Bytes x) { return from_ints(hn::PromoteTo(TagOf<Ints>(), x)); }

  static HWY_INLINE Bytes to_bytes(V x) {
    return hn::DemoteTo(TagOf<Bytes>(), to_ints(at_most(x, splat<V>(255))));
  }

  static HWY_INLINE MaskOf<V> to_bools(V x) { return hn::Not(hn::Eq(x, hn::Zero(TagOf<V>()))); }
};

template <class T>
MapLoop cast_from_float(DType result) {
  switch (result) {
    case DType::kInt32:
      return kLoopOf<FloatCasts<T>::to_ints, Length::kMedium>;
    case DType::kUInt8:
      return kLoopOf<FloatCasts<T>::to_bytes, Length::kMedium>;
    case DType::kBool:
      return kLoopOf<FloatCasts<T>::to_bools, Length::kMedium>;
    default:
      return nullptr;
  }
}

template <class T>
MapLoop cast_to_float(DType dtype) {
  switch (dtype) {
    case DType::kInt32:
      return kLoopOf<FloatCasts<T>::from_ints>;
    case DType::kUInt8:
    case DType::kBool:
      return kLoopOf<FloatCasts<T>::from_bytes>;
    default:
      return nullptr;
  }
}

MapLoop cast_loop(const MapForm& form) {
  if (form.opcode != ir::Opcode::kCast || form.scalars != 0) return nullptr;
  if (form.dtype == DType::kFloat32) {
    if (form.result == DType::kFloat64) return kLoopOf<to_double<Like<float, Vector<double>>>>;
    return cast_from_float<float>(form.result);
  }
  if (form.dtype == DType::kFloat64) {
    if (form.result == DType::kFloat32) return kLoopOf<to_float<Vector<double>>>;
    return cast_from_float<double>(form.result);
  }
  if (form.result == DType::kFloat32) return cast_to_float<float>(form.dtype);
  if (form.result == DType::kFloat64) return cast_to_float<double>(form.dtype);
  return nullptr;
}

}  // namespace
}  // namespace ebb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ebb::cpu {

MapLoop find_cast_loop(Isa isa, const MapForm& form) { return EBB_FOR_ISA(isa, cast_loop)(form); }

}  // namespace ebb::cpu
#endif
