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
  kMulAdd,        ///< x * a + b
  kAddProduct,    ///< a * b + x
  kSquareAdd,     ///< x * x + a
  kSquare,
  kSqrt,
  kNeg,
};

struct Link {
  LinkKind kind;
  bool scalar_a, scalar_b;  ///< The operand is one element, which stands for all.
  void* a;
  const void* b;
};

/// Takes each of `count` elements through `links`, of which the first is a kLoad. As for a MapLoop,
/// operands are the same memory or do not overlap.
using ChainLoop = void (*)(std::span<const Link> links, size_t count);
ChainLoop find_chain_loop(Isa isa, DType dtype);  ///< For floats.

}  // namespace ebb::cpu
