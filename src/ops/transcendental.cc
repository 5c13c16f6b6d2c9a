// Exponentials, logarithms, circular and hyperbolic functions, and the special functions.
#include <numbers>

#include "ops/elementwise.h"

namespace ebb {
namespace {

using namespace ops;
using ir::Opcode;

// 1 - x^2, without cancellation near 1 and -1.
Output one_minus_square(const Output& x) { return mul_no_nan(1 - x, 1 + x); }

Output erf_slope(const Output& x) { return 2 * std::numbers::inv_sqrtpi * exp(-square(x)); }

constexpr OpDef kExp{
    .type = "Exp",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kExp>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {chain(op.output(0), dy)};
    },
};

constexpr OpDef kExpm1{
    .type = "Expm1",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kExpm1>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {chain(exp(op.input(0)), dy)};
    },
};

constexpr OpDef kLog{
    .type = "Log",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kLog>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {xdivy(dy, op.input(0))};
    },
};

constexpr OpDef kLog1p{
    .type = "Log1p",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kLog1p>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {xdivy(dy, 1 + op.input(0))};
    },
};

constexpr OpDef kSin{
    .type = "Sin",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kSin>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {chain(cos(op.input(0)), dy)};
    },
};

constexpr OpDef kCos{
    .type = "Cos",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kCos>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {-chain(sin(op.input(0)), dy)};
    },
};

constexpr OpDef kTan{
    .type = "Tan",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kTan>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {chain(1 + square(op.output(0)), dy)};
    },
};

constexpr OpDef kAsin{
    .type = "Asin",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kAsin>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {xdivy(dy, sqrt(one_minus_square(op.input(0))))};
    },
};

constexpr OpDef kAcos{
    .type = "Acos",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kAcos>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {xdivy(-dy, sqrt(one_minus_square(op.input(0))))};
    },
};

constexpr OpDef kAtan{
    .type = "Atan",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kAtan>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {xdivy(dy, 1 + square(op.input(0)))};
    },
};

constexpr OpDef kSinh{
    .type = "Sinh",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kSinh>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {chain(cosh(op.input(0)), dy)};
    },
};

constexpr OpDef kCosh{
    .type = "Cosh",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kCosh>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {chain(sinh(op.input(0)), dy)};
    },
};

constexpr OpDef kAsinh{
    .type = "Asinh",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kAsinh>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {xdivy(dy, cosh(op.output(0)))};
    },
};

constexpr OpDef kAcosh{
    .type = "Acosh",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kAcosh>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {xdivy(dy, sinh(op.output(0)))};
    },
};

constexpr OpDef kAtanh{
    .type = "Atanh",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kAtanh>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {xdivy(dy, one_minus_square(op.input(0)))};
    },
};

constexpr OpDef kErf{
    .type = "Erf",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kErf>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {chain(erf_slope(op.input(0)), dy)};
    },
};

constexpr OpDef kErfc{
    .type = "Erfc",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kErfc>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {chain(-erf_slope(op.input(0)), dy)};
    },
};

constexpr OpDef kLgamma{
    .type = "Lgamma",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kLgamma>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {chain(digamma(op.input(0)), dy)};
    },
};

constexpr OpDef kDigamma{
    .type = "Digamma",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kDigamma>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {chain(polygamma(1, op.input(0)), dy)};
    },
};

constexpr OpDef kPolygamma{
    .type = "Polygamma",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kFloats>,
    .lower = as_map<Opcode::kPolygamma>,
    .gradient = [](const Operation& op, const Output& dz) -> Gradients {
      return {std::nullopt, chain(polygamma(op.input(0) + 1, op.input(1)), dz)};
    },
};

Output power_of(int base, const Output& x) {
  expect_floats(fmt::format("exp{}", base), x);
  return pow(base, x);
}

// In float32 the roundings would add up, and log2(8) would not be 3.
Output log_to_base(const Output& x, double log_of_base) {
  const Transaction transaction(x);
  if (x.dtype() != DType::kFloat32) return log(x) / log_of_base;
  return cast(log(cast(x, DType::kFloat64)) / log_of_base, DType::kFloat32);
}

}  // namespace

OpDefs ops::transcendental() {
  return {&kExp,   &kExpm1, &kLog,  &kLog1p,  &kSin,     &kCos,      &kTan,
          &kAsin,  &kAcos,  &kAtan, &kSinh,   &kCosh,    &kAsinh,    &kAcosh,
          &kAtanh, &kErf,   &kErfc, &kLgamma, &kDigamma, &kPolygamma};
}

Output exp(const Output& x) { return emit(kExp, {x}); }
Output expm1(const Output& x) { return emit(kExpm1, {x}); }
Output log(const Output& x) { return emit(kLog, {x}); }
Output log1p(const Output& x) { return emit(kLog1p, {x}); }
Output sin(const Output& x) { return emit(kSin, {x}); }
Output cos(const Output& x) { return emit(kCos, {x}); }
Output tan(const Output& x) { return emit(kTan, {x}); }
Output asin(const Output& x) { return emit(kAsin, {x}); }
Output acos(const Output& x) { return emit(kAcos, {x}); }
Output atan(const Output& x) { return emit(kAtan, {x}); }
Output sinh(const Output& x) { return emit(kSinh, {x}); }
Output cosh(const Output& x) { return emit(kCosh, {x}); }
Output asinh(const Output& x) { return emit(kAsinh, {x}); }
Output acosh(const Output& x) { return emit(kAcosh, {x}); }
Output atanh(const Output& x) { return emit(kAtanh, {x}); }
Output erf(const Output& x) { return emit(kErf, {x}); }
Output erfc(const Output& x) { return emit(kErfc, {x}); }
Output lgamma(const Output& x) { return emit(kLgamma, {x}); }
Output digamma(const Output& x) { return emit(kDigamma, {x}); }
Output polygamma(const Input& order, const Input& x) { return emit(kPolygamma, {order, x}); }

Output exp2(const Output& x) { return power_of(2, x); }
Output exp10(const Output& x) { return power_of(10, x); }
Output log2(const Output& x) { return log_to_base(x, std::numbers::ln2); }
Output log10(const Output& x) { return log_to_base(x, std::numbers::ln10); }

}  // namespace ebb
