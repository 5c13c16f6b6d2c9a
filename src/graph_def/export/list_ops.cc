// Lists. One of Ebb's gradient lists has any length, and TensorFlow's are first made long enough.
#include "graph_def/export/writer.h"

namespace ebb::graph_def {
namespace {

proto::DataType item_type(const Type& like) {
  return like.list ? proto::DT_VARIANT : to_proto(like.dtype);
}

Ref item_shape(Writer& w, const Shape& shape) {
  if (!shape.has_rank()) return w.constant(-1);
  return w.constant(Tensor({shape.rank()}, shape.to_vector()).cast(DType::kInt32));
}

AttrValues of_items(const Writer& w) {
  return {{"element_dtype", to_attr_value(w.node().outputs[0].dtype)}};
}
Ref narrow(Writer& w, int input) { return w.cast(w.input(input), proto::DT_INT32); }
Ref list_length(Writer& w, const Ref& list) { return w.add("TensorListLength", {list}); }

Refs write_list_sum(Writer& w, const Ref& a, const Ref& b) {
  const Ref length = w.add("Maximum", {list_length(w, a), list_length(w, b)});
  return w.finish("AddN",
                  {w.add("TensorListResize", {a, length}), w.add("TensorListResize", {b, length})});
}

Refs write_list_pick(Writer& w) {
  const Edge index = w.node().inputs[1];
  const Type& like = w.node().outputs[0];
  if (like.list) {
    if (index.type().ints != SomeInts{0}) inexpressible("it is the gradient of a list of lists.");
    const Ref padded = w.add("TensorListPushBack", {w.input(0), empty_list(w, {like.dtype, {}})});
    return w.finish("TensorListGetItem", {padded, narrow(w, 1), w.constant(-1)},
                    {{"element_dtype", type_attr(proto::DT_VARIANT)}});
  }
  const Ref at = narrow(w, 1), end = w.add("AddV2", {at, w.constant(1)});
  const Ref length = w.add("Maximum", {list_length(w, w.input(0)), end});
  const Ref padded = w.add("TensorListResize", {w.input(0), length});
  return w.finish("TensorListGetItem", {padded, at, w.add("Shape", {w.input(2)})}, of_items(w));
}

// TensorFlow can erase an element only by writing zeros. The gradient of a write picks the same
// element just before, and so has its shape.
std::optional<Edge> erased_item(const Node& erase) {
  const Node& before = *erase.graph->nodes[erase.id - 1];
  const bool same = before.def->type == "ListPick" && before.inputs[0] == erase.inputs[0] &&
                    before.inputs[1] == erase.inputs[1];
  return same ? std::optional(before.inputs[2]) : std::nullopt;
}

Refs write_list_erase(Writer& w) {
  const std::optional<Edge> item = erased_item(w.node());
  if (!item) inexpressible("it is a second derivative of a write to a list.");
  return w.finish("TensorListSetItem",
                  {w.input(0), w.input(1), w.add("ZerosLike", {w.value(*item)})},
                  {{"resize_if_index_out_of_bounds", to_attr_value(true)}});
}

Refs write_list_join(Writer& w) {
  const Ref sizes = narrow(w, 1), length = w.add("GatherV2", {sizes, w.constant(0), w.constant(0)});
  const Ref each =
      w.add("Slice", {sizes, w.constant(Tensor({1}, {1})), w.constant(Tensor({1}, {-1}))});
  return w.finish("TensorListStack", {w.add("TensorListResize", {w.input(0), length}), each},
                  of_items(w));
}

Refs write_list_concat(Writer& w) {
  const Ref each = w.add("ConcatV2", {w.constant(Tensor({1}, {-1})), narrow(w, 1), w.constant(0)});
  const Ref no_lengths = w.constant(Tensor::zeros(DType::kInt64, {0}));
  return w.finish("TensorListConcatV2", {w.input(0), each, no_lengths}, of_items(w));
}

Refs write_list_resize(Writer& w) {
  Ref size = narrow(w, 1);
  if (std::get<bool>(*w.node().find_attr("open"))) {
    size = w.add("Minimum", {size, list_length(w, w.input(0))});
  }
  return w.finish("TensorListResize", {w.input(0), size});
}

}  // namespace

Ref empty_list(Writer& w, const Type& like) {
  const Ref unknown = w.constant(-1);
  return w.add("EmptyTensorList", {unknown, unknown},
               {{"element_dtype", type_attr(item_type(like))}});
}

Ref list_item(Writer& w, const Ref& list, const Ref& index, const Type& like) {
  return w.add("TensorListGetItem", {list, index, item_shape(w, like.list ? Shape() : like.shape)},
               {{"element_dtype", type_attr(item_type(like))}});
}

Ref with_list_item(Writer& w, const Ref& list, const Ref& index, const Ref& item) {
  return w.add("TensorListSetItem", {list, index, item},
               {{"resize_if_index_out_of_bounds", to_attr_value(true)}});
}

std::vector<Edge> list_op_needs(const Node& node) {
  std::vector<Edge> needs = node.inputs;
  if (node.def->type != "ListErase") return needs;
  if (const std::optional<Edge> item = erased_item(node)) needs.push_back(*item);
  return needs;
}

Refs write_list_op(Writer& w) {
  const Node& node = w.node();
  const std::string_view type = node.def->type;
  const Shape& shape = node.outputs[0].shape;
  if (type == "TensorListReserve") {
    return w.finish(type, {item_shape(w, without_first_axis(shape)), w.input(0)}, of_items(w));
  }
  if (type == "TensorListSetItem") {
    const bool grows = node.inputs[0].node->def->type == "ListZeros";
    return w.finish(type, {w.input(0), w.input(1), w.input(2)},
                    {{"resize_if_index_out_of_bounds", to_attr_value(grows)}});
  }
  if (type == "TensorListGetItem") {
    return w.finish(type, {w.input(0), w.input(1), item_shape(w, shape)}, of_items(w));
  }
  if (type == "TensorListStack") {
    return w.finish(type, {w.input(0), item_shape(w, without_first_axis(shape))}, of_items(w));
  }
  if (type == "TensorListLength") return w.finish(type, {w.input(0)});
  if (type == "TensorListResize") return write_list_resize(w);
  if (type == "ListCast") return w.finish("Identity", {w.input(0)});
  if (type == "ListZeros")
    return w.finish("EmptyTensorList", {w.constant(-1), w.constant(-1)}, of_items(w));
  if (type == "ListSplit") return w.finish("TensorListFromTensor", {w.input(0), w.constant(-1)});
  if (type == "ListAdd") return write_list_sum(w, w.input(0), w.input(1));
  if (type == "ListFill") return write_list_sum(w, w.input(0), w.add("ZerosLike", {w.input(1)}));
  if (type == "ListPick") return write_list_pick(w);
  if (type == "ListErase") return write_list_erase(w);
  if (type == "ListJoin") return write_list_join(w);
  if (type == "ListConcat") return write_list_concat(w);
  inexpressible("it works on a list of lists, or is a second derivative of a list.");
}

}  // namespace ebb::graph_def
