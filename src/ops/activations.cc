// The activations of neural networks. Where they can, their gradients read the output, which the
// next layer keeps anyway, so that the input need not be stored.
#include <limits>

#include "ebb/ops/nn.h"
#include "ops/elementwise.h"

namespace ebb {
namespace {

using namespace ops;
using ir::Opcode;

constexpr OpDef kRelu{
    .type = "Relu",
    .infer = like_input<Allow::kNumbers>,
    .lower = [](Lowering& op) { return maximum(op.input(0), 0); },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {where(op.output(0) > 0, dy, 0)};
    },
};

constexpr OpDef kRelu6{
    .type = "Relu6",
    .infer = like_input<Allow::kNumbers>,
    .lower = [](Lowering& op) { return minimum(maximum(op.input(0), 0), 6); },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      const Output y = op.output(0);
      return {where(logical_and(y > 0, y < 6), dy, 0)};
    },
};

constexpr OpDef kLeakyRelu{
    .type = "LeakyRelu",
    .attrs =
        [] {
          return AttrDefs{{"alpha", 0.2}};
        },
    .infer = like_input<Allow::kFloats>,
    .lower =
        [](Lowering& op) {
          const Value x = op.input(0);
          return select(x > 0, x, x * op.attr<double>("alpha"));
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {where(op.input(0) > 0, dy, dy * op.attr<double>("alpha"))};
    },
};

constexpr OpDef kElu{
    .type = "Elu",
    .infer = like_input<Allow::kFloats>,
    .lower =
        [](Lowering& op) {
          const Value x = op.input(0);
          return select(x < 0, map(Opcode::kExpm1, {x}), x);
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      const Output y = op.output(0);
      return {dy * where(y < 0, y + 1, 1)};
    },
};

// These keep a mean of 0 and a variance of 1 from layer to layer (Klambauer et al., 2017).
constexpr double kSeluScale = 1.0507009873554805;
constexpr double kSeluDepth = kSeluScale * 1.6732632423543772;

constexpr OpDef kSelu{
    .type = "Selu",
    .infer = like_input<Allow::kFloats>,
    .lower =
        [](Lowering& op) {
          const Value x = op.input(0);
          return select(x < 0, kSeluDepth * map(Opcode::kExpm1, {x}), kSeluScale * x);
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      const Output y = op.output(0);
      return {dy * where(y < 0, y + kSeluDepth, kSeluScale)};
    },
};

// The exponent is never positive, so nothing overflows.
constexpr OpDef kSoftplus{
    .type = "Softplus",
    .infer = like_input<Allow::kFloats>,
    .lower =
        [](Lowering& op) {
          const Value x = op.input(0);
          return maximum(x, 0) + log1p(exp(-abs(x)));
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {chain(sigmoid(op.input(0)), dy)};
    },
};

constexpr OpDef kSoftsign{
    .type = "Softsign",
    .infer = like_input<Allow::kFloats>,
    .lower =
        [](Lowering& op) {
          const Value x = op.input(0), magnitude = abs(x);
          const Value infinite = equal(magnitude, std::numeric_limits<double>::infinity());
          return select(infinite, map(Opcode::kSign, {x}), x / (1 + magnitude));
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {xdivy(dy, square(1 + abs(op.input(0))))};
    },
};

// The slopes of Tanh and Sigmoid are polynomials in their outputs. With an op (y, dy) for each, a
// further order of derivative adds only a few products. These are plain ones: the slopes are
// bounded, so only an input that is already NaN could trouble them.

Output tanh_backward(const Output& y, const Output& dy);
Output sigmoid_backward(const Output& y, const Output& dy);

constexpr OpDef kTanh{
    .type = "Tanh",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kTanh>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {tanh_backward(op.output(0), dy)};
    },
};

constexpr OpDef kTanhGrad{
    .type = "TanhGrad",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kFloats>,
    .lower =
        [](Lowering& op) {
          const Value y = op.input(0), dy = op.input(1);
          return map(Opcode::kMulNoNan, {1 - y * y, dy});
        },
    .gradient = [](const Operation& op, const Output& dz) -> Gradients {
      const Output y = op.input(0), dy = op.input(1);
      return {-2 * y * dy * dz, tanh_backward(y, dz)};
    },
};

constexpr OpDef kSigmoid{
    .type = "Sigmoid",
    .infer = like_input<Allow::kFloats>,
    .lower = as_map<Opcode::kSigmoid>,
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {sigmoid_backward(op.output(0), dy)};
    },
};

constexpr OpDef kSigmoidGrad{
    .type = "SigmoidGrad",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kFloats>,
    .lower =
        [](Lowering& op) {
          const Value y = op.input(0), dy = op.input(1);
          return map(Opcode::kMulNoNan, {y * (1 - y), dy});
        },
    .gradient = [](const Operation& op, const Output& dz) -> Gradients {
      const Output y = op.input(0), dy = op.input(1);
      return {(1 - 2 * y) * dy * dz, sigmoid_backward(y, dz)};
    },
};

Output tanh_backward(const Output& y, const Output& dy) { return emit(kTanhGrad, {y, dy}); }
Output sigmoid_backward(const Output& y, const Output& dy) { return emit(kSigmoidGrad, {y, dy}); }

}  // namespace

OpDefs ops::activations() {
  return {&kRelu,     &kRelu6, &kLeakyRelu, &kElu,     &kSelu,       &kSoftplus,
          &kSoftsign, &kTanh,  &kTanhGrad,  &kSigmoid, &kSigmoidGrad};
}

Output relu(const Output& x) { return emit(kRelu, {x}); }
Output relu6(const Output& x) { return emit(kRelu6, {x}); }
Output selu(const Output& x) { return emit(kSelu, {x}); }
Output softplus(const Output& x) { return emit(kSoftplus, {x}); }
Output softsign(const Output& x) { return emit(kSoftsign, {x}); }
Output tanh(const Output& x) { return emit(kTanh, {x}); }
Output sigmoid(const Output& x) { return emit(kSigmoid, {x}); }

Output leaky_relu(const Output& x, double alpha) {
  return emit(kLeakyRelu, {x}, {{"alpha", alpha}});
}

Output elu(const Output& x, double alpha) {
  const Transaction transaction(x);
  const Output y = emit(kElu, {x});
  return alpha == 1 ? y : where(y < 0, alpha * y, y);
}

}  // namespace ebb
