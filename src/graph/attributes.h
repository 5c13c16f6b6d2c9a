// Checking an operation's attributes against its definition.
#pragma once

#include <string>

#include "graph/node.h"

namespace ebb {

std::string kind_of(const Attr& attr);  ///< "an int", "a list of strings"

/// Gives `node` the attributes `given`, and the defaults for the rest.
void set_attrs(Node& node, const Attrs& given, const Signature& op);

/// Checks those that follow from the inputs and outputs, such as T and N, if any were given.
void check_derived_attrs(const Node& node, const Signature& op);

}  // namespace ebb
