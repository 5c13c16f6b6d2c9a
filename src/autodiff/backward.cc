#include "autodiff/backward.h"

#include <algorithm>

#include "autodiff/aggregate.h"
#include "autodiff/conform.h"
#include "autodiff/paths.h"
#include "autodiff/rules.h"
#include "ebb/ops/array.h"
#include "graph/emit.h"
#include "tensor/fail.h"

namespace ebb::autodiff {
namespace {

// `dx`, which the rule of `node` gave for that input, made fit to pass on.
Output accept_gradient(const Node& node, size_t input, const Output& dx) {
  const Output x = Access::output(node.inputs[input]);
  if (const std::optional<std::string> fault = mismatch(dx, x)) {
    fail("Cannot differentiate {}. The gradient that its function gave for input {} {}.",
         node.label(), input, *fault);
  }
  return with_static_shape(has_builtin_rule(node) ? dx : with_checked_shape(dx, x), x);
}

// A sparse gradient that went to both inputs of every Add in a ladder would double its rows at each
// rung, as the two halves are joined again. So one that fans out goes on in its dense form.
void densify_shared(Gradients& dxs) {
  for (const std::optional<Output>& dx : dxs) {
    if (!dx || !as_indexed_slices(*dx)) continue;
    const auto same = [sparse = *dx](const std::optional<Output>& other) {
      return other && other->same_as(sparse);
    };
    if (std::count_if(dxs.begin(), dxs.end(), same) > 1) {
      std::replace_if(dxs.begin(), dxs.end(), same, identity(*dx));
    }
  }
}

// Makes each of `dxs` wait for the others. A sparse one is finished when its rows are.
void gate_together(Gradients& dxs) {
  std::vector<Operation> producers;
  for (const std::optional<Output>& dx : dxs) {
    if (!dx) continue;
    const std::optional<IndexedSlices> slices = as_indexed_slices(*dx);
    producers.push_back((slices ? slices->values : *dx).op());
  }
  if (producers.size() < 2) return;
  const Scope after = producers[0].graph().control_dependencies({group_ops(producers)});
  for (std::optional<Output>& dx : dxs) {
    if (!dx) continue;
    const std::optional<IndexedSlices> slices = as_indexed_slices(*dx);
    dx = slices ? to_dense({identity(slices->values), slices->indices, slices->dense_shape})
                : identity(*dx);
  }
}

class BackwardWalk {
 public:
  BackwardWalk(const Outputs& ys, const Outputs& xs, const GradientOptions& options)
      : graph_(xs[0].graph()),
        options_(options),
        outer_(Access::context(graph_)),
        paths_(ys, xs, options.stop_at, Paths::Follow::kGradients),
        terms_(paths_.value_count()) {
    for (size_t i = 0; i < ys.size(); ++i) seed(ys[i], i);
    for (const Paths::Step& step : paths_.steps()) visit(step);
  }

  std::optional<Output> gradient_of(const Output& x) const {
    const Edge edge = Access::edge(x);
    const int32_t value = paths_.value(edge);
    if (value != Paths::kNone && !terms_[value].empty()) return terms_[value][0];
    if (options_.unconnected == Unconnected::kNone) return std::nullopt;
    const Scope scope = enter_backward_of(*edge.node);
    return zeros_for(x);
  }

 private:
  // Control dependencies come from the caller's scopes alone. Those of the forward op hold already
  // for whatever reads its output, and would only add work to a gradient that does not.
  Scope enter_backward_of(Node& node) const {
    Context context = outer_;
    context.name_prefix += name_of(node) + "_grad/";
    context.original = &node;
    if (options_.colocate) {
      context.device = node.context->device;
      context.colocated = node.context->colocated;
      if (context.colocated.empty()) context.colocated.push_back(&node);
    }
    return Access::enter(graph_, std::move(context));
  }

  void seed(const Output& y, size_t i) {
    const Edge edge = Access::edge(y);
    const int32_t value = paths_.value(edge);
    if (value == Paths::kNone) return;
    const Scope scope = enter_backward_of(*edge.node);
    const Outputs& given = options_.grad_ys;
    terms_[value].push_back(given.empty() ? ones_for(y) : with_static_shape(given[i], y));
  }

  // Every use of the step's outputs is newer than it, so all their terms have arrived.
  void visit(const Paths::Step& step) {
    Node& node = *step.node;
    const std::span<Outputs> arrived(terms_.begin() + step.first_output, node.outputs.size());
    const auto has_work = [&](const Outputs& terms) {
      return terms.size() > (step.reaches_x ? 0 : 1);
    };
    if (std::none_of(arrived.begin(), arrived.end(), has_work)) return;

    const Scope scope = enter_backward_of(node);
    Gradients dys(arrived.size());
    bool flows = false;
    for (int i = 0; i < std::ssize(arrived); ++i) {
      if (arrived[i].size() > 1) arrived[i] = {aggregate(arrived[i], options_.aggregation)};
      if (arrived[i].empty() || paths_.is_stopped({&node, i})) continue;
      dys[i] = arrived[i][0];
      flows = true;
    }
    if (flows && step.reaches_x)
      pass_on(step, apply_rule(node, std::move(dys), paths_.inputs(step)));
  }

  void pass_on(const Paths::Step& step, Gradients dxs) {
    const std::span<const int32_t> inputs = paths_.inputs(step);
    for (size_t i = 0; i < dxs.size(); ++i) {
      if (inputs[i] == Paths::kNone) dxs[i].reset();
      if (dxs[i]) dxs[i] = accept_gradient(*step.node, i, *dxs[i]);
    }
    densify_shared(dxs);
    if (options_.gate) gate_together(dxs);
    for (size_t i = 0; i < dxs.size(); ++i) {
      if (dxs[i]) add_term(*step.node->inputs[i].node, terms_[inputs[i]], *dxs[i]);
    }
  }

  // A running total takes each dense term as it comes, so that few are alive at once.
  void add_term(Node& producer, Outputs& terms, const Output& term) const {
    if (options_.aggregation == Aggregation::kAccumulate && !terms.empty() &&
        !as_indexed_slices(term) && !as_indexed_slices(terms.back())) {
      const Scope scope = enter_backward_of(producer);
      terms.back() = aggregate({terms.back(), term}, Aggregation::kAccumulate);
    } else {
      terms.push_back(term);
    }
  }

  Graph graph_;
  const GradientOptions& options_;
  Context outer_;
  Paths paths_;
  std::vector<Outputs> terms_;  // By value: the gradients that have reached it, and then their sum.
};

}  // namespace

Scope enter_without_overrides(const Graph& graph, std::string_view name) {
  Context context = Access::context(graph);
  context.name_prefix += fmt::format("{}/", name);
  context.gradient_overrides.clear();
  return Access::enter(graph, std::move(context));
}

Gradients walk_backward(const Outputs& ys, const Outputs& xs, const GradientOptions& options) {
  if (xs.empty()) return {};
  const BackwardWalk walk(ys, xs, options);
  Gradients results;
  results.reserve(xs.size());
  for (const Output& x : xs) results.push_back(walk.gradient_of(x));
  for (const std::optional<Output>& dx : results) {
    if (dx) finish_gradient(*dx);
  }
  return results;
}

}  // namespace ebb::autodiff
