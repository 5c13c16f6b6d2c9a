// What all optimizers share: finding gradients, grouping updates, and keeping state.
#include <tuple>
#include <utility>

#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ebb/optimizers.h"
#include "graph/emit.h"
#include "graph/node.h"
#include "train/arguments.h"

namespace ebb {
namespace {

// As happens to state that was made in the body of a loop that was then refused.
bool was_taken_out(const Variable& state) { return Access::take(Output(state))->removed; }

// A Fill takes no memory in the graph, but would make initializing run the control dependencies
// that are in scope. variable() keeps those off the constant that it makes of a Tensor.
Input slot_initial_value(const Variable& owner, double value) {
  const Shape shape = owner.shape();
  const Output filled = fill(owner.graph(), shape, Tensor(value).cast(owner.dtype()));
  if (filled.op().control_inputs().empty()) return filled;
  return Tensor(shape, std::vector<double>(shape.elements(), value)).cast(owner.dtype());
}

// An update would broadcast a gradient that turned out too small; AddN fails the run instead.
Output with_variable_shape(const Output& gradient, const Variable& variable) {
  return gradient.shape().is_known() ? gradient : add_n({gradient, zeros_like(variable)});
}

// In an eager graph, a step with a gradient that has no value must not be taken in part.
std::vector<Operation> gradients_without_values(const std::vector<GradientAndVariable>& gradients) {
  std::vector<Operation> ops;
  for (const auto& [gradient, variable] : gradients) {
    if (Access::state(gradient.graph()).is_eager() && !has_value(gradient))
      ops.push_back(gradient.op());
  }
  return ops;
}

}  // namespace

Optimizer::Optimizer() : Optimizer("Optimizer") {}
Optimizer::Optimizer(std::string name) : name_(std::move(name)) {}
Optimizer::~Optimizer() = default;

std::vector<GradientAndVariable> Optimizer::compute_gradients(
    const Output& loss, const std::vector<Variable>& variables, const GradientOptions& options) {
  if (!is_floating(loss.dtype())) {
    train::reject(name_, fmt::format("the loss {} is not a float, so it has no gradient.", loss));
  }
  train::expect_variables(name_, variables, loss.graph());
  const Transaction transaction(loss);
  const bool listed = !variables.empty();
  const std::vector<Variable> candidates = listed ? variables : trainable_variables(loss.graph());
  GradientOptions adjusted = options;
  if (!listed) adjusted.unconnected = Unconnected::kNone;

  const Gradients all = gradients(loss, candidates, adjusted);
  std::vector<GradientAndVariable> reached;
  for (size_t i = 0; i < all.size(); ++i) {
    if (all[i]) reached.push_back({*all[i], candidates[i]});
  }
  if (candidates.empty()) {
    train::reject(name_, fmt::format("the graph of the loss {} has no trainable variable.", loss));
  }
  if (reached.empty()) {
    train::reject(name_, fmt::format("no gradient of the loss {} reaches any {} variable, such as "
                                     "{}. gradient() says where a path breaks.",
                                     loss, listed ? "listed" : "trainable", candidates[0]));
  }
  return reached;
}

Operation Optimizer::apply_gradients(const std::vector<GradientAndVariable>& gradients) {
  const Graph graph = train::expect_gradients(name_, gradients);
  const Transaction transaction(graph);
  const Scope scope = graph.name_scope(name_);
  const Scope whole = graph.control_dependencies(gradients_without_values(gradients));
  std::vector<GradientAndVariable> fixed = gradients;
  for (GradientAndVariable& one : fixed) one.gradient = as_operand(one.gradient);
  auto kept = std::pair(slots_, states_);
  try {
    {
      // What the updates share then needs no device of its own.
      const Scope beside = graph.colocate_with(gradients[0].variable.op());
      begin_step(graph);
    }
    std::vector<Operation> updates;
    for (const auto& [gradient, variable] : fixed) {
      const Scope beside = graph.colocate_with(variable.op());
      updates.push_back(update(variable, with_variable_shape(gradient, variable)));
    }
    return group_ops(updates);
  } catch (...) {
    // The transaction is about to take the new variables out of the graph.
    std::tie(slots_, states_) = std::move(kept);
    throw;
  }
}

Operation Optimizer::minimize(const Output& loss, const std::vector<Variable>& variables,
                              const GradientOptions& options) {
  const Transaction transaction(loss);
  return apply_gradients(compute_gradients(loss, variables, options));
}

void Optimizer::begin_step(const Graph& /*graph*/) {}

Variable Optimizer::slot(const Variable& variable, const std::string& name, double initial) {
  std::vector<Slot>& slots = slots_[name];
  for (const Slot& one : slots) {
    if (one.owner.same_as(variable) && !was_taken_out(one.value)) return one.value;
  }
  const Graph graph = variable.graph();
  const Scope beside = graph.colocate_with(variable.op());
  const Variable made = ebb::variable(graph, variable.op().name() + '/' + name,
                                      slot_initial_value(variable, initial), {.trainable = false});
  return slots.emplace_back(Slot{variable, made}).value;
}

Variable Optimizer::state(const Graph& graph, const std::string& name, const Tensor& initial) {
  std::vector<Variable>& states = states_[name];
  for (const Variable& one : states) {
    if (!was_taken_out(one) && one.graph() == graph) return one;
  }
  return states.emplace_back(variable(graph, name, initial, {.trainable = false}));
}

}  // namespace ebb
