// Checking what optimizers and layers are given. `who` starts each message.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ebb/optimizers.h"

namespace ebb::train {

[[noreturn]] void reject(std::string_view who, const std::string& why);  ///< As kInvalidArgument.

std::optional<Tensor> literal_tensor(const Input& input);  ///< Nothing if it holds an Output.
/// The number that `input` is, or nothing if it is an Output. Throws if it is neither.
std::optional<double> literal_number(std::string_view who, std::string_view name,
                                     const Input& input);
/// `input`, a number or a scalar float Output of `graph`, as a float64 scalar.
Output wide_scalar(std::string_view who, std::string_view name, const Graph& graph,
                   const Input& input);

/// And finite.
void expect_non_negative(std::string_view who, std::string_view name, double value);
/// In [0, 1).
void expect_fraction(std::string_view who, std::string_view name, double value);
void expect_at_least(std::string_view who, std::string_view name, int64_t value, int64_t least);
void expect_learning_rate(std::string_view who, const Input& rate);

/// Throws unless `variables` are distinct floats of `graph`.
void expect_variables(std::string_view who, const std::vector<Variable>& variables,
                      const Graph& graph);
/// Throws unless entry `index` of a list has a float variable, and a gradient that fits it.
void expect_gradient(std::string_view who, size_t index, const GradientAndVariable& entry);
/// Throws unless there are some, for such variables, and each gradient fits. Gives their graph.
Graph expect_gradients(std::string_view who, const std::vector<GradientAndVariable>& gradients);

}  // namespace ebb::train
