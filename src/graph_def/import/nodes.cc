#include "graph_def/import/nodes.h"

#include <algorithm>

#include "graph_def/import/node.h"
#include "graph_def/signatures.h"
#include "tensor/fail.h"

namespace ebb::graph_def {

ImportedNodes::ImportedNodes(ImportState& state, const NodeDefs& nodes,
                             std::map<std::string, Output, std::less<>> arguments)
    : state_(state), arguments_(std::move(arguments)) {
  const auto is_argument = [&](const InputName& name) {
    return name.arg.empty() && arguments_.contains(name.node);
  };
  const std::vector<int> order = sorted_nodes(nodes, is_argument);
  auto used = types_as_used(nodes);
  for (const proto::NodeDef& one : nodes) entries_.emplace(one.name(), Entry{&one});
  for (const int position : order) {
    const proto::NodeDef& next = nodes[position];
    Outputs inputs;
    std::vector<Operation> controls;
    try {
      for (const std::string& text : next.input()) {
        const InputName name(text);
        if (is_argument(name) ? name.is_control() : is_back_edge(*entry(name.node).node)) continue;
        name.is_control() ? controls.push_back(node(name.node).op) : inputs.push_back(output(name));
      }
    } catch (const Error& error) {
      throw Error(error.code(), about_node(next, error.what()));
    }
    const auto types = used.find(next.name());
    entries_.at(next.name()).imported = import_node(
        state, next, inputs, controls, types == used.end() ? DataTypes() : types->second);
  }
}

const ImportedNodes::Entry& ImportedNodes::entry(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail("no node is named \"{}\".", name);
  return found->second;
}

const Imported& ImportedNodes::node(std::string_view name) const {
  return entry(name).imported.value();
}

Output ImportedNodes::output(const InputName& name) const {
  if (const auto found = arguments_.find(name.node);
      name.arg.empty() && found != arguments_.end()) {
    return found->second;
  }
  const proto::NodeDef& producer = *entry(name.node).node;
  int64_t index = name.index;
  if (const proto::OpDef* signature =
          name.arg.empty() ? nullptr : state_.signature(producer.op())) {
    const Args& args = signature->output_arg();
    const auto arg = std::ranges::find_if(args, [&](auto& one) { return one.name() == name.arg; });
    if (arg == args.end()) fail("\"{}\" has no output \"{}\".", name.node, name.arg);
    for (auto before = args.begin(); before != arg; ++before) {
      index += std::ssize(types_of(producer, *signature, *before));
    }
  }
  const Outputs& outputs = node(name.node).outputs;
  if (index < 0 || index >= std::ssize(outputs)) {
    fail("its input \"{}:{}\" is missing: that {} has {} output{}.", name.node, index,
         producer.op(), outputs.size(), outputs.size() == 1 ? "" : "s");
  }
  return outputs[index];
}

}  // namespace ebb::graph_def
