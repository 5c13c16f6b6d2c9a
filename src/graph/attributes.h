// Checking an operation's attributes against its definition.
#pragma once

#include <string>

#include "graph/given_attrs.h"
#include "graph/node.h"

namespace ebb {

std::string kind_of(const Attr& attr);  ///< "an int", "a list of strings"

/// Gives `node` the attributes `given`, and the defaults for the rest. Returns how many its op
/// declares, which come first.
size_t set_attrs(Node& node, const GivenAttrs& given);

/// Checks those that follow from the inputs and outputs, such as T and N, if any were given.
void check_derived_attrs(const Node& node);

}  // namespace ebb
