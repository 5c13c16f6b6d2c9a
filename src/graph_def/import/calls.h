// Calls of functions, which are inlined.
#pragma once

#include "graph_def/import/conversion.h"

namespace ebb::graph_def {

/// Throws if the library lacks it.
const proto::FunctionDef& function_called(const Conversion& c, const proto::NameAttrList& name);

struct Inlined {
  Outputs results;
  std::vector<Operation> effects;
};

/// Adds the function's nodes in this thread's scopes.
Inlined inline_function(const Conversion& c, const proto::NameAttrList& call, const Outputs& given);

}  // namespace ebb::graph_def
