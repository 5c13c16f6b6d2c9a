#include "backends/cpu/simd/chains.h"

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/chains.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {
namespace {

/// The running values of kVectors vectors of elements, from `first` on.
template <class T, int kVectors, class Count>
class ChainBlock {
 public:
  HWY_INLINE ChainBlock(size_t first, Count count) : first_(first), count_(count) {}

  HWY_INLINE void run(std::span<const Link> links) {
    HWY_UNROLL(16)
    for (V& x : x_) x = hn::Zero(D());
    for (const Link& link : links) {
      link.scalar_a ? follow<true>(link) : follow<false>(link);
    }
  }

 private:
  using D = hn::ScalableTag<T>;
  using V = Vector<T>;

  template <bool kScalar>
  HWY_INLINE V read(const void* operand, int i) const {
    const T* elements = static_cast<const T*>(operand);
    if constexpr (kScalar) return hn::Set(D(), *elements);
    return load_lanes(D(), elements + first_ + i * kLanesOf<D>, count_);
  }

  static HWY_INLINE V unless_zero(V guard, V value) {
    return hn::IfThenZeroElse(hn::Eq(guard, hn::Zero(D())), value);
  }

  template <LinkKind kKind>
  static HWY_INLINE V next(V x, [[maybe_unused]] V a, [[maybe_unused]] V b) {
    using enum LinkKind;
    if constexpr (kKind == kAdd) return hn::Add(x, a);
    if constexpr (kKind == kSub) return hn::Sub(x, a);
    if constexpr (kKind == kSubFrom) return hn::Sub(a, x);
    if constexpr (kKind == kMul) return hn::Mul(x, a);
    if constexpr (kKind == kDiv) return hn::Div(x, a);
    if constexpr (kKind == kDivInto) return hn::Div(a, x);
    if constexpr (kKind == kMulNoNan) return unless_zero(a, hn::Mul(x, a));
    if constexpr (kKind == kMulNoNanInto) return unless_zero(x, hn::Mul(x, a));
    if constexpr (kKind == kMax) return maximum(x, a);
    if constexpr (kKind == kMulAdd) return hn::MulAdd(x, a, b);
    if constexpr (kKind == kAddProduct) return hn::MulAdd(a, b, x);
    if constexpr (kKind == kSquareAdd) return hn::MulAdd(x, x, a);
    if constexpr (kKind == kSquare) return hn::Mul(x, x);
    if constexpr (kKind == kSqrt) return hn::Sqrt(x);
    if constexpr (kKind == kNeg) return hn::Xor(x, hn::SignBit(D()));
    return a;
  }

  template <LinkKind kKind, int kOperands, bool kScalarA = false, bool kScalarB = false>
  HWY_INLINE void apply(const Link& link) {
    HWY_UNROLL(16)
    for (int i = 0; i < kVectors; ++i) {
      x_[i] = next<kKind>(x_[i], kOperands > 0 ? read<kScalarA>(link.a, i) : x_[i],
                          kOperands > 1 ? read<kScalarB>(link.b, i) : x_[i]);
    }
  }

  template <LinkKind kKind, bool kScalarA>
  HWY_INLINE void apply_to_two(const Link& link) {
    link.scalar_b ? apply<kKind, 2, kScalarA, true>(link) : apply<kKind, 2, kScalarA, false>(link);
  }

  HWY_INLINE void store(T* to) const {
    HWY_UNROLL(16)
    for (int i = 0; i < kVectors; ++i)
      store_lanes(x_[i], D(), to + first_ + i * kLanesOf<D>, count_);
  }

  template <bool kScalarA>
  HWY_INLINE void follow(const Link& link) {
    using enum LinkKind;
    // clang-format off
    switch (link.kind) {
      case kLoad:         return apply<kLoad, 1, kScalarA>(link);
      case kStore:        return store(static_cast<T*>(link.a));
      case kAdd:          return apply<kAdd, 1, kScalarA>(link);
      case kSub:          return apply<kSub, 1, kScalarA>(link);
      case kSubFrom:      return apply<kSubFrom, 1, kScalarA>(link);
      case kMul:          return apply<kMul, 1, kScalarA>(link);
      case kDiv:          return apply<kDiv, 1, kScalarA>(link);
      case kDivInto:      return apply<kDivInto, 1, kScalarA>(link);
      case kMulNoNan:     return apply<kMulNoNan, 1, kScalarA>(link);
      case kMulNoNanInto: return apply<kMulNoNanInto, 1, kScalarA>(link);
      case kMax:          return apply<kMax, 1, kScalarA>(link);
      case kMulAdd:       return apply_to_two<kMulAdd, kScalarA>(link);
      case kAddProduct:   return apply_to_two<kAddProduct, kScalarA>(link);
      case kSquareAdd:    return apply<kSquareAdd, 1, kScalarA>(link);
      case kSquare:       return apply<kSquare, 0>(link);
      case kSqrt:         return apply<kSqrt, 0>(link);
      case kNeg:          return apply<kNeg, 0>(link);
    }
    // clang-format on
    __builtin_unreachable();
  }

  size_t first_;
  Count count_;
  V x_[kVectors];
};

template <class T>
void run_chain(std::span<const Link> links, size_t count) {
  constexpr size_t kLanes = kLanesOf<hn::ScalableTag<T>>;
  constexpr int kMany = EBB_AVX512 ? 16 : 8, kFew = kMany / 4;
  size_t i = 0;
  for (; i + kMany * kLanes <= count; i += kMany * kLanes)
    ChainBlock<T, kMany, AllLanes>(i, {}).run(links);
  for (; i + kFew * kLanes <= count; i += kFew * kLanes)
    ChainBlock<T, kFew, AllLanes>(i, {}).run(links);
  for (; i < count; i += kLanes) ChainBlock<T, 1, size_t>(i, count - i).run(links);
}

ChainLoop chain_loop_for(DType dtype) {
  return dtype == DType::kFloat32 ? run_chain<float> : run_chain<double>;
}

}  // namespace
}  // namespace ebb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ebb::cpu {

ChainLoop find_chain_loop(Isa isa, DType dtype) { return EBB_FOR_ISA(isa, chain_loop_for)(dtype); }

}  // namespace ebb::cpu
#endif
