// Activations of the form z * gate(z). Each gradient is dy times one slope, which the forward pass
// can keep in place of z and the gate.
#include <numbers>

#include "ebb/ops/nn.h"
#include "ops/elementwise.h"
#include "ops/shortcuts.h"

namespace ebb {
namespace {

using namespace ops;
using std::numbers::inv_sqrtpi, std::numbers::sqrt2;

// (1 + tanh(u)) / 2 = sigmoid(2 u), where u = sqrt(2 / pi) (z + 0.044715 z^3).
constexpr double kGeluLinear = 2 * sqrt2 * inv_sqrtpi, kGeluCubic = kGeluLinear * 0.044715;

// The gates are exactly 0 long before this, but 0 times -infinity would be NaN.
Output bounded_below(const Output& x) { return maximum(x, -1000); }

Output gated(const Shortcut& shortcut, const Output& x, Output (*gate_of)(const Output& z)) {
  const Output z = bounded_below(x), gate = gate_of(z);
  return with_shortcut(shortcut, {.y = z * gate, .x = x, .inner = gate});
}

Output silu_gradient(const Evaluation& f, const Output& dy) {
  return chain(f.inner + mul_no_nan(f.y, 1 - f.inner), dy);
}

// erfc and sigmoid keep the left tail, which 1 + erf and 1 + tanh would cancel away.
Output gelu_gate(const Output& z) { return 0.5 * erfc(z * (-sqrt2 / 2)); }

Output gelu_gradient(const Evaluation& f, const Output& dy) {
  const Output z = bounded_below(f.x);
  return chain(f.inner + mul_no_nan(z * (inv_sqrtpi / sqrt2), exp(-0.5 * square(z))), dy);
}

Output approximate_gelu_gate(const Output& z) {
  return sigmoid(z * (kGeluLinear + kGeluCubic * square(z)));
}

Output approximate_gelu_gradient(const Evaluation& f, const Output& dy) {
  const Output z = bounded_below(f.x), rest = 1 - f.inner;
  return chain(f.inner + mul_no_nan(f.y * (kGeluLinear + 3 * kGeluCubic * square(z)), rest), dy);
}

}  // namespace

const Shortcut ops::kSiluShortcut{"silu", silu_gradient};
const Shortcut ops::kGeluShortcut{"gelu", gelu_gradient};
const Shortcut ops::kApproximateGeluShortcut{"approximate_gelu", approximate_gelu_gradient};

Output silu(const Output& x) {
  const Transaction transaction(x);
  expect_floats("silu", x);
  return gated(kSiluShortcut, x, sigmoid);
}

Output gelu(const Output& x, GeluOptions options) {
  const Transaction transaction(x);
  expect_floats("gelu", x);
  return options.approximate ? gated(kApproximateGeluShortcut, x, approximate_gelu_gate)
                             : gated(kGeluShortcut, x, gelu_gate);
}

}  // namespace ebb
