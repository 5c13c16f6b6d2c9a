// Running a user's op.
#pragma once

#include <vector>

#include "graph/node.h"

namespace ebb {

/// The outputs of `node`, checked against its inferred types. Any failure becomes an Error that
/// names it.
std::vector<Tensor> call_custom_op(const Node& node, const std::vector<Tensor>& inputs);

}  // namespace ebb
