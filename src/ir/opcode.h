// The scalar operations of the Map primitive.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ebb::ir {

/// Floats follow IEEE 754 and C's libm at NaN, infinities and signed zeros. Integers wrap, and no
/// opcode traps: integer division by zero gives 0 (lowering rules add a Check).
/// Operands and result share one dtype unless noted. Halves take only the first three opcodes.
enum class Opcode : uint8_t {
  kIdentity,  ///< Any dtype. Makes a View dense.
  kCast,      ///< Any dtype to any other, as convert() in tensor/elements.h.
  kSelect,    ///< a ? b : c, where a is bool and the rest are of any dtype.

  // Floats and integers.
  kNeg,
  kAbs,
  kSign,  ///< -1, 0 or 1; NaN for NaN.
  kAdd,
  kSub,
  kMul,
  kDiv,       ///< Integers round toward zero.
  kFloorDiv,  ///< floor(a / b).
  kFloorMod,  ///< The remainder with the sign of b.
  kPow,       ///< An integer to a negative power gives 0.
  kMax,       ///< NaN if either is.
  kMin,       ///< NaN if either is.

  // These give bool. The last two also take bool.
  kLess,
  kLessEqual,
  kEqual,
  kNotEqual,

  // Bool.
  kNot,
  kAnd,
  kOr,

  // Floats.
  kMulAdd,    ///< a * b + c, rounded once or twice. Only the planner makes it.
  kMulNoNan,  ///< b == 0 ? 0 : a * b.
  kXdivy,     ///< a == 0 ? 0 : a / b.
  kFloor,
  kCeil,
  kRound,  ///< Ties to even.
  kSqrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kAtan2,
  kSinh,
  kCosh,
  kTanh,
  kAsinh,
  kAcosh,
  kAtanh,
  kSigmoid,
  kErf,
  kErfc,
  kLgamma,     ///< log |gamma(a)|.
  kDigamma,    ///< NaN at 0 and the negative integers.
  kPolygamma,  ///< The a-th derivative of digamma at b; NaN unless a is a whole number, 0 or more.
};

struct OpcodeInfo {
  std::string_view name;
  int arity;
};

/// In the order of Opcode.
inline constexpr auto kOpcodes = std::to_array<OpcodeInfo>({
    {"identity", 1},  {"cast", 1},       {"select", 3},  {"neg", 1},        {"abs", 1},
    {"sign", 1},      {"add", 2},        {"sub", 2},     {"mul", 2},        {"div", 2},
    {"floor_div", 2}, {"floor_mod", 2},  {"pow", 2},     {"max", 2},        {"min", 2},
    {"less", 2},      {"less_equal", 2}, {"equal", 2},   {"not_equal", 2},  {"not", 1},
    {"and", 2},       {"or", 2},         {"mul_add", 3}, {"mul_no_nan", 2}, {"xdivy", 2},
    {"floor", 1},     {"ceil", 1},       {"round", 1},   {"sqrt", 1},       {"exp", 1},
    {"expm1", 1},     {"log", 1},        {"log1p", 1},   {"sin", 1},        {"cos", 1},
    {"tan", 1},       {"asin", 1},       {"acos", 1},    {"atan", 1},       {"atan2", 2},
    {"sinh", 1},      {"cosh", 1},       {"tanh", 1},    {"asinh", 1},      {"acosh", 1},
    {"atanh", 1},     {"sigmoid", 1},    {"erf", 1},     {"erfc", 1},       {"lgamma", 1},
    {"digamma", 1},   {"polygamma", 2},
});
static_assert(kOpcodes.size() == static_cast<size_t>(Opcode::kPolygamma) + 1);

constexpr const OpcodeInfo& info(Opcode opcode) { return kOpcodes[static_cast<size_t>(opcode)]; }

constexpr bool is_comparison(Opcode opcode) {
  return opcode >= Opcode::kLess && opcode <= Opcode::kNotEqual;
}

}  // namespace ebb::ir
