// The steps that make a node of an op, its inputs and its attributes.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "graph/given_attrs.h"
#include "graph/node.h"

namespace ebb {

/// What a new operation is made from.
struct Recipe {
  const OpDef& def;
  std::span<const Output* const> inputs;
  const GivenAttrs& attrs;
  std::string_view name = {};
  const Tensor* constant = nullptr;  ///< A Const's value, in place of `attrs`, which cost more.
};

/// Gives `node`, which has its graph, op and Context, the inputs and attributes. Returns how many
/// attributes its op declares: those come first, in the order of the declaration.
size_t connect(Node& node, const Recipe& recipe);

/// Gives `node` the types of its outputs, from what the graph knows before anything runs.
void infer_types(Node& node);

Type type_of_constant(const Tensor& value);
/// Its elements, if the graph knows them all before anything runs.
std::optional<Tensor> known_value(Edge edge);

/// Throws an Error that names `node` and its inputs, as Signature::fail() does.
[[noreturn]] void refuse(const Node& node, Error::Code code, const std::string& message);
template <class... Args>
[[noreturn]] void refuse(const Node& node, fmt::format_string<Args...> format, Args&&... args) {
  refuse(node, Error::Code::kInvalidArgument, fmt::vformat(format, fmt::make_format_args(args...)));
}

}  // namespace ebb
