#include "graph_def/marks.h"

#include <algorithm>
#include <array>

#include "autodiff/custom_gradient.h"
#include "graph/opaque.h"
#include "graph_def/order.h"

namespace ebb::graph_def {
namespace {

// The start of a chain of identities, which calls `visit` with each of them.
Edge through_identities(Edge edge, const auto& visit) {
  while ((edge.node->def->type == "Identity" || edge.node->def->type == "IdentityN") &&
         !is_opaque(*edge.node)) {
    visit(*edge.node);
    edge = edge.node->inputs[edge.index];
  }
  return edge;
}

}  // namespace

bool is_kept_attr(std::string_view name) {
  constexpr auto kOwn = std::to_array<std::string_view>(
      {kResourceAttr, kOriginalAttr, kTypesAttr, kTrainableAttr, kInitializerAttr, kLatestAttr,
       kColocationAttr, "_output_shapes", autodiff::kStandIns, autodiff::kGradientNodes,
       autodiff::kGradientOutputs});
  return name.starts_with('_') && std::ranges::find(kOwn, name) == kOwn.end();
}

std::optional<Handle> find_handle(Edge edge) {
  std::vector<Operation> controls;
  edge = through_identities(edge, [&](const Node& node) {
    for (Node* control : node.context->controls) controls.push_back(Access::operation(*control));
  });
  if (edge.node->def->role == Role::kAssign) {
    controls.push_back(Access::operation(*edge.node));
    edge = edge.node->inputs[0];
  }
  if (edge.node->role() != Role::kVariable) return std::nullopt;
  return Handle{Access::variable(*edge.node), std::move(controls)};
}

bool is_resource(const Node& variable) { return variable.find_attr(kResourceAttr) != nullptr; }

proto::DataType type_of(Edge edge) {
  if (edge.type().list) return proto::DT_VARIANT;
  // Only these can stand for something else, which spares the rest the walk.
  if (edge.type().dtype == DType::kString || edge.node->depends_on_variable) {
    const Edge source = through_identities(edge, [](const Node& /*node*/) {});
    if (source.node->role() == Role::kVariable && is_resource(*source.node)) {
      return proto::DT_RESOURCE;
    }
    if (is_opaque(*source.node)) {
      const auto& types = std::get<std::vector<int64_t>>(*source.node->find_attr(kTypesAttr));
      return static_cast<proto::DataType>(types[source.index]);
    }
  }
  return to_proto(edge.type().dtype);
}

}  // namespace ebb::graph_def
