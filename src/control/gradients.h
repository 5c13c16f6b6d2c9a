// The gradient of a loop is a loop, and that of a branch is a branch, so each has one in turn.
#pragma once

#include <vector>

#include "ebb/gradients.h"

namespace ebb::control {

Gradients loop_gradient(const Operation& op, const Gradients& dys, const std::vector<bool>& wanted);
/// Also of a Call.
Gradients branch_gradient(const Operation& op, const Gradients& dys,
                          const std::vector<bool>& wanted);

}  // namespace ebb::control
