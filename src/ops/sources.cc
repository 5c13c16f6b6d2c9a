// Constants and placeholders.
#include "graph/checks.h"
#include "ops/op.h"
#include "tensor/access.h"

namespace ebb {
namespace {

constexpr OpDef kConst{
    .type = "Const",
    .inputs = 0,
    .role = Role::kConstant,
    .attrs =
        [] {
          return AttrDefs{required<DType>("dtype"), required<Tensor>("value")};
        },
    .infer =
        [](const Signature& op) {
          const auto& value = op.attr<Tensor>("value");
          if (!value.has_value() || value.dtype() != op.attr<DType>("dtype")) {
            op.fail("its dtype is {}, but its value is {}.", op.attr<DType>("dtype"), value);
          }
          return type_of_constant(value);
        },
    .lower = [](Lowering& op) { return op.constant(op.attr<Tensor>("value")); },
    .gradient = no_gradient,
};

// It has no lowering: a run that needs it feeds it.
constexpr OpDef kPlaceholder{
    .type = "Placeholder",
    .inputs = 0,
    .role = Role::kPlaceholder,
    .attrs =
        [] {
          return AttrDefs{required<DType>("dtype"), {"shape", Shape::unknown()}};
        },
    .infer =
        [](const Signature& op) {
          return Type{op.attr<DType>("dtype"), op.attr<Shape>("shape")};
        },
    .gradient = no_gradient,
};

constexpr OpDef kPlaceholderWithDefault{
    .type = "PlaceholderWithDefault",
    .attrs = [] { return AttrDefs{required<Shape>("shape")}; },
    .infer =
        [](const Signature& op) {
          const auto& shape = op.attr<Shape>("shape");
          if (!shape.compatible_with(op.input(0).shape)) {
            op.fail("the default, {}, does not fit the shape {}.", op.input(0), shape);
          }
          return Type{op.input(0).dtype, shape};
        },
    .lower = [](Lowering& op) { return op.input(0); },
    .gradient = [](const Operation& /*op*/, const Output& dy) -> Gradients { return {dy}; },
};

}  // namespace

OpDefs ops::sources() { return {&kConst, &kPlaceholder, &kPlaceholderWithDefault}; }

Output constant(const Graph& graph, const Input& value) {
  const Output result = resolve(graph, kConst.type, value);
  if (result.graph() != graph) fail("Const: {} is from another graph.", result);
  return result;
}

Output placeholder(const Graph& graph, DType dtype, const Shape& shape, const std::string& name) {
  return add_op(graph, kPlaceholder, {}, {{"dtype", dtype}, {"shape", shape}}, name).output(0);
}

Output placeholder_with_default(const Output& value, const Shape& shape) {
  return emit(kPlaceholderWithDefault, {value}, {{"shape", shape}});
}

}  // namespace ebb
