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
  ptrdiff_t row, column;
  bool downward;
};

template <class V>
HWY_INLINE V unless_zero(V guard, V value) {
  return hn::IfThenZeroElse(hn::Eq(guard, hn::Zero(TagOf<V>())), value);
}

/// The running value after an arithmetic link.
template <LinkKind kKind, class V>
HWY_INLINE V after_link(V x, [[maybe_unused]] V a, [[maybe_unused]] V b) {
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
  if constexpr (kKind == kNeg) return hn::Xor(x, hn::SignBit(TagOf<V>()));
  return a;
}

/// The running values of kPieces pieces, each of kVectors vectors in one row.
template <class T, int kPieces, int kVectors, class Count = AllLanes>
class ChainBlock {
 public:
  static HWY_NOINLINE void run(std::span<const Link> links, const uintptr_t* bases, Corner corner,
                               Count count = {}) {
    ChainBlock block(bases, corner, count);
    for (const Link& link : links) block.template follow<0, kLinkKinds>(link, block.find(link.a));
  }

 private:
  using D = hn::ScalableTag<T>;
  using V = Vector<T>;
  static constexpr ptrdiff_t kLanes = kLanesOf<D>;

  /// The current piece of an operand.
  struct Piece {
    std::byte* first;
    ptrdiff_t step;

    template <class E>
    HWY_INLINE E* vector(int i) const {
      return reinterpret_cast<E*>(first) + i * kLanes;
    }
    HWY_INLINE void advance() {
      first += step;
      asm volatile("" : "+r"(first));  // Or GCC finds all the addresses first, and spills them.
    }
  };

  HWY_INLINE ChainBlock(const uintptr_t* bases, Corner corner, Count count)
      : bases_(bases), corner_(corner), count_(count) {
    HWY_UNROLL(16)
    for (V& x : x_) x = hn::Zero(D());
  }

  HWY_INLINE Piece find(const LinkOperand& operand) const {
    const ptrdiff_t down = operand.row_bytes, across = operand.column_bytes;
    return {operand.first.in(bases_) + corner_.row * down + corner_.column * across,
            corner_.downward ? down : across * kVectors * kLanes};
  }

  template <bool kScalar>
  HWY_INLINE V read(const Piece& piece, int i) const {
    if constexpr (kScalar) return hn::Set(D(), *piece.template vector<T>(0));
    return load_lanes(D(), piece.template vector<T>(i), count_);
  }

  template <LinkKind kKind, bool kScalarA, bool kScalarB>
  HWY_INLINE void update(V& x, const Piece& a, const Piece& b, int i) const {
    if constexpr (kKind == LinkKind::kStore) {
      store_lanes(x, D(), a.template vector<T>(i), count_);
    } else if constexpr (selects(kKind)) {
      const auto bools =
          load_lanes(hn::Rebind<uint8_t, D>(), a.template vector<uint8_t>(i), count_);
      const V other = read<kScalarB>(b, i);
      x = kKind == LinkKind::kSelect ? hn::IfThenElse(mask_of_bools(D(), bools), x, other)
                                     : hn::IfThenElse(mask_of_bools(D(), bools), other, x);
    } else {
      x = after_link<kKind>(x, operands_of(kKind) > 0 ? read<kScalarA>(a, i) : x,
                            operands_of(kKind) > 1 ? read<kScalarB>(b, i) : x);
    }
  }

  template <LinkKind kKind, bool kScalarA, bool kScalarB = false>
  HWY_INLINE void apply(Piece a, Piece b = {}) {
    HWY_UNROLL(16)
    for (int i = 0; i < kPieces * kVectors; ++i) {
      if (i > 0 && i % kVectors == 0) {
        if constexpr (operands_of(kKind) > 0) a.advance();
        if constexpr (operands_of(kKind) > 1) b.advance();
      }
      update<kKind, kScalarA, kScalarB>(x_[i], a, b, i % kVectors);
    }
  }

  template <LinkKind kKind, bool kScalarA>
  HWY_INLINE void apply_with_b(const Link& link, Piece a) {
    if constexpr (operands_of(kKind) < 2) {
      apply<kKind, kScalarA>(a);
    } else if (link.b.column_bytes == 0) {
      apply<kKind, kScalarA, true>(a, find(link.b));
    } else {
      apply<kKind, kScalarA, false>(a, find(link.b));
    }
  }

  /// A binary search among the kinds, since a switch's jump may never be predicted (call_sites.h).
  template <int kFirst, int kEnd>
  HWY_INLINE void follow(const Link& link, Piece a) {
    constexpr auto kKind = static_cast<LinkKind>(kFirst);
    if constexpr (constexpr int kMiddle = (kFirst + kEnd) / 2; kMiddle > kFirst) {
      static_cast<int>(link.kind) < kMiddle ? follow<kFirst, kMiddle>(link, a)
                                            : follow<kMiddle, kEnd>(link, a);
    } else if constexpr (kKind == LinkKind::kStore || selects(kKind) || operands_of(kKind) == 0) {
      apply_with_b<kKind, false>(link, a);
    } else {
      link.a.column_bytes == 0 ? apply_with_b<kKind, true>(link, a)
                               : apply_with_b<kKind, false>(link, a);
    }
  }

  const uintptr_t* bases_;
  Corner corner_;
  Count count_;
  V x_[kPieces * kVectors];
};

template <class T>
void run_chain(std::span<const Link> links, const uintptr_t* bases, ptrdiff_t rows,
               ptrdiff_t columns) {
  constexpr int kPieceVectors = EBB_AVX512 ? 4 : 2;  // A block takes half of the registers.
  constexpr ptrdiff_t kLanes = kLanesOf<hn::ScalableTag<T>>, kPiece = kPieceVectors * kLanes;
  for (Corner at{}; at.row < rows; at.row += at.downward ? kChainRows : 1) {
    at.column = 0;
    at.downward = at.row + kChainRows <= rows && columns % (kChainRows * kPiece) != 0;
    const ptrdiff_t across = at.downward ? 1 : kChainRows;
    for (; at.column + across * kPiece <= columns; at.column += across * kPiece) {
      ChainBlock<T, kChainRows, kPieceVectors>::run(links, bases, at);
    }
    for (; at.column + across * kLanes <= columns; at.column += across * kLanes) {
      ChainBlock<T, kChainRows, 1>::run(links, bases, at);
    }
    for (; at.column < columns; at.column += kLanes) {
      ChainBlock<T, 1, 1, size_t>::run(links, bases, at, columns - at.column);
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
