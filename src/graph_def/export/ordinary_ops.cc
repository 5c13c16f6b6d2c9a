// Operations that are one node: those that TensorFlow has too, custom ones and opaque ones.
#include <algorithm>

#include "graph_def/encoding.h"
#include "graph_def/export/writer.h"
#include "graph_def/marks.h"
#include "graph_def/signatures.h"

namespace ebb::graph_def {
namespace {

// The input that must be a vector for TensorFlow, where Ebb also takes a scalar; or -1.
int vector_input(std::string_view type) {
  static const auto& kInputs = *new std::map<std::string_view, int>{
      {"Fill", 0},
      {"RandomUniform", 0},
      {"RandomStandardNormal", 0},
      {"TruncatedNormal", 0},
      {"Reshape", 1},
      {"BroadcastTo", 1},
      {"ReverseV2", 1},
      {"Tile", 1},
      {"ScatterNd", 2},
  };
  const auto found = kInputs.find(type);
  return found == kInputs.end() ? -1 : found->second;
}

Refs inputs_as_written(Writer& w) {
  Refs inputs;
  for (const Edge input : w.node().inputs) inputs.push_back(w.written().values.at(input));
  return inputs;
}

Refs write_assert(Writer& w) {
  const auto& message = std::get<std::string>(*w.node().find_attr("_message"));
  return w.finish("Assert", {w.input(0), w.constant(message), w.input(1)});
}

// In inference, TensorFlow leaves the outputs for the moments that it used unset.
Refs write_batch_norm(Writer& w, const Refs& inputs, const AttrValues& attrs) {
  Refs outputs = w.finish("FusedBatchNormV3", inputs, attrs);
  if (!attrs.at("is_training").b()) std::copy_n(inputs.begin() + 3, 2, outputs.begin() + 3);
  return outputs;
}

// If the result is as large as input 2, TensorFlow reuses that one's memory and clears it before
// reading it, unless a later node still holds it.
Refs write_max_pool_pick(Writer& w, const Refs& inputs, const AttrValues& attrs) {
  const Ref result = w.add("MaxPoolGradGrad", inputs, attrs);
  const Ref holder = w.add("DeepCopy", {inputs[2]}, {}, {result.node});
  return w.finish("Identity", {result}, {}, {holder.node});
}

// For an empty batch, TensorFlow leaves the result unset.
Refs write_depthwise_filter_gradient(Writer& w, const Refs& inputs, const AttrValues& attrs) {
  const std::string_view type = w.node().def->type;
  if (w.node().inputs[2].type().shape.elements() > 0) return w.finish(type, inputs, attrs);
  const Ref result = w.add(type, inputs, attrs);
  const Ref batch = w.add("GatherV2", {w.add("Shape", {inputs[2]}), w.constant(0), w.constant(0)});
  const Ref is_set = w.add("Greater", {batch, w.constant(0)});
  return w.finish("SelectV2", {is_set, result, w.add("ZerosLike", {result})});
}

// TensorFlow refuses a system with fewer rows than bands, so this adds two that change nothing.
Refs write_banded_solve(Writer& w, const Refs& inputs, const AttrValues& attrs) {
  if (size_or_unknown(w.node().outputs[0].shape, -2) >= 2) {
    return w.finish("BandedTriangularSolve", inputs, attrs);
  }
  const auto padded = [&](const Ref& x, int from_end, int value) {
    const Ref rank = w.add("Rank", {x}), axis = w.add("Sub", {rank, w.constant(from_end)});
    const Ref after = w.add("OneHot", {axis, rank, w.constant(2), w.constant(0)});
    const Ref amounts =
        w.add("Pack", {w.add("ZerosLike", {after}), after}, {{"axis", to_attr_value(int64_t{1})}});
    return w.add("PadV2", {x, amounts, w.cast(w.constant(value), x.type)});
  };
  const Ref longer =
      w.add("BandedTriangularSolve", {padded(inputs[0], 1, 1), padded(inputs[1], 2, 0)}, attrs);
  const auto three = [&](int a, int b, int c) { return w.constant(Tensor({3}, {a, b, c})); };
  return w.finish(
      "StridedSlice", {longer, three(0, 0, 0), three(0, -2, 0), three(1, 1, 1)},  // [..., :-2, :]
      {{"ellipsis_mask", to_attr_value(int64_t{1})}, {"end_mask", to_attr_value(int64_t{4})}});
}

}  // namespace

Refs write_ordinary_op(Writer& w) {
  const Node& node = w.node();
  const std::string_view type = node.def->type;
  if (type == "Assert") return write_assert(w);
  const proto::OpDef* signature = find_signature(type);
  if (signature == nullptr) inexpressible("TensorFlow has no such op.");

  Refs inputs;
  for (const Edge input : node.given_inputs()) {
    const Ref& ref = w.written().values.at(input);
    const bool passes_handle = ref.type == proto::DT_RESOURCE && type.starts_with("Identity");
    inputs.push_back(passes_handle ? ref : w.value(input));
  }
  if (const int i = vector_input(type); i >= 0) {
    const Shape& shape = node.inputs[i].type().shape;
    if (shape == Shape()) inputs[i] = w.add("Pack", {inputs[i]});
  }

  AttrValues attrs;
  for (const auto& declared : signature->attr()) {
    const Attr* value = node.find_attr(declared.name());
    // The hints grad_a and the like are recent, and earlier releases would refuse them.
    if (value == nullptr || declared.name().starts_with("grad_")) continue;
    const auto is_typed_by = [&](const auto& arg) {
      return arg.type_attr() == declared.name() || arg.type_list_attr() == declared.name();
    };
    if (std::ranges::none_of(signature->input_arg(), is_typed_by)) {
      attrs.emplace(declared.name(), to_attr_value(*value));
    }
  }
  if (type == "FusedBatchNormV3") return write_batch_norm(w, inputs, attrs);
  if (type == "MaxPoolGradGrad") return write_max_pool_pick(w, inputs, attrs);
  if (type == "DepthwiseConv2dNativeBackpropFilter")
    return write_depthwise_filter_gradient(w, inputs, attrs);
  if (type == "BandedTriangularSolve") return write_banded_solve(w, inputs, attrs);
  return w.finish(type, inputs, std::move(attrs));
}

Refs write_custom_op(Writer& w) {
  proto::NodeDef def;
  def.set_op(std::string(w.node().def->type));
  for (const auto& [name, value] : w.node().attrs)
    (*def.mutable_attr())[name] = to_attr_value(value);
  Refs inputs;
  for (const Edge input : w.node().inputs) inputs.push_back(w.value(input));
  DataTypes types;
  for (const Type& output : w.node().outputs) types.push_back(to_proto(output.dtype));
  return w.finish_as_given(std::move(def), inputs, types);
}

Refs write_opaque_op(Writer& w) {
  const Node& node = w.node();
  proto::GraphDef original =
      parse_binary(std::get<std::string>(*node.find_attr(kOriginalAttr)), "It");
  if (node.function() != nullptr) inexpressible("it is an opaque operation in a loop or a branch.");
  if (is_back_edge(original.node(0))) inexpressible("it closes a loop of TensorFlow 1's kind.");
  w.library().MergeFrom(original.library());
  const auto& listed = std::get<std::vector<int64_t>>(*node.find_attr(kTypesAttr));
  DataTypes types;
  for (const int64_t type : listed) types.push_back(static_cast<proto::DataType>(type));
  return w.finish_as_given(std::move(*original.mutable_node(0)), inputs_as_written(w), types);
}

}  // namespace ebb::graph_def
