#include "control/gradients.h"

#include <algorithm>

#include "autodiff/aggregate.h"
#include "autodiff/backward.h"
#include "autodiff/conform.h"
#include "autodiff/paths.h"
#include "control/builder.h"
#include "ebb/ops/array.h"
#include "ops/lists.h"

namespace ebb::control {
namespace {

using autodiff::Paths;

bool holds_floats(Edge edge) { return is_floating(edge.type().dtype); }

// The backward pass of one function of an operation.
class BackwardPass {
 public:
  BackwardPass(const Operation& op, const Layout& layout, int part, const Gradients& dys,
               const std::vector<bool>& wanted)
      : op_(op),
        layout_(layout),
        part_number_(part),
        part_(layout.parts[part]),
        function_(*part_.function),
        dys_(dys),
        carried_(function_.state.size()) {
    add_parameters(function_.state, layout.state, wanted);
    add_parameters(function_.elements, part_.elements, wanted);
    add_parameters(function_.captures, part_.captures, wanted);
    if (layout.loops()) find_carried_state();
  }

  /// Whether any gradient comes in that can reach a wanted input.
  bool flows() const {
    if (std::ranges::find(carried_, true) != carried_.end()) return true;  // With no iterations.
    const Outputs xs = active_parameters();
    const Paths paths(seeded_values(), xs, stops_, Paths::Follow::kGradients);
    return std::ranges::any_of(
        xs, [&](const Output& x) { return paths.value(Access::edge(x)) != Paths::kNone; });
  }

  /// Builds the backward function. `name` is the one that its operation will have.
  Closure build(const std::string& name) {
    // Whatever stands outside it has to be added first.
    std::vector<std::pair<Edge, Output>> lists;
    for (int i = 0; i < std::ssize(function_.values); ++i) {
      const std::optional<Output>& dy = dys_[part_.histories + i];
      const Edge value = function_.values[i];
      if (!dy) continue;
      const Output history = op_.output(part_.histories + i);
      lists.emplace_back(value, value.type().list ? *dy : ops::list_fill(*dy, history));
    }

    FunctionBuilder builder(op_.graph(), {.scope = fmt::format("{}/{}/", name, part_number_),
                                          .description = "the gradient of " + function_.description,
                                          .repeats = layout_.loops(),
                                          .forward = &Access::node(op_),
                                          .part = part_number_});
    Outputs ys, arriving(carried_.size());
    GradientOptions options{.stop_at = stops_};
    for (int i = 0; i < layout_.results; ++i) {
      if (layout_.loops() ? !carried_[i] : !dys_[i]) continue;
      ys.push_back(Access::output(function_.results[i]));
      if (layout_.loops()) arriving[i] = builder.add_state(parameters_[i].formal, "gradient");
      options.grad_ys.push_back(layout_.loops() ? arriving[i] : *dys_[i]);
    }
    for (const auto& [value, list] : lists) {
      ys.push_back(Access::output(value));
      options.grad_ys.push_back(builder.add_element(list, value.type(), "gradient"));
    }
    const Gradients dxs = autodiff::walk_backward(ys, active_parameters(), options);

    Outputs results;
    auto dx = dxs.begin();
    for (Parameter& parameter : parameters_) {
      if (!parameter.active) continue;
      const std::optional<Output>& gradient = *dx++;
      const auto number = static_cast<size_t>(&parameter - parameters_.data());
      if (number >= carried_.size()) {
        if (gradient) hand_out(builder, parameter, *gradient, results);
      } else if (carried_[number]) {
        parameter.exit = Exit::kState;
        results.push_back(
            gradient ? *gradient
                     : autodiff::zeros_for(resizes() ? parameter.formal : arriving[number]));
      }
    }
    return builder.close(results);
  }

  bool resizes() const { return Access::node(op_).find_attr(kResizesAttr) != nullptr; }

