// The reference back end: one primitive at a time on Eigen tensors, written to be plainly right.
#pragma once

#include <memory>
#include <span>

#include "plan/backend.h"

namespace ebb::reference {

/// The value of any node but an Input, as a dense Tensor that borrows nothing; for a Check, a
/// Tensor that holds nothing. Throws ir::Failure.
Tensor evaluate(const ir::Node& node, std::span<const Tensor> operands);

std::unique_ptr<plan::Backend> make_backend();

}  // namespace ebb::reference
