// Op types by name.
#pragma once

#include <string_view>
#include <vector>

#include "graph/op_def.h"

namespace ebb {

using OpDefs = std::vector<const OpDef*>;

/// Every built-in op. Defined in src/ops/table.cc, so that static linking keeps them all.
OpDefs builtin_ops();

/// `gradient`, shaped like the result of an elementwise op, summed over the axes along which the op
/// broadcast its input `x`. Defined in src/ops, since it emits ops.
Output sum_to_shape_of(const Output& gradient, const Output& x);
/// Whether `op` certainly did not broadcast its input `i`, as far as static shapes tell.
bool is_unbroadcast(const Operation& op, int i);

const OpDef& find_op(std::string_view type);  ///< Throws kNotFound.

}  // namespace ebb
