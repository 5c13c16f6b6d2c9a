// Comparisons, logic, and the ops that choose among their operands.
#include "ops/elementwise.h"

namespace ebb {
namespace {

using namespace ops;
using ir::Opcode;

Types infer_order(const Signature& op) {
  return Type{DType::kBool, like_both_inputs<Allow::kNumbers>(op)[0].shape};
}

// Without the error, tensors that do not broadcast are unequal as a whole: the result is a scalar.
AttrDefs equality_attrs() { return {{"incompatible_shape_error", true}}; }

Types infer_equality(const Signature& op) {
  op.expect_same_dtype(0, 1);
  const InputType &x = op.input(0), &y = op.input(1);
  if (x.dtype == DType::kFloat16 || x.dtype == DType::kBFloat16) {
    op.fail("{} is for storage only. Convert it with cast().", x.dtype);
  }
  if (op.attr<bool>("incompatible_shape_error")) return Type{DType::kBool, broadcast_inputs(op)};
  if (!x.shape.is_known() || !y.shape.is_known()) return Type{DType::kBool, Shape::unknown()};
  return Type{DType::kBool, broadcast_shapes(x.shape, y.shape).value_or(Shape())};
}

template <Opcode kOpcode>
Values as_equality(Lowering& op) {
  if (broadcast_shapes(op.input(0).dims(), op.input(1).dims())) return as_map<kOpcode>(op);
  return op.constant(kOpcode == Opcode::kNotEqual);
}

constexpr OpDef kLess{
    .type = "Less",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = infer_order,
    .lower = as_map<Opcode::kLess>,
    .gradient = no_gradient,
};

constexpr OpDef kLessEqual{
    .type = "LessEqual",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = infer_order,
    .lower = as_map<Opcode::kLessEqual>,
    .gradient = no_gradient,
};

constexpr OpDef kGreater{
    .type = "Greater",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = infer_order,
    .lower = [](Lowering& op) { return op.input(0) > op.input(1); },
    .gradient = no_gradient,
};

constexpr OpDef kGreaterEqual{
    .type = "GreaterEqual",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = infer_order,
    .lower = [](Lowering& op) { return op.input(0) >= op.input(1); },
    .gradient = no_gradient,
};

constexpr OpDef kEqual{
    .type = "Equal",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .attrs = equality_attrs,
    .infer = infer_equality,
    .lower = as_equality<Opcode::kEqual>,
    .gradient = no_gradient,
};

constexpr OpDef kNotEqual{
    .type = "NotEqual",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .attrs = equality_attrs,
    .infer = infer_equality,
    .lower = as_equality<Opcode::kNotEqual>,
    .gradient = no_gradient,
};

constexpr OpDef kLogicalAnd{
    .type = "LogicalAnd",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kBool>,
    .lower = as_map<Opcode::kAnd>,
    .gradient = no_gradient,
};

constexpr OpDef kLogicalOr{
    .type = "LogicalOr",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kBool>,
    .lower = as_map<Opcode::kOr>,
    .gradient = no_gradient,
};

constexpr OpDef kLogicalNot{
    .type = "LogicalNot",
    .infer = like_input<Allow::kBool>,
    .lower = as_map<Opcode::kNot>,
    .gradient = no_gradient,
};

// `dz` goes to the first operand where it was chosen, and to the second elsewhere.
Gradients to_chosen(const Output& first_chosen, const Output& dz) {
  return {where(first_chosen, dz, 0), where(first_chosen, 0, dz)};
}

constexpr OpDef kSelectV2{
    .type = "SelectV2",
    .inputs = 3,
    .role = Role::kBroadcasting,
    .infer =
        [](const Signature& op) {
          op.input(0, Allow::kBool);
          op.expect_same_dtype(1, 2);
          return Type{op.input(1).dtype, broadcast_inputs(op)};
        },
    .lower = as_map<Opcode::kSelect>,
    .gradient = [](const Operation& op, const Output& dz) -> Gradients {
      const Gradients branches = to_chosen(op.input(0), dz);
      return {std::nullopt, branches[0], branches[1]};
    },
};

constexpr OpDef kMaximum{
    .type = "Maximum",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kNumbers>,
    .lower = as_map<Opcode::kMax>,
    .gradient = [](const Operation& op, const Output& dz) -> Gradients {
      return to_chosen(op.input(0) >= op.input(1), dz);
    },
};

constexpr OpDef kMinimum{
    .type = "Minimum",
    .inputs = 2,
    .role = Role::kBroadcasting,
    .infer = like_both_inputs<Allow::kNumbers>,
    .lower = as_map<Opcode::kMin>,
    .gradient = [](const Operation& op, const Output& dz) -> Gradients {
      return to_chosen(op.input(0) <= op.input(1), dz);
    },
};

Types infer_clip(const Signature& op) {
  Type clipped = op.input(0, Allow::kNumbers);
  for (const int i : {1, 2}) {
    op.expect_same_dtype(0, i);
    const InputType& bound = op.input(i);
    if (bound.shape.compatible_with(Shape())) continue;
    const std::optional<Shape> shape = merge_shapes(clipped.shape, bound.shape);
    if (!shape)
      op.fail("the bound {} must be a scalar or have the shape of {}.", bound, op.input(0));
    clipped.shape = *shape;
  }
  return clipped;
}

// If the bounds cross, the lower one wins.
constexpr OpDef kClipByValue{
    .type = "ClipByValue",
    .inputs = 3,
    .role = Role::kBroadcasting,
    .infer = infer_clip,
    .lower = [](Lowering& op) { return maximum(minimum(op.input(0), op.input(2)), op.input(1)); },
    .gradient = [](const Operation& op, const Output& dz) -> Gradients {
      const Output x = op.input(0), low = op.input(1), high = op.input(2);
      const Gradients low_or_rest = to_chosen(minimum(x, high) < low, dz);
      const Gradients high_or_x = to_chosen(x > high, *low_or_rest[1]);
      return {high_or_x[1], low_or_rest[0], high_or_x[0]};
    },
};

}  // namespace

OpDefs ops::logic() {
  return {&kLess,     &kLessEqual,  &kGreater,    &kGreaterEqual, &kEqual,
          &kNotEqual, &kLogicalAnd, &kLogicalOr,  &kLogicalNot,   &kSelectV2,
          &kMaximum,  &kMinimum,    &kClipByValue};
}

Output operator<(const Output& a, const Output& b) { return emit(kLess, {a, b}); }
Output operator<(const Output& a, const Input& b) { return emit(kLess, {a, b}); }
Output operator<(const Input& a, const Output& b) { return emit(kLess, {a, b}); }
Output operator<=(const Output& a, const Output& b) { return emit(kLessEqual, {a, b}); }
Output operator<=(const Output& a, const Input& b) { return emit(kLessEqual, {a, b}); }
Output operator<=(const Input& a, const Output& b) { return emit(kLessEqual, {a, b}); }
Output operator>(const Output& a, const Output& b) { return emit(kGreater, {a, b}); }
Output operator>(const Output& a, const Input& b) { return emit(kGreater, {a, b}); }
Output operator>(const Input& a, const Output& b) { return emit(kGreater, {a, b}); }
Output operator>=(const Output& a, const Output& b) { return emit(kGreaterEqual, {a, b}); }
Output operator>=(const Output& a, const Input& b) { return emit(kGreaterEqual, {a, b}); }
Output operator>=(const Input& a, const Output& b) { return emit(kGreaterEqual, {a, b}); }

Output equal(const Input& a, const Input& b) { return emit(kEqual, {a, b}); }
Output not_equal(const Input& a, const Input& b) { return emit(kNotEqual, {a, b}); }
Output logical_and(const Input& a, const Input& b) { return emit(kLogicalAnd, {a, b}); }
Output logical_or(const Input& a, const Input& b) { return emit(kLogicalOr, {a, b}); }
Output logical_not(const Output& x) { return emit(kLogicalNot, {x}); }
Output maximum(const Input& a, const Input& b) { return emit(kMaximum, {a, b}); }
Output minimum(const Input& a, const Input& b) { return emit(kMinimum, {a, b}); }

Output where(const Output& condition, const Input& if_true, const Input& if_false) {
  return emit(kSelectV2, {as_own(condition), if_true, if_false});
}

Output clip(const Output& x, const Input& low, const Input& high) {
  return emit(kClipByValue, {x, low, high});
}

}  // namespace ebb
