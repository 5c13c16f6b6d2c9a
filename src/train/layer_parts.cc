#include "train/layer_parts.h"

#include <limits>

#include "ebb/ops/array.h"
#include "ebb/ops/linalg.h"
#include "ebb/ops/math.h"
#include "ebb/ops/random.h"
#include "graph/node.h"
#include "train/arguments.h"

namespace ebb::train {
namespace {

std::string full_layer_name(const Graph& graph, const std::string& name) {
  const Scope scope = graph.name_scope(name);
  std::string prefix = Access::context(graph).name_prefix;
  prefix.pop_back();
  return prefix;
}

// Initial values must not run the control dependencies that are in scope.
Scope enter_layer(const Graph& graph, const std::string& full_name, bool controlled) {
  Context context = Access::context(graph);
  context.name_prefix = full_name + '/';
  if (!controlled) context.controls.clear();
  return Access::enter(graph, std::move(context));
}

// Sizes that are known are constants, so that the graph goes on knowing them.
Output sizes_with(const Output& model, const ir::Dims& wanted) {
  if (Shape(wanted).is_known()) return constant(model.graph(), wanted);
  const Output actual = shape(model, DType::kInt64);
  Outputs sizes;
  for (const int64_t size : wanted) {
    sizes.push_back(size < 0 ? actual[std::ssize(sizes)] : constant(model.graph(), Tensor(size)));
  }
  return stack(sizes);
}

}  // namespace

LayerScope::LayerScope(std::string_view kind, const Graph& graph, const std::string& name,
                       DType dtype)
    : kind_(kind),
      graph_(graph),
      dtype_(dtype),
      transaction_(graph),
      name_(full_layer_name(graph, name)),
      scope_(enter_layer(graph, name_, /*controlled=*/false)) {
  if (!is_floating(dtype)) {
    reject(who(), fmt::format("its dtype must be float32 or float64, not {}.", dtype));
  }
}

LayerScope::LayerScope(std::string_view kind, const std::string& name, const Variable& weight)
    : kind_(kind),
      graph_(weight.graph()),
      dtype_(weight.dtype()),
      transaction_(graph_),
      name_(name),
      scope_(enter_layer(graph_, name, /*controlled=*/true)) {}

std::string LayerScope::who() const { return fmt::format("{} \"{}\"", kind_, name_); }

int64_t LayerScope::size(std::string_view what, int64_t size, int64_t times) const {
  expect_at_least(who(), what, size, 1);
  if (size > std::numeric_limits<int64_t>::max() / times) {
    reject(who(), fmt::format("{} is {}, which is too large.", what, size));
  }
  return size * times;
}

Variable LayerScope::weights(const std::string& name, const Shape& shape,
                             const Initializer& initializer) const {
  // A draw depends on its op's name, so other layers and variables do not change this one's.
  const Output initial = [&] {
    const Scope scope = graph_.name_scope(name + "/initial");
    return initializer ? initializer(graph_, shape, dtype_) : glorot_uniform(graph_, shape, dtype_);
  }();
  if (initial.dtype() != dtype_ || initial.shape() != shape) {
    reject(who(), fmt::format("the initializer gave {}, not {}{}.", initial, dtype_, shape));
  }
  return variable(graph_, name, initial);
}

Variable LayerScope::filled(const std::string& name, int64_t size, double value,
                            VariableOptions options) const {
  return variable(graph_, name, fill(graph_, Shape{size}, Tensor(value).cast(dtype_)), options);
}

std::optional<Variable> LayerScope::bias(const std::string& name, int64_t size,
                                         const LayerOptions& options) const {
  if (!options.bias) return std::nullopt;
  return filled(name, size, 0);
}

void LayerScope::expect_in_graph(const Output& x) const {
  if (x.same_as({})) reject(who(), "it was given a default-constructed Output.");
  if (x.graph() != graph_) reject(who(), fmt::format("{} is from another graph.", x));
}

Output LayerScope::input(const Output& x, const Form& form) const {
  expect_in_graph(x);
  const Shape given = x.shape();
  const bool ranked = given.has_rank() && given.rank() >= form.least && given.rank() <= form.most;
  if (x.dtype() != dtype_ || !ranked || (given[form.axis] >= 0 && given[form.axis] != form.size)) {
    reject(who(), fmt::format("it takes {}{}, not {}.{}", dtype_,
                              fmt::vformat(form.text, fmt::make_format_args(form.size)), x,
                              given.has_rank() ? "" : " Its rank must be known: reshape() it."));
  }
  if (given[form.axis] == form.size) return x;
  const Output sizes = sizes_with(x, given.with_size(form.axis, form.size).to_vector());
  return reshape(x, sizes).named("expect_size");
}

Output reshape_ending(const Output& value, const Output& model, int dropped, const ir::Dims& last) {
  ir::Dims sizes = model.shape().to_vector();
  sizes.resize(sizes.size() - dropped);
  sizes.insert(sizes.end(), last.begin(), last.end());
  return reshape(value, sizes_with(model, sizes));
}

// One long product is quicker than a batch of them.
Output affine(const Output& x, const Variable& weight, const std::optional<Variable>& bias) {
  const bool flat = x.shape().rank() == 2;
  Output y = matmul(flat ? x : reshape(x, {-1, x.shape()[-1]}), weight);
  if (bias) y = bias_add(y, *bias);
  return flat ? y : reshape_ending(y, x, 1, {weight.shape()[1]});
}

}  // namespace ebb::train
