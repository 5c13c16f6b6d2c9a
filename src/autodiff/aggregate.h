// Adding up the gradients that reach one value.
#pragma once

#include "ebb/gradients.h"

namespace ebb::autodiff {

/// The sum of one or more `terms` of one shape. It is sparse if they all are.
Output aggregate(const Outputs& terms, Aggregation method);

}  // namespace ebb::autodiff
