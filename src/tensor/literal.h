// Giving a number that the user wrote the dtype it is needed in.
#pragma once

#include <optional>

#include "ebb/tensor.h"

namespace ebb {

/// `literal` as `dtype`. Floats round; integers and bools must be exact, or the result is empty.
std::optional<Tensor> convert_literal(const Tensor& literal, DType dtype);

}  // namespace ebb
