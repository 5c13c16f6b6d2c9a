// Random tensors, initial weights and dropout.
#include "ebb/ops/random.h"

#include <cmath>
#include <numbers>

#include "ebb/ops/nn.h"
#include "ops/elementwise.h"
#include "ops/sizes.h"

namespace ebb {
namespace {

using namespace ops;

AttrDefs random_attrs() {
  return {required<DType>("dtype"), {"seed", int64_t{0}}, {"seed2", int64_t{0}}};
}

Types infer_random(const Signature& op) {
  const auto dtype = op.attr<DType>("dtype");
  if (!is_floating(dtype)) op.fail("its dtype must be float32 or float64, not {}.", dtype);
  if (op.attr<int64_t>("seed") != 0 || op.attr<int64_t>("seed2") != 0) {
    op.fail("an op has no seed of its own. Set SessionOptions::seed instead.");
  }
  return Type{dtype, shape_from_input(op, 0)};
}

Value next_uniform(Lowering& op) { return op.uniform(op.dtype(), op.dims()); }

constexpr OpDef kRandomUniform{
    .type = "RandomUniform",
    .role = Role::kRandom,
    .attrs = random_attrs,
    .infer = infer_random,
    .lower = [](Lowering& op) { return next_uniform(op); },
    .gradient = no_gradient,
};

// The Box-Muller transform. 1 - u is never 0, so the radius is finite.
constexpr OpDef kRandomStandardNormal{
    .type = "RandomStandardNormal",
    .role = Role::kRandom,
    .attrs = random_attrs,
    .infer = infer_random,
    .lower =
        [](Lowering& op) {
          const Value radius = sqrt(-2 * log(1 - next_uniform(op)));
          return radius * map(ir::Opcode::kCos, {2 * std::numbers::pi * next_uniform(op)});
        },
    .gradient = no_gradient,
};

// The t with erf(t) = p, for |t| up to sqrt(2). Polya's erf(t)^2 ~ 1 - exp(-4 t^2 / pi) is within
// 0.04 there, and each of Newton's steps about squares the error.
Value inverse_erf(Value p) {
  Value t = map(ir::Opcode::kSign, {p}) * sqrt(-std::numbers::pi / 4 * log1p(-(p * p)));
  const int steps = p.dtype() == DType::kFloat32 ? 3 : 4;
  for (int step = 0; step < steps; ++step) {
    const Value excess = map(ir::Opcode::kErf, {t}) - p;
    t = t - excess * exp(t * t) * (0.5 / std::numbers::inv_sqrtpi);
  }
  return t;
}

// It inverts the distribution function: rejecting draws would need a loop.
constexpr OpDef kTruncatedNormal{
    .type = "TruncatedNormal",
    .role = Role::kRandom,
    .attrs = random_attrs,
    .infer = infer_random,
    .lower =
        [](Lowering& op) {
          const Value p = (2 * next_uniform(op) - 1) * std::erf(std::numbers::sqrt2);
          return minimum(maximum(std::numbers::sqrt2 * inverse_erf(p), -2), 2);
        },
    .gradient = no_gradient,
};

// Fails a run in which input 0 is false. In the message, "{value}" stands for input 1.
constexpr OpDef kAssert{
    .type = "Assert",
    .inputs = 2,
    .attrs =
        [] {
          return AttrDefs{{"_message", std::string("it failed, at {value}.")}};
        },
    .infer =
        [](const Signature& op) {
          op.input(0, Allow::kBool, 0, 0);
          op.input(1, Allow::kNumbers, 0, 0);
          return Types();
        },
    .lower =
        [](Lowering& op) {
          check(op.input(0), op.input(1), op.attr<std::string>("_message"));
          return Values();
        },
    .gradient = no_gradient,
};

Output draw(const OpDef& def, const Graph& graph, const Input& shape, DType dtype) {
  return add_op(graph, def, {as_indices(shape)}, {{"dtype", dtype}}).output(0);
}

struct Fans {
  double in, out;
};

// A vector's length is both its fans. Neither is below 1, even for empty weights.
Fans fans_of(std::string_view function, const Shape& shape) {
  if (!shape.is_known()) fail("{}: the shape {} must be fully known.", function, shape);
  const auto sizes = shape.dims();
  if (sizes.empty()) return {1, 1};
  const auto all = static_cast<double>(shape.elements());
  if (all == 0) return {1, 1};
  if (sizes.size() == 1) return {all, all};
  return {all / static_cast<double>(shape[-1]), all / static_cast<double>(shape[-2])};
}

// A constant rate is checked at once, and any other by each run.
Output checked_rate(const Output& rate) {
  if (!rate.shape().compatible_with({})) fail("dropout: the rate {} must be a scalar.", rate);
  if (rate.op().type() == "Const") {
    const auto value = rate.op().attr<Tensor>("value").cast(DType::kFloat64).item<double>();
    if (!(value >= 0 && value < 1)) fail("dropout: the rate must be in [0, 1), not {:g}.", value);
    return rate;
  }
  const Attrs message{{"_message", std::string("dropout's rate must be in [0, 1), not {value}.")}};
  const Operation check =
      add_op(rate.graph(), kAssert, {logical_and(rate >= 0, rate < 1), rate}, message);
  const Scope after = rate.graph().control_dependencies({check});
  return reshape(rate, Shape());
}

}  // namespace

OpDefs ops::random() {
  return {&kRandomUniform, &kRandomStandardNormal, &kTruncatedNormal, &kAssert};
}

Output random_uniform(const Graph& graph, const Input& shape, DType dtype) {
  return draw(kRandomUniform, graph, shape, dtype);
}

Output random_normal(const Graph& graph, const Input& shape, DType dtype) {
  return draw(kRandomStandardNormal, graph, shape, dtype);
}

Output truncated_normal(const Graph& graph, const Input& shape, DType dtype) {
  return draw(kTruncatedNormal, graph, shape, dtype);
}

Output glorot_uniform(const Graph& graph, const Shape& shape, DType dtype) {
  const Transaction transaction(graph);
  const Fans fans = fans_of("glorot_uniform", shape);
  const double limit = std::sqrt(6 / (fans.in + fans.out));
  return random_uniform(graph, shape, dtype) * (2 * limit) - limit;
}

Output he_normal(const Graph& graph, const Shape& shape, DType dtype) {
  constexpr double kTruncatedVariance = 0.7737413035499232;  // Of a standard normal cut off at 2.
  const Transaction transaction(graph);
  const double variance = 2 / fans_of("he_normal", shape).in;
  return truncated_normal(graph, shape, dtype) * std::sqrt(variance / kTruncatedVariance);
}

Output dropout(const Output& x, const Input& rate) {
  const Transaction transaction(x);
  expect_floats("dropout", x);
  const Output given = resolve(x.graph(), "dropout", {x, rate})[1];
  expect_floats("dropout", given);
  const Output chance = checked_rate(cast_if_needed(given, x.dtype()));
  const Output kept = random_uniform(x.graph(), sizes_of(x), x.dtype()) >= chance;
  return where(kept, x * (1 / (1 - chance)), 0);
}

}  // namespace ebb
