#include "backends/cpu/simd/chains.h"

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/chains.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {
namespace {

/// Where a block starts, and whether its pieces lie below one another or side by side.
struct Corner {
  size_t row, column;
  bool downward;
};

/// The running values of kPieces pieces, each of kVectors vectors in one row.
template <class T, int kPieces, int kVectors, class Count = AllLanes>
class ChainBlock {
 public:
  HWY_INLINE ChainBlock(const uintptr_t* bases, Corner corner, Count count = {})
      : bases_(bases), corner_(corner), count_(count) {}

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
  static constexpr int kAll = kPieces * kVectors;

  /// The block's part of an operand whose elements are of type E.
  template <class E, bool kScalar>
  class Part {
   public:
    HWY_INLINE Part(const ChainBlock& block, const LinkOperand& operand)
        : first_(operand.first.in(block.bases_) +
                 static_cast<ptrdiff_t>(block.corner_.row) * operand.row_bytes +
                 block.corner_.column * kElementBytes),
          piece_bytes_(block.corner_.downward ? operand.row_bytes : kVectors * kVectorBytes) {}

    HWY_INLINE E* vector(int i) const {
      return reinterpret_cast<E*>(first_ + i / kVectors * piece_bytes_ +
                                  i % kVectors * kVectorBytes);
    }

   private:
    static constexpr ptrdiff_t kElementBytes = kScalar ? 0 : sizeof(E);
    static constexpr ptrdiff_t kVectorBytes = kLanesOf<D> * kElementBytes;

    std::byte* first_;
    ptrdiff_t piece_bytes_;
  };

  template <bool kScalar>
  HWY_INLINE V read(const Part<T, kScalar>& part, int i) const {
    if constexpr (kScalar) return hn::Set(D(), *part.vector(i));
    return load_lanes(D(), part.vector(i), count_);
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
    const Part<T, kScalarA> a(*this, link.a);
    const Part<T, kScalarB> b(*this, link.b);
    HWY_UNROLL(16)
    for (int i = 0; i < kAll; ++i) {
      x_[i] = next<kKind>(x_[i], kOperands > 0 ? read(a, i) : x_[i],
                          kOperands > 1 ? read(b, i) : x_[i]);
    }
  }

  template <LinkKind kKind, bool kScalarA>
  HWY_INLINE void apply_to_two(const Link& link) {
    link.scalar_b ? apply<kKind, 2, kScalarA, true>(link) : apply<kKind, 2, kScalarA, false>(link);
  }

  template <bool kElse, bool kScalarB>
  HWY_INLINE void select(const Link& link) {
    const Part<uint8_t, false> a(*this, link.a);
    const Part<T, kScalarB> b(*this, link.b);
    HWY_UNROLL(16)
    for (int i = 0; i < kAll; ++i) {
      const auto bools = load_lanes(hn::Rebind<uint8_t, D>(), a.vector(i), count_);
      const V other = read(b, i);
      x_[i] =
          hn::IfThenElse(mask_of_bools(D(), bools), kElse ? other : x_[i], kElse ? x_[i] : other);
    }
  }

  template <bool kElse>
  HWY_INLINE void select(const Link& link) {
    link.scalar_b ? select<kElse, true>(link) : select<kElse, false>(link);
  }

  HWY_INLINE void store(const Link& link) const {
    const Part<T, false> a(*this, link.a);
    HWY_UNROLL(16)
    for (int i = 0; i < kAll; ++i) store_lanes(x_[i], D(), a.vector(i), count_);
  }

  template <bool kScalarA>
  HWY_INLINE void follow(const Link& link) {
    using enum LinkKind;
    // clang-format off
    switch (link.kind) {
      case kLoad:         return apply<kLoad, 1, kScalarA>(link);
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
      case kStore:        if constexpr (!kScalarA) return store(link); break;
      case kSquare:       if constexpr (!kScalarA) return apply<kSquare, 0>(link); break;
      case kSqrt:         if constexpr (!kScalarA) return apply<kSqrt, 0>(link); break;
      case kNeg:          if constexpr (!kScalarA) return apply<kNeg, 0>(link); break;
      case kSelect:       if constexpr (!kScalarA) return select<false>(link); break;
      case kSelectElse:   if constexpr (!kScalarA) return select<true>(link); break;
    }
    // clang-format on
    __builtin_unreachable();
  }

  const uintptr_t* bases_;
  Corner corner_;
  Count count_;
  V x_[kAll];
};

/// A whole block takes half of the registers.
constexpr int kPieceVectors = EBB_AVX512 ? 4 : 2;

template <class T>
void run_chain(std::span<const Link> links, const uintptr_t* bases, size_t rows, size_t columns) {
  constexpr size_t kLanes = kLanesOf<hn::ScalableTag<T>>, kPiece = kPieceVectors * kLanes;
  for (Corner at{}; at.row < rows; at.row += at.downward ? kChainRows : 1) {
    at.column = 0;
    at.downward = at.row + kChainRows <= rows && columns % (kChainRows * kPiece) != 0;
    const size_t across = at.downward ? 1 : kChainRows;
    for (; at.column + across * kPiece <= columns; at.column += across * kPiece) {
      ChainBlock<T, kChainRows, kPieceVectors>(bases, at).run(links);
    }
    for (; at.column + across * kLanes <= columns; at.column += across * kLanes) {
      ChainBlock<T, kChainRows, 1>(bases, at).run(links);
    }
    for (; at.column < columns; at.column += kLanes) {
      ChainBlock<T, 1, 1, size_t>(bases, at, columns - at.column).run(links);
    }
  }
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
