#include "graph_def/import/calls.h"

#include <algorithm>

#include "graph_def/import/nodes.h"

namespace ebb::graph_def {
namespace {

// Its nodes, with the caller's attributes in the place of placeholders; empty if it has none.
std::optional<NodeDefs> instantiated(ImportState& state, const proto::FunctionDef& function,
                                     const proto::NameAttrList& call) {
  if (function.signature().attr().empty()) return std::nullopt;
  proto::NodeDef caller;
  *caller.mutable_attr() = call.attr();
  NodeDefs nodes = function.node_def();
  for (proto::NodeDef& node : nodes) {
    for (auto& [name, value] : *node.mutable_attr()) {
      if (!value.has_placeholder()) continue;
      const auto* given = find_attr(caller, &function.signature(), value.placeholder());
      if (given == nullptr) fail("the attribute \"{}\" is required.", value.placeholder());
      state.spend(static_cast<int64_t>(given->ByteSizeLong()));
      value = *given;
    }
  }
  return nodes;
}

class CallDepth {
 public:
  CallDepth(ImportState& state, const std::string& name) : calls_(state.calls) {
    constexpr size_t kDeepest = 64;
    if (std::ranges::count(calls_, name) > 0)
      unsupported("the function \"{}\" calls itself.", name);
    if (calls_.size() == kDeepest) unsupported("its functions nest over {} deep.", kDeepest);
    calls_.push_back(name);
  }
  CallDepth(const CallDepth&) = delete;
  CallDepth& operator=(const CallDepth&) = delete;
  ~CallDepth() { calls_.pop_back(); }

 private:
  std::vector<std::string>& calls_;
};

Outputs inline_call(Conversion& c, const proto::NameAttrList& call) {
  Inlined inlined = inline_function(c, call, c.inputs());
  for (const Operation& effect : inlined.effects) c.add_effect(effect);
  return std::move(inlined.results);
}

Outputs convert_call(Conversion& c) { return inline_call(c, c.raw_attr("f").func()); }

}  // namespace

const proto::FunctionDef& function_called(const Conversion& c, const proto::NameAttrList& name) {
  const auto found = c.state().functions.find(name.name());
  if (found == c.state().functions.end()) {
    fail("the function \"{}\" is missing from the library.", name.name());
  }
  return *found->second;
}

Inlined inline_function(const Conversion& c, const proto::NameAttrList& call,
                        const Outputs& given) {
  const proto::FunctionDef& function = function_called(c, call);
  const proto::OpDef& signature = function.signature();
  const CallDepth depth(c.state(), call.name());
  if (signature.input_arg_size() != std::ssize(given)) {
    fail("the function \"{}\" takes {} arguments, not {}.", call.name(), signature.input_arg_size(),
         given.size());
  }
  std::map<std::string, Output, std::less<>> arguments;
  for (int i = 0; i < std::ssize(given); ++i) arguments[signature.input_arg(i).name()] = given[i];
  constexpr int64_t kBytesPerNode = 1024;  // In the graph, besides its attributes.
  c.state().spend(static_cast<int64_t>(function.ByteSizeLong()) +
                  function.node_def_size() * kBytesPerNode);
  const std::optional<NodeDefs> copy = instantiated(c.state(), function, call);
  const NodeDefs& nodes = copy ? *copy : function.node_def();
  const ImportedNodes table(c.state(), nodes, std::move(arguments));

  Inlined inlined;
  for (const auto& result : signature.output_arg()) {
    const auto source = function.ret().find(result.name());
    if (source == function.ret().end()) {
      fail("the function \"{}\" does not give its result \"{}\".", call.name(), result.name());
    }
    inlined.results.push_back(table.output(InputName(source->second)));
  }
  for (const auto& [name, node] : function.control_ret())
    inlined.effects.push_back(table.node(node).op);
  for (const proto::NodeDef& node : nodes) {
    const Imported& imported = table.node(node.name());
    if (imported.outputs.empty()) inlined.effects.push_back(imported.op);
  }
  return inlined;
}

Outputs convert_direct_call(Conversion& c) {
  proto::NameAttrList call;
  call.set_name(c.node().op());
  *call.mutable_attr() = c.node().attr();
  return inline_call(c, call);
}

Converters converters::calls() {
  return {{"PartitionedCall", convert_call}, {"StatefulPartitionedCall", convert_call}};
}

}  // namespace ebb::graph_def
