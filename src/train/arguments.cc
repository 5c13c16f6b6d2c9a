#include "train/arguments.h"

#include <cmath>
#include <unordered_set>

#include "ebb/ops/array.h"

namespace ebb::train {
namespace {

void expect_float_variable(std::string_view who, const Variable& variable) {
  if (!is_floating(variable.dtype())) {
    reject(who, fmt::format("the variable {} is not a float, so it has no gradient.", variable));
  }
}

}  // namespace

// An Input is opaque, but only one that holds no Output can join a graph of its own.
std::optional<Tensor> literal_tensor(const Input& input) {
  try {
    return constant(Graph(), input).op().attr<Tensor>("value");
  } catch (const Error&) {
    return std::nullopt;
  }
}

void reject(std::string_view who, const std::string& why) {
  throw Error(Error::Code::kInvalidArgument, fmt::format("{}: {}", who, why));
}

std::optional<double> literal_number(std::string_view who, std::string_view name,
                                     const Input& input) {
  const std::optional<Tensor> value = literal_tensor(input);
  if (!value) return std::nullopt;
  if (value->shape() != Shape() || !(is_floating(value->dtype()) || is_integer(value->dtype()))) {
    reject(who, fmt::format("{} must be one number, not {}.", name, *value));
  }
  return value->cast(DType::kFloat64).item<double>();
}

Output wide_scalar(std::string_view who, std::string_view name, const Graph& graph,
                   const Input& input) {
  if (const std::optional<double> number = literal_number(who, name, input)) {
    return constant(graph, *number);
  }
  Output value = constant(graph, input);
  if (!is_floating(value.dtype()) || !value.shape().compatible_with({})) {
    reject(who, fmt::format("{} must be a scalar of float32 or float64, not {}.", name, value));
  }
  if (!value.shape().has_rank()) value = reshape(value, Shape());
  return cast(value, DType::kFloat64);
}

void expect_non_negative(std::string_view who, std::string_view name, double value) {
  if (!std::isfinite(value) || value < 0) {
    reject(who, fmt::format("{} must be finite and not negative, but is {}.", name, value));
  }
}

void expect_fraction(std::string_view who, std::string_view name, double value) {
  if (std::isnan(value) || value < 0 || value >= 1) {
    reject(who, fmt::format("{} must be at least 0 and below 1, but is {}.", name, value));
  }
}

void expect_at_least(std::string_view who, std::string_view name, int64_t value, int64_t least) {
  if (value < least) {
    reject(who, fmt::format("{} must be at least {}, but is {}.", name, least, value));
  }
}

void expect_learning_rate(std::string_view who, const Input& rate) {
  if (const std::optional<double> number = literal_number(who, "learning_rate", rate)) {
    expect_non_negative(who, "learning_rate", *number);
  }
}

void expect_variables(std::string_view who, const std::vector<Variable>& variables,
                      const Graph& graph) {
  std::unordered_set<std::string> names;
  for (const Variable& variable : variables) {
    if (variable.graph() != graph) {
      reject(who, fmt::format("the variable {} is from another graph.", variable));
    }
    expect_float_variable(who, variable);
    if (!names.insert(variable.name()).second) {
      reject(who, fmt::format("the variable {} is listed twice.", variable));
    }
  }
}

void expect_gradient(std::string_view who, size_t index, const GradientAndVariable& entry) {
  const auto& [gradient, variable] = entry;
  if (gradient.same_as({}) || variable.same_as({})) {
    reject(who, fmt::format("entry {} lacks its gradient or its variable.", index));
  }
  if (gradient.graph() != variable.graph() || gradient.dtype() != variable.dtype() ||
      !gradient.shape().compatible_with(variable.shape())) {
    reject(who, fmt::format("the gradient {} must have the graph, dtype and shape of its "
                            "variable, {}.",
                            gradient, variable));
  }
  expect_float_variable(who, variable);
}

Graph expect_gradients(std::string_view who, const std::vector<GradientAndVariable>& gradients) {
  if (gradients.empty()) reject(who, "the list of gradients is empty.");
  std::vector<Variable> variables;
  for (const GradientAndVariable& entry : gradients) {
    expect_gradient(who, variables.size(), entry);
    variables.push_back(entry.variable);
  }
  expect_variables(who, variables, variables[0].graph());
  return variables[0].graph();
}

}  // namespace ebb::train
