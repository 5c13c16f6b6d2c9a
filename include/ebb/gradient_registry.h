// Which function differentiates each op type. The registry belongs to the process, and any thread
// may use it. Nothing leaves it, so what a function refers to must last as long.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ebb/graph.h"

namespace ebb {

/// An empty entry is a gradient that does not flow.
using Gradients = std::vector<std::optional<Output>>;

/// Given one incoming gradient per output of `op`, emits one per input, of that input's dtype and
/// shape: it sums over broadcast axes itself. Unused floating-point outputs arrive as zeros; an
/// output that cannot carry a gradient, such as a string, arrives empty. Higher orders and jvp()
/// differentiate the operations that it adds, which must be linear in `dys`.
using GradientFunction = std::function<Gradients(const Operation& op, const Gradients& dys)>;

/// `name` is an op type, or a name for Graph::override_gradient(). Throws on a second registration.
void register_gradient(const std::string& name, GradientFunction function);
/// Declares that nothing flows back through `type`, as through Floor. Without this or a gradient,
/// differentiating through an op is an error.
void register_no_gradient(const std::string& type);
GradientFunction find_gradient(std::string_view name);  ///< Throws kNotFound if there is none.

}  // namespace ebb
