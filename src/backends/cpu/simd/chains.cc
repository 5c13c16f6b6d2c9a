#include "backends/cpu/simd/chains.h"

#include <type_traits>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/chains.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {
namespace {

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

/// The running values of kRows rows of kVectors vectors each.
template <class D, int kRows, int kVectors, class Count = AllLanes>
class ChainBlock {
 public:
  static HWY_NOINLINE void run(std::span<const Link> links, const uintptr_t* bases, ptrdiff_t row,
                               ptrdiff_t column, Count count = {}) {
    ChainBlock block(bases, row, column, count);
    for (const Link& link : links) block.template follow<0, kLinkKinds>(link);
  }

 private:
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;

  /// The block's part of one row of an operand, whose elements are of type E.
  template <class E, bool kScalar>
  class Row {
   public:
    HWY_INLINE Row(const ChainBlock& block, const LinkOperand& operand)
        : first_(reinterpret_cast<uintptr_t>(operand.first.in(block.bases_)) +
                 block.row_ * operand.row_bytes + (kScalar ? 0 : block.column_ * sizeof(E))),
          step_(operand.row_bytes),
          count_(block.count_) {}

    HWY_INLINE auto read(int i) const {
      if constexpr (kScalar) return hn::Set(Tag(), *vector(0));
      return load_lanes(Tag(), vector(i), count_);
    }
    HWY_INLINE void write(int i, V x) const { store_lanes(x, Tag(), vector(i), count_); }
    HWY_INLINE void advance() { first_ += step_; }
    /// Or GCC finds the addresses of all the vectors first, and spills them.
    HWY_INLINE void settle() { asm volatile("" : "+r"(first_)); }

   private:
    using Tag = hn::Rebind<E, D>;
    HWY_INLINE E* vector(int i) const { return reinterpret_cast<E*>(first_) + i * kLanesOf<D>; }

    uintptr_t first_;  // Not a pointer, which would be null for an operand that the link lacks.
    ptrdiff_t step_;
    Count count_;
  };

  HWY_INLINE ChainBlock(const uintptr_t* bases, ptrdiff_t row, ptrdiff_t column, Count count)
      : bases_(bases), row_(row), column_(column), count_(count) {
    HWY_UNROLL(16)
    for (V& x : x_) x = hn::Zero(D());
  }

  template <LinkKind kKind, class A, class B>
  static HWY_INLINE void update(V& x, const A& a, const B& b, int i) {
    if constexpr (kKind == LinkKind::kStore) {
      a.write(i, x);
    } else if constexpr (kKind == LinkKind::kSelect) {
      x = hn::IfThenElse(mask_of_bools(D(), a.read(i)), x, b.read(i));
    } else if constexpr (kKind == LinkKind::kSelectElse) {
      x = hn::IfThenElse(mask_of_bools(D(), a.read(i)), b.read(i), x);
    } else {
      x = after_link<kKind>(x, operands_of(kKind) > 0 ? a.read(i) : x,
                            operands_of(kKind) > 1 ? b.read(i) : x);
    }
  }

  template <LinkKind kKind, bool kScalarA, bool kScalarB = false>
  HWY_INLINE void apply(const Link& link) {
    Row<std::conditional_t<selects(kKind), uint8_t, T>, kScalarA> a(*this, link.a);
    Row<T, kScalarB> b(*this, link.b);
    HWY_UNROLL(16)
    for (int row = 0; row < kRows; ++row, a.advance(), b.advance()) {
      if constexpr (operands_of(kKind) > 0) a.settle();
      if constexpr (operands_of(kKind) > 1) b.settle();
      HWY_UNROLL(16)
      for (int i = 0; i < kVectors; ++i) update<kKind>(x_[row * kVectors + i], a, b, i);
    }
  }

  template <LinkKind kKind, bool kScalarA>
  HWY_INLINE void apply_with_b(const Link& link) {
    if constexpr (operands_of(kKind) > 1) {
      if (link.b.scalar) return apply<kKind, kScalarA, true>(link);
    }
    apply<kKind, kScalarA>(link);
  }

  /// A binary search among the kinds, since a switch's jump may never be predicted (call_sites.h).
  template <int kFirst, int kEnd>
  HWY_INLINE void follow(const Link& link) {
    constexpr auto kKind = static_cast<LinkKind>(kFirst);
    if constexpr (constexpr int kMiddle = (kFirst + kEnd) / 2; kMiddle > kFirst) {
      static_cast<int>(link.kind) < kMiddle ? follow<kFirst, kMiddle>(link)
                                            : follow<kMiddle, kEnd>(link);
    } else if constexpr (kKind == LinkKind::kStore || selects(kKind) || operands_of(kKind) == 0) {
      apply_with_b<kKind, false>(link);
    } else {
      link.a.scalar ? apply_with_b<kKind, true>(link) : apply_with_b<kKind, false>(link);
    }
  }

  const uintptr_t* bases_;
  ptrdiff_t row_, column_;
  Count count_;
  V x_[kRows * kVectors];
};

/// A whole block takes half of the registers.
constexpr int kBlockVectors = EBB_AVX512 ? 16 : 8;

/// Takes kRows rows as far as blocks of several vectors reach. Returns where that is.
template <class D, int kRows>
HWY_INLINE ptrdiff_t run_blocks(std::span<const Link> links, const uintptr_t* bases, ptrdiff_t row,
                                ptrdiff_t columns) {
  constexpr int kMany = kBlockVectors / kRows, kFew = kChainRows / kRows;
  constexpr ptrdiff_t kLanes = kLanesOf<D>;
  ptrdiff_t column = 0;
  for (; column + kMany * kLanes <= columns; column += kMany * kLanes) {
    ChainBlock<D, kRows, kMany>::run(links, bases, row, column);
  }
  for (; column + kFew * kLanes <= columns; column += kFew * kLanes) {
    ChainBlock<D, kRows, kFew>::run(links, bases, row, column);
  }
  return column;
}

template <class T>
void run_chain(std::span<const Link> links, const uintptr_t* bases, ptrdiff_t rows,
               ptrdiff_t columns) {
  using D = hn::ScalableTag<T>;
  constexpr ptrdiff_t kLanes = kLanesOf<D>;
  ptrdiff_t row = 0;
  const bool narrow = columns * kChainRows < kBlockVectors * kLanes;
  for (; narrow && row + kBlockVectors <= rows; row += kBlockVectors) {
    for (ptrdiff_t column = 0; column < columns; column += kLanes) {
      ChainBlock<D, kBlockVectors, 1>::run(links, bases, row, column);
    }
  }
  for (; row + kChainRows <= rows && columns % (kBlockVectors * kLanes) != 0; row += kChainRows) {
    run_blocks<D, kChainRows>(links, bases, row, columns);
  }
  for (; row < rows; ++row) {
    ptrdiff_t column = run_blocks<D, 1>(links, bases, row, columns);
    for (; column + 1 < columns; column += kLanes) {
      ChainBlock<D, 1, 1, size_t>::run(links, bases, row, column, columns - column);
    }
    // A load has to wait for a masked store to reach the cache, which scalars can do without.
    if (column < columns) ChainBlock<hn::CappedTag<T, 1>, 1, 1>::run(links, bases, row, column);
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
