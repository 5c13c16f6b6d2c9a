// Loops that make or take bools: comparisons, logic and select.
#include "backends/cpu/simd/map_families.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/logic.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {
namespace {

using ir::Opcode;

template <class V>
struct Logic {
  using M = MaskOf<V>;

  static HWY_INLINE M less(V a, V b) { return hn::Lt(a, b); }
  static HWY_INLINE M equal(V a, V b) { return hn::Eq(a, b); }
  // Highway's Ne is false for NaN on some targets.
  static HWY_INLINE M not_equal(V a, V b) { return hn::Not(hn::Eq(a, b)); }

  static HWY_INLINE M less_equal(V a, V b) {
    if constexpr (std::is_floating_point_v<LaneOf<V>>) {
      return hn::Le(a, b);
    } else {
      return hn::Not(hn::Lt(b, a));
    }
  }

  static HWY_INLINE V select(M condition, V a, V b) { return hn::IfThenElse(condition, a, b); }
  static HWY_INLINE V negation(V a) { return hn::Xor(a, splat<V>(1)); }
  static HWY_INLINE V both(V a, V b) { return hn::And(a, b); }
  static HWY_INLINE V either(V a, V b) { return hn::Or(a, b); }
};

template <class T, Length kLength, unsigned... kOffered>
MapLoop comparison_loop(Opcode opcode, unsigned scalars) {
  using L = Logic<Vector<T>>;
  switch (opcode) {
    case Opcode::kLess:
      return loop_with_scalars<L::less, kLength, kOffered...>(scalars);
    case Opcode::kLessEqual:
      return loop_with_scalars<L::less_equal, kLength, kOffered...>(scalars);
    case Opcode::kEqual:
      return loop_with_scalars<L::equal, kLength, kOffered...>(scalars);
    default:
      return loop_with_scalars<L::not_equal, kLength, kOffered...>(scalars);
  }
}

MapLoop comparison_loop(const MapForm& form) {
  switch (form.dtype) {
    case DType::kFloat32:
      return comparison_loop<float, Length::kShort, 1, 2>(form.opcode, form.scalars);
    case DType::kFloat64:
      return comparison_loop<double, Length::kMedium, 1, 2>(form.opcode, form.scalars);
    case DType::kInt32:
      return comparison_loop<int32_t, Length::kMedium, 1, 2>(form.opcode, form.scalars);
    case DType::kInt64:
      return comparison_loop<int64_t, Length::kMedium, 1, 2>(form.opcode, form.scalars);
    case DType::kUInt8:
    case DType::kBool:
      return comparison_loop<uint8_t, Length::kMedium>(form.opcode, form.scalars);
    default:
      return nullptr;
  }
}

// Selecting moves bits, so dtypes of one size share their loops.
MapLoop select_loop(DType dtype, unsigned scalars) {
  switch (dtype) {
    case DType::kFloat32:
    case DType::kInt32:
      return loop_with_scalars<Logic<Vector<uint32_t>>::select, Length::kShort, 2, 4, 6>(scalars);
    case DType::kFloat64:
    case DType::kInt64:
      return loop_with_scalars<Logic<Vector<uint64_t>>::select, Length::kMedium, 2, 4, 6>(scalars);
    case DType::kUInt8:
    case DType::kBool:
      return loop_with_scalars<Logic<Vector<uint8_t>>::select, Length::kMedium>(scalars);
    default:
      return nullptr;
  }
}

MapLoop logic_loop(const MapForm& form) {
  using Bools = Logic<Vector<uint8_t>>;
  if (ir::is_comparison(form.opcode)) return comparison_loop(form);
  if (form.opcode == Opcode::kSelect) return select_loop(form.dtype, form.scalars);
  if (form.scalars != 0) return nullptr;
  switch (form.opcode) {
    case Opcode::kNot:
      return kLoopOf<Bools::negation, Length::kMedium>;
    case Opcode::kAnd:
      return kLoopOf<Bools::both, Length::kMedium>;
    case Opcode::kOr:
      return kLoopOf<Bools::either, Length::kMedium>;
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace ebb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ebb::cpu {

MapLoop find_logic_loop(Isa isa, const MapForm& form) { return EBB_FOR_ISA(isa, logic_loop)(form); }

}  // namespace ebb::cpu
#endif
