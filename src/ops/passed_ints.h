// Following the elements of small integer tensors through ops that move them: see Type::ints.
#pragma once

#include "graph/signature.h"
#include "ir/builder.h"

namespace ebb::ops {

/// The known elements of input `i` that lie in `region`; empty if it has none.
SomeInts ints_in_region(const Signature& op, int i, const ir::Region& region);
/// The same for `count` entries along one axis.
SomeInts ints_along(const Signature& op, int i, int axis, int64_t begin, int64_t count);
/// The elements of the first `parts` inputs, joined along `axis` into the shape `result`.
SomeInts joined_ints(const Signature& op, int parts, int axis, const Shape& result);

}  // namespace ebb::ops
