// Constants, placeholders and variables, within one run.
#include "ebb/gradients.h"
#include "ebb/ops/math.h"
#include "ebb/variable.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

Rows source_rows() {
  const Tensor pair = floats({1, 2});
  const Attrs floating{{"dtype", DType::kFloat64}, {"value", pair}};
  return {
      {"Const", "floats", {}, {pair}, {.attrs = floating}},
      {"Const",
       "empty",
       {},
       {ints({2, 0}, {})},
       {.attrs = {{"dtype", DType::kInt32}, {"value", ints({2, 0}, {})}}}},
      {"Const",
       "of another dtype",
       {},
       {},
       {.attrs = {{"dtype", DType::kInt32}, {"value", pair}}, .error = "its dtype is int32"}},
      {"Placeholder",
       "gives what is fed",
       {pair},
       {pair},
       {.build = [](const Outputs& in) { return in[0]; }}},
      {"PlaceholderWithDefault", "not fed", {pair}, {pair}, {.attrs = {{"shape", Shape{-1}}}}},
      {"PlaceholderWithDefault",
       "of another shape",
       {pair},
       {},
       {.attrs = {{"shape", Shape{3}}}, .error = "does not fit"}},
  };
}
const RowTable kSourceTable(source_rows);

// The variable starts as input 0, and `act` is given the inputs.
RowOptions on_variable(Output (*act)(const Variable&, const Outputs&),
                       const char* error = nullptr) {
  return {
      .build = [act](const Outputs& in) { return act(variable(in[0].graph(), "v", in[0]), in); },
      .error = error};
}

Rows variable_rows() {
  using V = const Variable&;
  using In = const Outputs&;
  const auto assign = [](V v, In in) { return v.assign(in[1]); };
  const auto add = [](V v, In in) { return v.assign_add(in[1]); };
  const auto scatter = [](V v, In in) { return v.scatter_add(in[1], in[2]); };
  const auto read_after = [](V v, In in) {
    const Scope after = v.graph().control_dependencies({v.assign_add(in[1]).op()});
    return v.read();
  };
  const auto group = [](V v, In in) {
    const Scope after = v.graph().control_dependencies({group_ops({v.assign(in[1]).op()})});
    return v.read();
  };
  const auto read_by_variable = [](In in) {
    const Variable v = variable(in[0].graph(), "v", in[0]);
    return gradient(square(v.read()) * in[1], v);
  };
  const RowInput start = fixed(floats({1, 2})), table = fixed(ramp({2, 2}));
  const Tensor delta = floats({10, 20});
  RowOptions reading = on_variable(read_after);
  reading.values_only = true;
  return {
      {"VariableV2", "starts as given", {start}, {start.value}, on_variable([](V v, In) -> Output {
         return v;
       })},
      {"VariableV2",
       "of unknown size",
       {},
       {},
       {.attrs = {{"dtype", DType::kInt32}, {"shape", Shape{-1}}}, .error = "fully known"}},
      {"ReadVariableOp", "sees what it waits for", {start, delta}, {floats({11, 22})}, reading},
      {"ReadVariableOp",
       "passes the gradient on",
       {start, delta},
       {floats({20, 80})},
       {.build = read_by_variable}},
      {"ReadVariableOp", "of no variable", {delta}, {}, {.error = "not a variable"}},
      {"Assign", "floats", {start, delta}, {delta}, on_variable(assign)},
      {"Assign", "bools", {fixed(bools(false)), bools(true)}, {bools(true)}, on_variable(assign)},
      {"Assign", "of another shape", {start, ramp({3})}, {}, on_variable(assign, "shapes differ")},
      {"AssignAdd", "floats", {start, delta}, {floats({11, 22})}, on_variable(add)},
      {"AssignAdd", "integers", {fixed(longs(1)), longs(2)}, {longs(3)}, on_variable(add)},
      {"AssignSub", "floats", {start, delta}, {floats({-9, -18})}, on_variable([](V v, In in) {
         return v.assign_sub(in[1]);
       })},
      {"ScatterAdd",
       "repeats add up",
       {table, indices({1, 1}), ramp({2, 2})},
       {floats({2, 2}, {1, 2, 7, 10})},
       on_variable(scatter)},
      {"ScatterAdd",
       "a scalar",
       {table, indices(0), floats(5)},
       {floats({2, 2}, {6, 7, 3, 4})},
       on_variable(scatter)},
      {"ScatterAdd",
       "no rows",
       {table, indices({}), floats({0, 2}, {})},
       {table.value},
       on_variable(scatter)},
      {"ScatterAdd",
       "out of range",
       {table, indices({2}), floats(5)},
       {},
       on_variable(scatter, "index 2")},
      {"NoOp", "does nothing", {}, {}},
      {"NoOp", "runs its group", {start, delta}, {delta}, on_variable(group)},
  };
}
const RowTable kVariableTable(variable_rows);

}  // namespace
}  // namespace ebb::test