  /// For a loop's backward function: where its state starts.
  Outputs initial_state() const {
    Outputs initial;
    for (const Parameter& parameter : parameters_) {
      if (parameter.exit != Exit::kState) continue;
      const int result = parameter.input - layout_.state;
      const bool arrives = result < layout_.results && dys_[result];
      const Output last =
          result < layout_.results && resizes() ? op_.output(result) : op_.input(parameter.input);
      initial.push_back(arrives ? *dys_[result] : autodiff::zeros_for(last));
    }
    return initial;
  }

  /// Sets the gradients of the inputs that this function has, from the operation that was added.
  void collect(const Added& backward, Gradients& dxs) const {
    const Outputs results = backward.results();
    auto state = results.begin();
    for (const Parameter& parameter : parameters_) {
      const auto history = [&](Edge kept) { return backward.history(kept, backward_part()); };
      const Output x = op_.input(parameter.input);
      std::optional<Output>& dx = dxs[parameter.input];
      if (parameter.exit == Exit::kState) {
        dx = *state++;
      } else if (parameter.exit == Exit::kList) {
        dx = history(parameter.values);
      } else if (parameter.exit == Exit::kOnce) {
        dx = ops::list_pick(history(parameter.values), 0, x);
      } else if (parameter.exit == Exit::kRows) {
        const Output shape = autodiff::shape_for(x);
        dx = to_dense({ops::list_concat(history(parameter.values), slice(shape, {1}, {-1})),
                       ops::list_concat(history(parameter.indices), Dims()), shape});
      }
    }
  }

 private:
  // How a parameter's gradient leaves the backward function.
  enum class Exit {
    kNone,
    kState,  // As a value that the loop carries, or adds to.
    kList,   // As a history.
    kOnce,   // As the one element of a history.
    kRows,   // As histories of rows and their indices, so that it stays sparse.
  };
  struct Parameter {
    Output formal;
    int input;
    bool active;  // It is wanted, or comes to depend on what is.
    Exit exit = Exit::kNone;
    Edge values = {}, indices = {};
  };

  int backward_part() const { return layout_.loops() ? 0 : part_number_; }

  void add_parameters(const std::vector<Edge>& formals, int input,
                      const std::vector<bool>& wanted) {
    for (const Edge formal : formals) {
      stops_.push_back(Access::output(formal));
      parameters_.push_back({stops_.back(), input, wanted[input] && holds_floats(formal)});
      ++input;
    }
  }

  Outputs active_parameters() const {
    Outputs xs;
    for (const Parameter& parameter : parameters_) {
      if (parameter.active) xs.push_back(parameter.formal);
    }
    return xs;
  }

  Outputs seeded_values() const {
    Outputs ys;
    for (int i = 0; i < layout_.results; ++i) {
      if (layout_.loops() ? carried_[i] : dys_[i].has_value()) {
        ys.push_back(Access::output(function_.results[i]));
      }
    }
    for (int i = 0; i < std::ssize(function_.values); ++i) {
      if (dys_[part_.histories + i]) ys.push_back(Access::output(function_.values[i]));
    }
    return ys;
  }

  // A value of the state carries a gradient if some number of iterations leads from a wanted input
  // to it, and from it to an output that has a gradient.
  void find_carried_state() {
    Outputs results;
    for (const Edge result : function_.results) results.push_back(Access::output(result));
    for (bool grew = true; std::exchange(grew, false);) {
      const Paths paths(results, active_parameters(), stops_, Paths::Follow::kGradients);
      for (size_t i = 0; i < results.size(); ++i) {
        if (parameters_[i].active || paths.value(function_.results[i]) == Paths::kNone) continue;
        parameters_[i].active = grew = true;
      }
    }
    for (size_t i = 0; i < results.size(); ++i) carried_[i] = parameters_[i].active && dys_[i];
    for (bool grew = true; std::exchange(grew, false);) {
      const Paths paths(seeded_values(), active_parameters(), stops_, Paths::Follow::kGradients);
      for (size_t i = 0; i < results.size(); ++i) {
        if (carried_[i] || !parameters_[i].active) continue;
        if (paths.value(function_.state[i]) != Paths::kNone) carried_[i] = grew = true;
      }
    }
  }

