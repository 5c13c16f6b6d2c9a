// Runs of cheap float arithmetic whose running value stays in the processor's registers.
//
// A MapLoop for one addition spends most of its time loading and storing. A chain takes a few
// vectors through all its links before it moves on, and stores only what is needed again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/cpu/isa.h"
#include "ebb/dtype.h"

namespace ebb::cpu {

/// What a link does to the running value x, with its operands a and b.
enum class LinkKind : uint8_t {
  kLoad,          ///< x = a
  kStore,         ///< a = x
  kAdd,           ///< x + a
  kSub,           ///< x - a
  kSubFrom,       ///< a - x
  kMul,           ///< x * a
  kDiv,           ///< x / a
  kDivInto,       ///< a / x
  kMulNoNan,      ///< a == 0 ? 0 : x * a
  kMulNoNanInto,  ///< x == 0 ? 0 : a * x
  kMax,           ///< As Opcode::kMax.
  kSquareAdd,     ///< x * x + a

  kMulAdd,      ///< x * a + b
  kAddProduct,  ///< a * b + x
  kSelect,      ///< a ? x : b, where a is of bools
  kSelectElse,  ///< a ? b : x

  kSquare,
  kSqrt,
  kNeg,
};
inline constexpr int kLinkKinds = static_cast<int>(LinkKind::kNeg) + 1;

constexpr int operands_of(LinkKind kind) {
  return kind < LinkKind::kMulAdd ? 1 : kind < LinkKind::kSquare ? 2 : 0;
}
constexpr bool selects(LinkKind kind) {
  return kind == LinkKind::kSelect || kind == LinkKind::kSelectElse;
}

/// An address, as a distance in bytes from an entry in a table of bases. That keeps programs small,
/// and lets them move on to another tile by a change to the table.
struct Ref {
  int32_t base = 0;
  int32_t offset = 0;

  bool operator==(const Ref&) const = default;
  std::byte* in(const uintptr_t* bases) const {
    return reinterpret_cast<std::byte*>(bases[base] + offset);
  }
};

/// A matrix whose rows are contiguous.
struct LinkOperand {
  Ref first;
  int32_t row_bytes = 0;  ///< From one row to the next.
  bool scalar = false;    ///< Each row is one element, which stands for all. Not for bools.
};

struct Link {
  LinkKind kind = LinkKind::kLoad;
  LinkOperand a, b;
};

/// Takes each element of a matrix through `links`, of which the first is a kLoad. If it has several
/// rows, each is a multiple of 64 bytes long. As for a MapLoop, what is stored is exactly another
/// operand or does not overlap it.
using ChainLoop = void (*)(std::span<const Link> links, const uintptr_t* bases, ptrdiff_t rows,
                           ptrdiff_t columns);

/// A chain is quickest on a multiple of this many rows.
inline constexpr int kChainRows = 4;

ChainLoop find_chain_loop(Isa isa, DType dtype);  ///< For floats.

/// A quicker loop, for one row and with the same results, if `links` are those of Adam's update.
/// Otherwise null.
ChainLoop find_adam_loop(Isa isa, DType dtype, std::span<const Link> links);

}  // namespace ebb::cpu
