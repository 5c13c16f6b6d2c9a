// Where operations run. The one device so far is this process's CPU.
#pragma once

#include "graph/node.h"

namespace ebb {

/// Throws kUnavailable if `node`, or an operation it is colocated with, is placed anywhere else.
void check_placement(const Node& node);

}  // namespace ebb
