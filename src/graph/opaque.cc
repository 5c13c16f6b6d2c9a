#include "graph/opaque.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "graph/emit.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

Types infer_opaque(const Signature& op) {
  const auto& dtypes = op.attr<std::vector<DType>>("dtypes");
  const auto& shapes = op.attr<std::vector<Shape>>("shapes");
  const auto& lists = op.attr<std::vector<bool>>("lists");
  Types types;
  for (size_t i = 0; i < dtypes.size(); ++i) types.push_back({dtypes[i], shapes[i], {}, lists[i]});
  return types;
}

AttrDefs opaque_attrs() {
  return {required<std::vector<DType>>("dtypes"), required<std::vector<Shape>>("shapes"),
          required<std::vector<bool>>("lists"), required<std::string>("reason")};
}

// Not registered, so that Graph::add() still refuses the type. Its role lets it take lists.
const OpDef& opaque_def(const std::string& type) {
  static std::mutex mutex;
  static auto* const kDefs = new std::map<std::string, OpDef>();  // Graphs may outlive statics.
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = kDefs->try_emplace(type);
  if (is_new) {
    entry->second = {.type = entry->first,
                     .inputs = at_least(0),
                     .role = Role::kList,
                     .attrs = opaque_attrs,
                     .infer = infer_opaque};
  }
  return entry->second;
}

}  // namespace

Operation add_opaque(const Graph& graph, const std::string& type, const Outputs& inputs,
                     const Types& outputs, const std::string& reason, Attrs attrs) {
  std::vector<DType> dtypes;
  std::vector<Shape> shapes;
  std::vector<bool> lists;
  for (const Type& output : outputs) {
    dtypes.push_back(output.dtype);
    shapes.push_back(output.shape);
    lists.push_back(output.list);
  }
  attrs.insert({{"dtypes", dtypes}, {"shapes", shapes}, {"lists", lists}, {"reason", reason}});
  Context context = Access::context(graph);
  // The rule of a built-in op of that type would take it for one of its own.
  if (!reason.empty()) context.gradient_overrides[type] = "opaque " + type;
  const Scope scope = Access::enter(graph, std::move(context));
  return add_op(graph, opaque_def(type), inputs, attrs);
}

bool is_opaque(const Node& node) { return node.def->infer.function == infer_opaque; }

void fail_opaque(std::vector<const Node*> nodes) {
  constexpr size_t kMostNames = 3;
  std::ranges::sort(nodes, {}, &Node::id);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  std::map<std::string_view, std::vector<const Node*>> by_type;
  for (const Node* node : nodes) by_type[node->def->type].push_back(node);

  std::string lines;
  for (const auto& [type, all] : by_type) {
    lines += fmt::format("\n  {}", type);
    for (size_t i = 0; i < std::min(all.size(), kMostNames); ++i) {
      lines += fmt::format("{} \"{}\"", i == 0 ? "" : ",", name_of(*all[i]));
    }
    if (all.size() > kMostNames) lines += fmt::format(" and {} more", all.size() - kMostNames);
    const auto& reason = std::get<std::string>(*all[0]->find_attr("reason"));
    if (!reason.empty()) lines += ": " + reason;
  }
  fail(Error::Code::kUnimplemented,
       "This run needs operations that Ebb cannot run. Feed their outputs, or fetch what does not "
       "depend on them.{}",
       lines);
}

}  // namespace ebb
