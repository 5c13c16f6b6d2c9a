// Loops for the arithmetic that takes a few instructions.
#include "backends/cpu/simd/map_families.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/arithmetic.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {
namespace {

using ir::Opcode;

template <class V>
struct Arithmetic {
  static HWY_INLINE V add(V a, V b) { return hn::Add(a, b); }
  static HWY_INLINE V sub(V a, V b) { return hn::Sub(a, b); }
  static HWY_INLINE V mul(V a, V b) { return hn::Mul(a, b); }
  static HWY_INLINE V div(V a, V b) { return hn::Div(a, b); }
  static HWY_INLINE V floor_div(V a, V b) { return floor(hn::Div(a, b)); }
  static HWY_INLINE V mul_add(V a, V b, V c) { return hn::MulAdd(a, b, c); }
  static HWY_INLINE V mul_no_nan(V a, V b) { return hn::IfThenZeroElse(is_zero(b), mul(a, b)); }
  static HWY_INLINE V xdivy(V a, V b) { return hn::IfThenZeroElse(is_zero(a), div(a, b)); }
  static HWY_INLINE V integer_max(V a, V b) { return hn::Max(a, b); }
  static HWY_INLINE V integer_min(V a, V b) { return hn::Min(a, b); }
  static HWY_INLINE V neg(V a) { return hn::Xor(a, hn::SignBit(TagOf<V>())); }
  static HWY_INLINE V sqrt(V a) { return hn::Sqrt(a); }

  // Targets without rounding instructions lose the sign of a zero.
  static HWY_INLINE V floor(V a) { return hn::CopySign(hn::Floor(a), a); }
  static HWY_INLINE V ceil(V a) { return hn::CopySign(hn::Ceil(a), a); }
  static HWY_INLINE V round(V a) { return hn::CopySign(hn::Round(a), a); }

  static HWY_INLINE V sign(V a) {
    const MaskOf<V> nonzero = hn::Gt(magnitude(a), splat<V>(0));  // False for NaN too.
    return hn::IfThenElse(nonzero, hn::CopySignToAbs(splat<V>(1), a), a);
  }

 private:
  static HWY_INLINE MaskOf<V> is_zero(V a) { return hn::Eq(a, hn::Zero(TagOf<V>())); }
};

template <auto kFunction>
MapLoop either_scalar(unsigned scalars) {
  return loop_with_scalars<kFunction, Length::kShort, 1, 2>(scalars);
}

template <class V>
MapLoop unary_float_loop(Opcode opcode) {
  using A = Arithmetic<V>;
  switch (opcode) {
    case Opcode::kNeg:
      return kLoopOf<A::neg>;
    case Opcode::kAbs:
      return kLoopOf<magnitude<V>>;
    case Opcode::kSign:
      return kLoopOf<A::sign, Length::kMedium>;
    case Opcode::kFloor:
      return kLoopOf<A::floor, Length::kMedium>;
    case Opcode::kCeil:
      return kLoopOf<A::ceil, Length::kMedium>;
    case Opcode::kRound:
      return kLoopOf<A::round, Length::kMedium>;
    case Opcode::kSqrt:
      return kLoopOf<A::sqrt, Length::kMedium>;
    default:
      return nullptr;
  }
}

template <class V>
MapLoop float_arithmetic_loop(Opcode opcode, unsigned scalars) {
  using A = Arithmetic<V>;
  switch (opcode) {
    case Opcode::kAdd:
      return either_scalar<A::add>(scalars);
    case Opcode::kSub:
      return either_scalar<A::sub>(scalars);
    case Opcode::kMul:
      return either_scalar<A::mul>(scalars);
    case Opcode::kMax:
      return either_scalar<maximum<V>>(scalars);
    case Opcode::kMin:
      return either_scalar<minimum<V>>(scalars);
    case Opcode::kMulNoNan:
      return either_scalar<A::mul_no_nan>(scalars);
    case Opcode::kDiv:
      return loop_with_scalars<A::div, Length::kMedium, 1, 2>(scalars);
    case Opcode::kXdivy:
      return loop_with_scalars<A::xdivy, Length::kMedium, 1, 2>(scalars);
    case Opcode::kFloorDiv:
      return loop_with_scalars<A::floor_div, Length::kMedium>(scalars);
    case Opcode::kMulAdd:
      return loop_with_scalars<A::mul_add, Length::kShort, 1, 2, 4, 5, 6>(scalars);
    default:
      return scalars == 0 ? unary_float_loop<V>(opcode) : nullptr;
  }
}

template <class T>
MapLoop integer_arithmetic_loop(Opcode opcode) {
  using Signed = Arithmetic<Vector<T>>;
  using Wrapping = Arithmetic<Vector<std::make_unsigned_t<T>>>;
  switch (opcode) {
    case Opcode::kAdd:
      return kLoopOf<Wrapping::add, Length::kMedium>;
    case Opcode::kSub:
      return kLoopOf<Wrapping::sub, Length::kMedium>;
    case Opcode::kMul:
      return kLoopOf<Wrapping::mul, Length::kMedium>;
    case Opcode::kMax:
      return kLoopOf<Signed::integer_max, Length::kMedium>;
    case Opcode::kMin:
      return kLoopOf<Signed::integer_min, Length::kMedium>;
    default:
      return nullptr;
  }
}

MapLoop arithmetic_loop(const MapForm& form) {
  if (form.dtype == DType::kFloat32) {
    return float_arithmetic_loop<Vector<float>>(form.opcode, form.scalars);
  }
  if (form.dtype == DType::kFloat64) {
    return float_arithmetic_loop<Vector<double>>(form.opcode, form.scalars);
  }
  if (form.scalars != 0) return nullptr;
  if (form.dtype == DType::kInt32) return integer_arithmetic_loop<int32_t>(form.opcode);
  if (form.dtype == DType::kInt64) return integer_arithmetic_loop<int64_t>(form.opcode);
  return nullptr;
}

}  // namespace
}  // namespace ebb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ebb::cpu {

MapLoop find_arithmetic_loop(Isa isa, const MapForm& form) {
  return EBB_FOR_ISA(isa, arithmetic_loop)(form);
}

}  // namespace ebb::cpu
#endif
