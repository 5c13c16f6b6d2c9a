// Standing in for a node that Ebb cannot run.
#include "graph/opaque.h"

#include <algorithm>
#include <set>

#include "graph_def/encoding.h"
#include "graph_def/import/conversion.h"
#include "graph_def/import/node.h"
#include "graph_def/marks.h"

namespace ebb::graph_def {
namespace {

// TensorFlow's ops name their attributes alike, so these usually give the outputs' types.
DataTypes guessed_types(const proto::NodeDef& node, const Outputs& inputs, DataTypes types) {
  for (const char* name : {"output_types", "Tout", "dtypes", "component_types", "OUT_TYPE"}) {
    const proto::AttrValue* listed = find_attr(node, nullptr, name);
    for (int i = 0; listed != nullptr && i < listed->list().type_size(); ++i) {
      if (i == std::ssize(types)) types.push_back(proto::DT_INVALID);
      if (types[i] == proto::DT_INVALID) types[i] = listed->list().type(i);
    }
  }
  const proto::AttrValue* shapes = find_attr(node, nullptr, "_output_shapes");
  const size_t least = shapes != nullptr ? shapes->list().shape_size() : 1;
  types.resize(std::max(types.size(), least), proto::DT_INVALID);

  proto::DataType usual = inputs.empty() ? proto::DT_FLOAT : type_of(Access::edge(inputs[0]));
  for (const char* name : {"T", "dtype", "Tout", "out_type"}) {
    const proto::AttrValue* type = find_attr(node, nullptr, name);
    if (type != nullptr && type->has_type()) usual = type->type();
  }
  for (proto::DataType& type : types) type = without_ref(type == proto::DT_INVALID ? usual : type);
  return types;
}

DataTypes opaque_output_types(const ImportState& state, const proto::NodeDef& node,
                              const Outputs& inputs, const DataTypes& types_as_used) {
  const proto::OpDef* signature = state.signature(node.op());
  if (signature == nullptr) return guessed_types(node, inputs, types_as_used);
  return types_of(node, *signature, signature->output_arg());
}

Shape declared_shape(const proto::NodeDef& node, int index) {
  for (const char* name : {"_output_shapes", "output_shapes"}) {
    const proto::AttrValue* shapes = find_attr(node, nullptr, name);
    if (shapes != nullptr && index < shapes->list().shape_size()) {
      return to_shape(shapes->list().shape(index));
    }
  }
  return Shape::unknown();
}

void add_called_functions(const ImportState& state, const proto::NodeDef& root,
                          proto::GraphDef& graph) {
  std::set<std::string_view> seen;
  for (std::vector<const proto::NodeDef*> pending{&root}; !pending.empty();) {
    const proto::NodeDef& node = *pending.back();
    pending.pop_back();
    std::set<std::string_view> names{node.op()};
    for (const auto& [key, value] : node.attr()) {
      if (value.has_func()) names.insert(value.func().name());
      for (const auto& function : value.list().func()) names.insert(function.name());
    }
    for (const std::string_view name : names) {
      const auto found = state.functions.find(name);
      if (found == state.functions.end() || !seen.insert(name).second) continue;
      *graph.mutable_library()->add_function() = *found->second;
      for (const proto::NodeDef& inner : found->second->node_def()) pending.push_back(&inner);
    }
  }
}

}  // namespace

Operation import_opaque(ImportState& state, const proto::NodeDef& node, const Outputs& inputs,
                        const DataTypes& types_as_used, const std::string& reason) {
  const DataTypes types = opaque_output_types(state, node, inputs, types_as_used);
  Types outputs;
  for (const proto::DataType type : types) {
    if (type == proto::DT_VARIANT) {
      outputs.push_back({DType::kFloat32, Shape::unknown(), {}, true});
    } else {  // A string stands in for a dtype that Ebb lacks.
      const auto index = static_cast<int>(outputs.size());
      outputs.push_back({to_dtype(type).value_or(DType::kString), declared_shape(node, index)});
    }
  }
  proto::GraphDef original;
  *original.add_node() = node;
  add_called_functions(state, node, original);
  ++state.opaque_count;
  return add_opaque(state.graph, node.op(), inputs, outputs, reason,
                    {{kOriginalAttr, to_binary(original)},
                     {kTypesAttr, std::vector<int64_t>(types.begin(), types.end())}});
}

}  // namespace ebb::graph_def
