// Operations that came from a file and that Ebb cannot run. They stand in the way only of a run
// that needs them.
#pragma once

#include <string>
#include <vector>

#include "graph/node.h"

namespace ebb {

/// `type` may be any, a built-in one too. `reason` is empty if Ebb has no such op at all. The names
/// of `attrs` start with "_".
Operation add_opaque(const Graph& graph, const std::string& type, const Outputs& inputs,
                     const Types& outputs, const std::string& reason, Attrs attrs);

bool is_opaque(const Node& node);

/// Throws kUnimplemented, naming every type among `nodes`, which may repeat.
[[noreturn]] void fail_opaque(std::vector<const Node*> nodes);

}  // namespace ebb