  void hand_out(FunctionBuilder& builder, Parameter& parameter, const Output& gradient,
                Outputs& results) const {
    const bool captured = parameter.input >= part_.captures;
    if (const auto slices = captured ? as_indexed_slices(gradient) : std::nullopt) {
      parameter.exit = Exit::kRows;
      parameter.values = builder.keep(slices->values);
      parameter.indices = builder.keep(cast(slices->indices, DType::kInt64));
    } else if (captured && layout_.loops()) {
      parameter.exit = Exit::kState;
      const Output total = builder.add_state(parameter.formal, "total");
      results.push_back(autodiff::aggregate({total, gradient}, Aggregation::kAddN));
    } else {
      parameter.exit = captured ? Exit::kOnce : Exit::kList;
      parameter.values = builder.keep(gradient);
    }
  }

  Operation op_;
  const Layout& layout_;
  int part_number_;
  const Layout::Part& part_;
  const FunctionState& function_;
  const Gradients& dys_;
  std::vector<Parameter> parameters_;  // The state first.
  Outputs stops_;
  std::vector<bool> carried_;  // By state.
};

// A gradient runs its forward operation, and so has to carry out that one's assignments.
Scope after_assignments(const Operation& op) {
  return op.graph().control_dependencies(assignments_after(Access::node(op)));
}

// The same call, put off until its gradient is due.
Operation call_again(const Operation& op, const Gradients& dys) {
  std::vector<Operation> producers;
  for (const std::optional<Output>& dy : dys) {
    if (dy) producers.push_back(dy->op());
  }
  const Scope after = op.graph().control_dependencies(producers);
  Attrs attrs = op.attrs();
  attrs["recompute"] = false;
  return op.graph().add(op.type(), op.inputs(), attrs, "again");
}

}  // namespace

Gradients loop_gradient(const Operation& op, const Gradients& dys,
                        const std::vector<bool>& wanted) {
  const Graph graph = op.graph();
  const Layout layout(Access::node(op));
  const bool counted = layout.construct == Construct::kFor;
  Gradients dxs(layout.inputs);
  BackwardPass pass(op, layout, counted ? 0 : 1, dys, wanted);
  if (!pass.flows()) return dxs;

  const Scope after = after_assignments(op);
  const Closure body = pass.build(name_to_come(graph, "For"));
  Outputs leading = pass.initial_state();
  leading.insert(leading.begin(), counted ? op.input(0) : op.output(layout.count));
  Attrs attrs{{"reverse", !counted || !op.attr<bool>("reverse")}};
  if (pass.resizes()) attrs[kResizesAttr] = true;
  pass.collect(add_control(graph, Construct::kFor, leading, {body}, attrs, "For"), dxs);
  return dxs;
}

Gradients branch_gradient(const Operation& op, const Gradients& dys,
                          const std::vector<bool>& wanted) {
  const Graph graph = op.graph();
  const Layout layout(Access::node(op));
  const bool calls = layout.construct == Construct::kCall;
  const Scope after = after_assignments(op);
  if (calls && op.attr<bool>("recompute")) return branch_gradient(call_again(op, dys), dys, wanted);

  Gradients dxs(layout.inputs);
  std::vector<BackwardPass> passes;
  passes.reserve(layout.parts.size());
  for (int part = 0; part < std::ssize(layout.parts); ++part) {
    passes.emplace_back(op, layout, part, dys, wanted);
  }
  if (std::ranges::none_of(passes, &BackwardPass::flows)) return dxs;

  std::vector<Closure> closures;
  closures.reserve(passes.size());
  for (BackwardPass& pass : passes) closures.push_back(pass.build(name_to_come(graph, op.type())));
  const Outputs leading = calls ? Outputs() : Outputs{op.input(0)};
  const Added backward = add_control(graph, layout.construct, leading, closures, {}, op.type());
  for (const BackwardPass& pass : passes) pass.collect(backward, dxs);
  return dxs;
}

}  // namespace ebb::control
