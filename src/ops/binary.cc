// Sums, products and powers, and the angle of a point.
#include <span>

#include "ops/elementwise.h"

namespace ebb {
namespace {

using namespace ops;
using ir::Opcode;

constexpr OpDef kAddV2{
    .type = "AddV2",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kNumbers>,
    .lower = as_map<Opcode::kAdd>,
    .gradient = [](const Operation& /*op*/, const Output& dz) -> Gradients {
      return {dz, dz};
    },
};

constexpr OpDef kSub{
    .type = "Sub",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kNumbers>,
    .lower = as_map<Opcode::kSub>,
    .gradient = [](const Operation& /*op*/, const Output& dz) -> Gradients {
      return {dz, -dz};
    },
};

constexpr OpDef kMul{
    .type = "Mul",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kNumbers>,
    .lower = as_map<Opcode::kMul>,
    .gradient = [](const Operation& op, const Output& dz) -> Gradients {
      const Output x = op.input(0), y = op.input(1);
      if (x.op() == y.op() && x.index() == y.index())
        return {(dz + dz) * x, std::nullopt};  // One term to add.
      return {dz * y, dz * x};
    },
};

constexpr OpDef kSquaredDifference{
    .type = "SquaredDifference",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kNumbers>,
    .lower =
        [](Lowering& op) {
          const Value difference = op.input(0) - op.input(1);
          return difference * difference;
        },
    .gradient = [](const Operation& op, const Output& dz) -> Gradients {
      const Output dx = chain(2 * (op.input(0) - op.input(1)), dz);
      return {dx, -dx};
    },
};

// A long list is halved, as a running total would lose accuracy.
Value sum_of_terms(std::span<const Value> terms) {
  constexpr size_t kLongestRun = 128;
  if (terms.size() > kLongestRun) {
    const size_t half = terms.size() / 2;
    const Value first = sum_of_terms(terms.first(half));
    return first + sum_of_terms(terms.subspan(half));
  }
  Value total = terms[0];
  for (const Value term : terms.subspan(1)) total = total + term;
  return total;
}

constexpr OpDef kAddN{
    .type = "AddN",
    .inputs = at_least(1),
    .infer =
        [](const Signature& op) {
          Type sum = op.input(0, Allow::kNumbers);
          for (int i = 1; i < op.input_count(); ++i) {
            op.expect_same_dtype(0, i);
            const std::optional<Shape> shape = merge_shapes(sum.shape, op.input(i).shape);
            if (!shape) {
              op.fail("{} must have the shape of the terms before it, {}.", op.input(i), sum.shape);
            }
            sum.shape = *shape;
          }
          return sum;
        },
    .lower = [](Lowering& op) { return sum_of_terms(op.inputs()); },
    .gradient = [](const Operation& op,
                   const Output& dy) { return Gradients(op.inputs().size(), dy); },
};

constexpr OpDef kPow{
    .type = "Pow",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kNumbers>,
    .lower =
        [](Lowering& op) {
          const Value x = op.input(0), y = op.input(1);
          if (is_integer(y.dtype())) {
            check(
                y >= 0, y,
                "an integer cannot be raised to the negative power {value}. cast() it to a float.");
          }
          return map(Opcode::kPow, {x, y});
        },
    .gradient = [](const Operation& op, const Output& dz) -> Gradients {
      const Output x = op.input(0), y = op.input(1);
      if (!is_floating(x.dtype())) return {};
      // x^0 is constant in x, even at 0. By y there is a derivative only for a positive x.
      const Output by_x = mul_no_nan(pow(x, y - 1), y);
      const Output by_y = mul_no_nan(op.output(0), log(where(x <= 0, 1, x)));
      return {chain(by_x, dz), chain(by_y, dz)};
    },
};

constexpr OpDef kAtan2{
    .type = "Atan2",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kFloats>,
    .lower = as_map<Opcode::kAtan2>,
    .gradient = [](const Operation& op, const Output& dz) -> Gradients {
      // The slopes are x and -y over x^2 + y^2, scaled here so that no square overflows.
      const Output larger = maximum(abs(op.input(0)), abs(op.input(1)));
      const Output scale = stop_gradient(where(is_inf(larger), 1, larger));
      const Output y = op.input(0) / scale, x = op.input(1) / scale;
      const Output share = xdivy(xdivy(dz, square(x) + square(y)), scale);
      return {chain(x, share), chain(-y, share)};
    },
};

}  // namespace

OpDefs ops::binary() {
  return {&kAddV2, &kSub, &kMul, &kSquaredDifference, &kAddN, &kPow, &kAtan2};
}

Output operator+(const Output& a, const Output& b) { return emit(kAddV2, {a, b}); }
Output operator+(const Output& a, const Input& b) { return emit(kAddV2, {a, b}); }
Output operator+(const Input& a, const Output& b) { return emit(kAddV2, {a, b}); }
Output operator-(const Output& a, const Output& b) { return emit(kSub, {a, b}); }
Output operator-(const Output& a, const Input& b) { return emit(kSub, {a, b}); }
Output operator-(const Input& a, const Output& b) { return emit(kSub, {a, b}); }
Output operator*(const Output& a, const Output& b) { return emit(kMul, {a, b}); }
Output operator*(const Output& a, const Input& b) { return emit(kMul, {a, b}); }
Output operator*(const Input& a, const Output& b) { return emit(kMul, {a, b}); }

Output squared_difference(const Input& a, const Input& b) {
  return emit(kSquaredDifference, {a, b});
}
Output pow(const Input& base, const Input& exponent) { return emit(kPow, {base, exponent}); }
Output atan2(const Input& y, const Input& x) { return emit(kAtan2, {y, x}); }

Output add_n(const Outputs& terms) {
  return add_op(graph_of(kAddN.type, terms), kAddN, terms).output(0);
}

}  // namespace ebb
