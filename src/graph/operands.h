// The inputs that the arguments of emit() stand for.
#pragma once

#include <array>
#include <span>

#include "graph/emit.h"
#include "graph/node.h"

namespace ebb {

/// Adds constants as needed, within the caller's Transaction. It takes no handle to what `args`
/// name, and allocates nothing itself.
class ResolvedArgs {
 public:
  ResolvedArgs(GraphState& graph, std::string_view type, std::initializer_list<Arg> args);
  ResolvedArgs(const ResolvedArgs&) = delete;
  ResolvedArgs& operator=(const ResolvedArgs&) = delete;

  std::span<const Output* const> outputs() const { return {outputs_.data(), size_}; }

 private:
  static constexpr size_t kMost = 6;  // A longer list is made as Outputs.
  std::array<const Output*, kMost> outputs_;
  std::array<Output, kMost> added_;
  size_t size_ = 0;
};

/// As graph_of().
GraphState& state_of(std::string_view type, std::initializer_list<Arg> args);

/// Within a Transaction. `value` must not be borrowed.
Output add_constant(GraphState& graph, const Tensor& value);

}  // namespace ebb
