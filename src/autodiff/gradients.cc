// gradients() and gradient(): checking their arguments, and explaining a missing gradient.
#include "ebb/gradients.h"

#include <algorithm>

#include "autodiff/backward.h"
#include "autodiff/conform.h"
#include "autodiff/paths.h"
#include "graph/emit.h"
#include "graph/function.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

using autodiff::Paths;

void check_gradient_options(const GradientOptions& options) {
  if (options.unconnected != Unconnected::kNone && options.unconnected != Unconnected::kZero) {
    fail("gradients: unconnected must be kNone or kZero, not {}.",
         static_cast<int>(options.unconnected));
  }
  if (options.aggregation < Aggregation::kAddN || options.aggregation > Aggregation::kAccumulate) {
    fail("gradients: aggregation must be kAddN, kTree or kAccumulate, not {}.",
         static_cast<int>(options.aggregation));
  }
}

// One chain of values from `y` back to `x`, both included; empty if `y` does not depend on `x`.
Outputs chain_between(const Output& y, const Output& x) {
  const Paths paths({y}, {x}, {}, Paths::Follow::kData);
  if (paths.value(Access::edge(y)) == Paths::kNone) return {};
  Outputs chain{y};
  for (const Paths::Step& step : paths.steps()) {
    if (step.node != Access::edge(chain.back()).node || !step.reaches_x) continue;
    const std::span<const int32_t> inputs = paths.inputs(step);
    const auto next = std::find_if(inputs.begin(), inputs.end(),
                                   [](int32_t input) { return input != Paths::kNone; });
    chain.push_back(Access::output(step.node->inputs[next - inputs.begin()]));
  }
  return chain;
}

// Adds operations, for the caller's failure to remove.
std::string why_unconnected(const Output& y, const Output& x) {
  for (const Output& end : {y, x}) {
    if (!is_floating(end.dtype())) return fmt::format("{} is not a float", end);
  }
  const Outputs chain = chain_between(y, x);
  if (chain.empty()) return "the first does not depend on the second";

  // `y` has a gradient and `x` has none, so it is lost at some link.
  const Gradients along = gradients(y, chain);
  const auto lost = std::find(along.begin(), along.end(), std::nullopt) - along.begin();
  return fmt::format("the path breaks at {}, which passes none to its input {}",
                     Access::edge(chain[lost - 1]).node->label(), chain[lost]);
}

}  // namespace

Gradients gradients(const Outputs& ys, const Outputs& xs, const GradientOptions& options) {
  check_gradient_options(options);
  if (ys.empty()) fail("gradients: ys is empty, so there is nothing to differentiate.");
  const Graph graph = graph_of("gradients", ys);
  autodiff::expect_in_graph("gradients", "ys", ys, graph);
  autodiff::expect_in_graph("gradients", "xs", xs, graph);
  autodiff::expect_in_graph("gradients", "stop_at", options.stop_at, graph);

  const Transaction transaction(graph);
  const FunctionState* here = Access::state(graph).context()->function.get();
  for (const Outputs* list : {&ys, &xs}) {
    for (const Output& one : *list) expect_visible("gradients", *Access::edge(one).node, here);
  }
  const Scope scope = graph.name_scope(options.name);
  GradientOptions checked = options;
  if (!options.grad_ys.empty()) {
    checked.grad_ys = autodiff::checked_against("gradients", "grad_ys", options.grad_ys, ys);
  }
  return autodiff::walk_backward(ys, xs, checked);
}

Gradients gradients(const Output& y, const Outputs& xs, const GradientOptions& options) {
  return gradients(Outputs{y}, xs, options);
}

Output gradient(const Output& y, const Output& x) {
  const Transaction transaction(graph_of("gradient", {y, x}));
  if (const std::optional<Output> dx = gradients(y, {x})[0]) return *dx;
  fail(
      "gradient: {} has no gradient by {}: {}. For zeros, use gradients() with "
      "Unconnected::kZero.",
      y, x, why_unconnected(y, x));
}

}  // namespace ebb
