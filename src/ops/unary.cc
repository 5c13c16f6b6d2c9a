// Algebraic functions of one operand, rounding, and tests for special values.
#include <limits>

#include "ops/elementwise.h"

namespace ebb {
namespace {

using namespace ops;
using ir::Opcode;

constexpr OpDef kNeg{
    .type = "Neg",
    .infer = like_input<Allow::kSigned>,
    .lower = as_map<Opcode::kNeg>,
    .gradient = [](const Operation& /*op*/, const Output& dy) -> Gradients { return {-dy}; },
};

constexpr OpDef kAbs{
    .type = "Abs",
    .infer = like_input<Allow::kSigned>,
    .lower = as_map<Opcode::kAbs>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {chain(sign(op.input(0)), dy)};
    },
};

// Its gradient is zero rather than absent, so that Abs has a second derivative.
constexpr OpDef kSign{
    .type = "Sign",
    .infer = like_input<Allow::kSigned>,
    .lower = as_map<Opcode::kSign>,
    .gradient = [](const Operation& /*op*/, const Output& dy) -> Gradients {
      return {zeros_like(dy)};
    },
};

constexpr OpDef kSquare{
    .type = "Square",
    .infer = like_input<Allow::kNumbers>,
    .lower = [](Lowering& op) { return op.input(0) * op.input(0); },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {chain(2 * op.input(0), dy)};
    },
};

constexpr OpDef kSqrt{
    .type = "Sqrt",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kSqrt>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {xdivy(0.5 * dy, op.output(0))};
    },
};

constexpr OpDef kRsqrt{
    .type = "Rsqrt",
    .infer = like_input<Allow::kFloats>,
    .lower = [](Lowering& op) { return 1 / sqrt(op.input(0)); },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {chain(-0.5 * op.output(0) / op.input(0), dy)};
    },
};

constexpr OpDef kReciprocal{
    .type = "Reciprocal",
    .infer = like_input<Allow::kFloats>,
    .lower = [](Lowering& op) { return 1 / op.input(0); },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {chain(-square(op.output(0)), dy)};
    },
};

constexpr OpDef kFloor{
    .type = "Floor",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kFloor>,
    .gradient = no_gradient,
};

constexpr OpDef kCeil{
    .type = "Ceil",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kCeil>,
    .gradient = no_gradient,
};

constexpr OpDef kRound{
    .type = "Round",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kRound>,
    .gradient = no_gradient,
};

Types infer_float_test(const Signature& op) {
  return Type{DType::kBool, op.input(0, Allow::kFloats).shape};
}

constexpr double kInfinite = std::numeric_limits<double>::infinity();

constexpr OpDef kIsNan{
    .type = "IsNan",
    .infer = infer_float_test,
    .lower = [](Lowering& op) { return not_equal(op.input(0), op.input(0)); },
    .gradient = no_gradient,
};

constexpr OpDef kIsInf{
    .type = "IsInf",
    .infer = infer_float_test,
    .lower = [](Lowering& op) { return equal(abs(op.input(0)), kInfinite); },
    .gradient = no_gradient,
};

constexpr OpDef kIsFinite{
    .type = "IsFinite",
    .infer = infer_float_test,
    .lower = [](Lowering& op) { return abs(op.input(0)) < kInfinite; },
    .gradient = no_gradient,
};

}  // namespace

OpDefs ops::unary() {
  return {&kNeg,   &kAbs,  &kSign,  &kSquare, &kSqrt,  &kRsqrt,   &kReciprocal,
          &kFloor, &kCeil, &kRound, &kIsNan,  &kIsInf, &kIsFinite};
}

Output operator-(const Output& x) { return emit(kNeg, {x}); }
Output abs(const Output& x) { return emit(kAbs, {x}); }
Output sign(const Output& x) { return emit(kSign, {x}); }
Output square(const Output& x) { return emit(kSquare, {x}); }
Output sqrt(const Output& x) { return emit(kSqrt, {x}); }
Output rsqrt(const Output& x) { return emit(kRsqrt, {x}); }
Output reciprocal(const Output& x) { return emit(kReciprocal, {x}); }
Output floor(const Output& x) { return emit(kFloor, {x}); }
Output ceil(const Output& x) { return emit(kCeil, {x}); }
Output round(const Output& x) { return emit(kRound, {x}); }
Output is_nan(const Output& x) { return emit(kIsNan, {x}); }
Output is_inf(const Output& x) { return emit(kIsInf, {x}); }
Output is_finite(const Output& x) { return emit(kIsFinite, {x}); }

}  // namespace ebb
