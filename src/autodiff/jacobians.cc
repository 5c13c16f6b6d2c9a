// jvp(), jacobian() and hessian(), all made of backward passes.
#include "autodiff/backward.h"
#include "autodiff/conform.h"
#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "graph/emit.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

// Each row is a backward pass in the graph, so more than this could only exhaust memory.
constexpr int64_t kMostJacobianRows = int64_t{1} << 20;

void expect_few_rows(std::string_view function, const Output& rows) {
  const int64_t count = rows.shape().elements();
  if (count == -1) {
    fail(
        "{}: the shape of {} must be known, since each element takes a backward pass. reshape() "
        "it to one that is.",
        function, rows);
  }
  if (count > kMostJacobianRows) {
    fail(Error::Code::kResourceExhausted,
         "{}: {} has {} elements, and each takes a backward pass. For a product with a vector, use "
         "jvp() or gradients().",
         function, rows, count);
  }
}

Output gradient_or_zeros(const Output& y, const Output& x) {
  return *autodiff::walk_backward({y}, {x}, {.unconnected = Unconnected::kZero})[0];
}

Output stack_gradients(const Output& y, const Output& x) {
  const Output sizes = concat({autodiff::shape_for(y), autodiff::shape_for(x)}, 0);
  const int64_t count = y.shape().elements();
  if (count == 0) return zeros(y.graph(), sizes, x.dtype());
  const Output elements = flatten(y);
  Outputs rows;
  for (int64_t i = 0; i < count; ++i) rows.push_back(gradient_or_zeros(elements[i], x));
  return reshape(stack(rows), sizes);
}

}  // namespace

// A backward pass from u gives J'u, which is linear in u. Its own backward pass from the tangents t
// therefore gives Jt, in which the value of u has no part.
Outputs jvp(const Outputs& ys, const Outputs& xs, const Outputs& tangents) {
  if (ys.empty()) return {};
  const Graph graph = graph_of("jvp", ys);
  autodiff::expect_in_graph("jvp", "ys", ys, graph);
  autodiff::expect_in_graph("jvp", "xs", xs, graph);
  const Transaction transaction(graph);
  const Scope scope = autodiff::enter_without_overrides(graph, "jvp");
  const Outputs checked = autodiff::checked_against("jvp", "tangents", tangents, xs);

  Outputs us;
  for (const Output& y : ys) {
    us.push_back(is_floating(y.dtype()) ? autodiff::ones_for(y) : autodiff::zeros_for(y));
  }
  const Gradients transposed = autodiff::walk_backward(ys, xs, {.grad_ys = us});

  Outputs connected;
  GradientOptions along{.unconnected = Unconnected::kZero};
  for (size_t i = 0; i < xs.size(); ++i) {
    if (!transposed[i]) continue;
    connected.push_back(*transposed[i]);
    along.grad_ys.push_back(checked[i]);
  }
  Outputs changes;
  for (const auto& change : autodiff::walk_backward(connected, us, along))
    changes.push_back(*change);
  return changes;
}

Output jacobian(const Output& y, const Output& x) {
  const Graph graph = graph_of("jacobian", {y, x});
  autodiff::expect_in_graph("jacobian", "{y, x}", {y, x}, graph);
  expect_few_rows("jacobian", y);
  const Transaction transaction(graph);
  const Scope scope = autodiff::enter_without_overrides(graph, "jacobian");
  return stack_gradients(y, x);
}

Output hessian(const Output& y, const Output& x) {
  const Graph graph = graph_of("hessian", {y, x});
  autodiff::expect_in_graph("hessian", "{y, x}", {y, x}, graph);
  expect_few_rows("hessian", x);
  const Transaction transaction(graph);
  const Scope scope = autodiff::enter_without_overrides(graph, "hessian");
  return stack_gradients(gradient_or_zeros(y, x), x);
}

}  // namespace ebb
