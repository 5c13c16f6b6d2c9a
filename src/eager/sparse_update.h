// Adding to a few rows of a variable at the cost of those rows.
#pragma once

#include <memory>

#include "eager/kernel_cache.h"

namespace ebb::eager {

/// The variable's value after `node`, a ScatterAdd whose operands suit it. Null if it has to be run
/// on the whole table: that is no more work, or there is an index to report.
std::shared_ptr<Version> update_rows(const Node& node, KernelCache& kernels);

}  // namespace ebb::eager
