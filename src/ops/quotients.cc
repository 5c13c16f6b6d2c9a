// Division and remainders, and the products and quotients in which a zero overrules NaN.
#include "ops/elementwise.h"

namespace ebb {
namespace {

using namespace ops;
using ir::Opcode;

template <Opcode kOpcode>
Values as_division(Lowering& op) {
  const Value y = op.input(1);
  if (is_integer(y.dtype()) && op.output(0).shape.elements() > 0) {
    check(not_equal(y, 0), y,
          y.rank() == 0 ? "integer division by zero: the divisor is {value}."
                        : "integer division by zero: the divisor at {index} is {value}.");
  }
  return as_map<kOpcode>(op);
}

// a * b, but 0 where either is 0. Gradients are built from the ops below, so the zero that guards
// one order of derivative must also hold against a NaN that comes back from the next.
Output product_or_zero(const Output& a, const Output& b) {
  return mul_no_nan(a, where(logical_or(not_equal(a, 0), is_finite(b)), b, 0));
}

// Reusing z avoids y * y, which can overflow.
constexpr OpDef kRealDiv{
    .type = "RealDiv",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kFloats>,
    .lower = as_map<Opcode::kDiv>,
    .gradient = [](const Operation& op, const Output& dz) -> Gradients {
      const Output y = op.input(1), z = op.output(0);
      return {xdivy(dz, y), -chain(z / y, dz)};
    },
};

constexpr OpDef kTruncateDiv{
    .type = "TruncateDiv",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer =
        [](const Signature& op) {
          const InputType& x = op.input(0);
          if (!is_integer(x.dtype)) op.fail("{} must be of an integer dtype.", x);
          return like_both_inputs<Allow::kNumbers>(op);
        },
    .lower = as_division<Opcode::kDiv>,
    .gradient = no_gradient,
};

constexpr OpDef kFloorDiv{
    .type = "FloorDiv",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kNumbers>,
    .lower = as_division<Opcode::kFloorDiv>,
    .gradient = no_gradient,
};

constexpr OpDef kFloorMod{
    .type = "FloorMod",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kNumbers>,
    .lower = as_division<Opcode::kFloorMod>,
    .gradient = [](const Operation& op, const Output& dz) -> Gradients {
      return {dz, -chain(floor_div(op.input(0), op.input(1)), dz)};
    },
};

constexpr OpDef kDivNoNan{
    .type = "DivNoNan",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kFloats>,
    .lower =
        [](Lowering& op) {
          const Value x = op.input(0), y = op.input(1);
          return select(equal(y, 0), 0, x / y);
        },
    .gradient = [](const Operation& op, const Output& dz) -> Gradients {
      const Output y = op.input(1), z = op.output(0);
      return {div_no_nan(dz, y), -product_or_zero(div_no_nan(z, y), dz)};
    },
};

constexpr OpDef kMulNoNan{
    .type = "MulNoNan",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kFloats>,
    .lower = as_map<Opcode::kMulNoNan>,
    .gradient = [](const Operation& op, const Output& dz) -> Gradients {
      return {product_or_zero(op.input(1), dz), product_or_zero(op.input(0), dz)};
    },
};

// Xdivy and Xlogy are linear in x, so their slope by it is the same at 0 as elsewhere.
constexpr OpDef kXdivy{
    .type = "Xdivy",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kFloats>,
    .lower = as_map<Opcode::kXdivy>,
    .gradient = [](const Operation& op, const Output& dz) -> Gradients {
      const Output y = op.input(1), z = op.output(0);
      return {xdivy(dz, y), -product_or_zero(xdivy(z, y), dz)};
    },
};

constexpr OpDef kXlogy{
    .type = "Xlogy",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kFloats>,
    .lower =
        [](Lowering& op) {
          return map(Opcode::kMulNoNan, {log(op.input(1)), op.input(0)});
        },
    .gradient = [](const Operation& op, const Output& dz) -> Gradients {
      const Output x = op.input(0), y = op.input(1);
      return {chain(log(y), dz), product_or_zero(xdivy(x, y), dz)};
    },
};

// `known` is whichever of the two is an Output.
Output quotient(const Input& a, const Input& b, const Output& known) {
  return emit(is_integer(known.dtype()) ? kTruncateDiv : kRealDiv, {a, b});
}

}  // namespace

OpDefs ops::quotients() {
  return {&kRealDiv,  &kTruncateDiv, &kFloorDiv, &kFloorMod,
          &kDivNoNan, &kMulNoNan,    &kXdivy,    &kXlogy};
}

Output operator/(const Output& a, const Output& b) { return quotient(a, b, a); }
Output operator/(const Output& a, const Input& b) { return quotient(a, b, a); }
Output operator/(const Input& a, const Output& b) { return quotient(a, b, b); }

Output floor_div(const Input& a, const Input& b) { return emit(kFloorDiv, {a, b}); }
Output floor_mod(const Input& a, const Input& b) { return emit(kFloorMod, {a, b}); }
Output div_no_nan(const Input& a, const Input& b) { return emit(kDivNoNan, {a, b}); }
Output mul_no_nan(const Input& a, const Input& b) { return emit(kMulNoNan, {a, b}); }
Output xdivy(const Input& x, const Input& y) { return emit(kXdivy, {x, y}); }
Output xlogy(const Input& x, const Input& y) { return emit(kXlogy, {x, y}); }

}  // namespace ebb
