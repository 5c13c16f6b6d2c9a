// Reordering a Tensor's axes, with no graph.
#pragma once

#include <vector>

#include "ebb/tensor.h"

namespace ebb::io {

/// Axis i of the result is `axes[i]`, which must be a permutation. Any dtype.
Tensor permute_axes(const Tensor& tensor, const std::vector<int>& axes);

}  // namespace ebb::io
