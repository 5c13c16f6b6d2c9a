// While, For, If and Call. The Session runs them, in session/staged/control_tasks.cc.
#include <array>

#include "control/gradients.h"
#include "control/layout.h"
#include "ops/families.h"

namespace ebb::control {
namespace {

bool same_kind(const Type& a, const Type& b) {
  return a.dtype == b.dtype && a.list == b.list && a.shape.compatible_with(b.shape);
}

// What is known of a value that has one shape or the other. They are compatible.
Shape either_shape(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape::unknown();
  Dims dims = a.to_vector();
  for (int axis = 0; axis < a.rank(); ++axis) dims[axis] = std::min(a[axis], b[axis]);
  return dims;
}

Layout checked_layout(const Signature& op, Construct construct) {
  std::vector<const FunctionState*> functions;
  for (const std::string& name : function_attrs(construct)) {
    const FunctionState* function = Access::state(op.attr<Function>(name));
    if (function == nullptr || function->graph.lock().get() != op.graph()) {
      op.fail("the attribute \"{}\" is not a function of this graph.", name);
    }
    functions.push_back(function);
  }
  Layout layout(construct, functions);
  if (op.input_count() != layout.inputs) {
    op.fail("its functions call for {} inputs, not {}.", layout.inputs, op.input_count());
  }
  return layout;
}

void expect_argument(const Signature& op, int input, const Type& wanted) {
  if (same_kind(op.input(input), wanted)) return;
  op.fail("input {}, {}, must be {}.", input, op.input(input), type_name(wanted));
}

void check_arguments(const Signature& op, const Layout& layout) {
  for (int i = 0; i < std::ssize(layout.variables); ++i) {
    expect_argument(op, layout.variable_inputs + i, layout.variables[i]->outputs[0]);
  }
  if (layout.salt >= 0) expect_argument(op, layout.salt, {DType::kInt64, {}});
  for (const Layout::Part& part : layout.parts) {
    const FunctionState& function = *part.function;
    if (std::ssize(function.state) != (layout.loops() ? layout.results : 0)) {
      op.fail("{} has a state of {} values.", function.description, function.state.size());
    }
    int input = layout.state;
    for (const Edge state : function.state) expect_argument(op, input++, state.type());
    input = part.elements;
    for (const Edge element : function.elements) {
      expect_argument(op, input++, {element.type().dtype, Shape::unknown(), {}, true});
    }
    for (const Edge capture : function.captures) expect_argument(op, input++, capture.type());
  }
}

Types with_hidden_outputs(const Signature& op, const Layout& layout, Types types) {
  check_arguments(op, layout);
  for (const Node* variable : layout.variables) types.push_back(variable->outputs[0]);
  if (layout.count >= 0) types.push_back({DType::kInt64, {}});
  for (const Layout::Part& part : layout.parts) {
    for (const Edge value : part.function->values) {
      types.push_back({value.type().dtype, Shape::unknown(), {}, true});
    }
  }
  return types;
}

Types infer_loop(const Signature& op, const Layout& layout) {
  const std::vector<Edge>& results = layout.body().function->results;
  if (std::ssize(results) != layout.results) {
    op.fail("its body must give one result for each of the {} values of the state, but gives {}.",
            layout.results, results.size());
  }
  Types types;
  for (int i = 0; i < layout.results; ++i) {
    const InputType& initial = op.input(layout.state + i);
    if (!same_kind(initial, results[i].type())) {
      op.fail(
          "its body turns value {} of the state, {}, into {}. It must keep its dtype and shape.", i,
          initial, to_string(results[i]));
    }
    types.push_back(initial);
  }
  return with_hidden_outputs(op, layout, std::move(types));
}

Types infer_while(const Signature& op) {
  const Layout layout = checked_layout(op, Construct::kWhile);
  const std::vector<Edge>& verdict = layout.parts[0].function->results;
  if (verdict.size() != 1) op.fail("its condition must give one result, not {}.", verdict.size());
  if (!same_kind(verdict[0].type(), {DType::kBool, {}})) {
    op.fail("its condition must give a bool scalar, not {}.", to_string(verdict[0]));
  }
  return infer_loop(op, layout);
}

Types infer_for(const Signature& op) {
  const Layout layout = checked_layout(op, Construct::kFor);
  expect_argument(op, 0, {DType::kInt64, {}});
  return infer_loop(op, layout);
}

Types infer_if(const Signature& op) {
  const Layout layout = checked_layout(op, Construct::kIf);
  if (!same_kind(op.input(0), {DType::kBool, {}})) {
    op.fail("the predicate {} must be a bool scalar.", op.input(0));
  }
  const std::vector<Edge>&yes = layout.parts[0].function->results,
        &no = layout.parts[1].function->results;
  if (yes.size() != no.size()) {
    op.fail("its branches disagree: one gives {} results and the other {}.", yes.size(), no.size());
  }
  Types types;
  for (size_t i = 0; i < yes.size(); ++i) {
    const Type &a = yes[i].type(), &b = no[i].type();
    if (!same_kind(a, b)) {
      op.fail("its branches disagree on result {}: one gives {} and the other {}.", i,
              to_string(yes[i]), to_string(no[i]));
    }
    types.push_back({a.dtype, either_shape(a.shape, b.shape), {}, a.list});
  }
  return with_hidden_outputs(op, layout, std::move(types));
}

Types infer_call(const Signature& op) {
  const Layout layout = checked_layout(op, Construct::kCall);
  Types types;
  for (const Edge result : layout.body().function->results) {
    types.push_back({result.type().dtype, result.type().shape, {}, result.type().list});
  }
  return with_hidden_outputs(op, layout, std::move(types));
}

constexpr OpDef kWhile{
    .type = "While",
    .inputs = at_least(1),
    .role = Role::kControl,
    .attrs =
        [] {
          return AttrDefs{required<Function>("cond"), required<Function>("body")};
        },
    .infer = infer_while,
    .gradient = loop_gradient,
};

constexpr OpDef kFor{
    .type = "For",
    .inputs = at_least(1),
    .role = Role::kControl,
    .attrs =
        [] {
          return AttrDefs{required<Function>("body"), {"reverse", false}};
        },
    .infer = infer_for,
    .gradient = loop_gradient,
};

constexpr OpDef kIf{
    .type = "If",
    .inputs = at_least(1),
    .role = Role::kControl,
    .attrs =
        [] {
          return AttrDefs{required<Function>("then_branch"), required<Function>("else_branch")};
        },
    .infer = infer_if,
    .gradient = branch_gradient,
};

// With `recompute`, its gradient takes the histories of a second call.
constexpr OpDef kCall{
    .type = "Call",
    .inputs = at_least(0),
    .role = Role::kControl,
    .attrs =
        [] {
          return AttrDefs{required<Function>("body"), {"recompute", false}};
        },
    .infer = infer_call,
    .gradient = branch_gradient,
};

constexpr std::array kByConstruct{&kWhile, &kFor, &kIf, &kCall};

}  // namespace

const OpDef& op_def(Construct construct) { return *kByConstruct[static_cast<int>(construct)]; }

}  // namespace ebb::control

namespace ebb {

OpDefs ops::control() {
  return {ebb::control::kByConstruct.begin(), ebb::control::kByConstruct.end()};
}

}  // namespace ebb
