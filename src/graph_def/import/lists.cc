// Tensor lists, and optionals, which are lists of one element or none.
//
// TensorFlow's graph does not say what a list's lists or an optional hold. Those are taken for
// float32 until an op reads them as something else.
#include "ops/lists.h"

#include <algorithm>

#include "ebb/control_flow.h"
#include "graph/emit.h"
#include "graph_def/import/conversion.h"

namespace ebb::graph_def {
namespace {

constexpr DType kUntyped = DType::kFloat32;

DType element_dtype(const Output& list) { return Access::edge(list).type().dtype; }

Shape element_shape(const Output& list) { return without_first_axis(list.shape()); }

Output add_list_op(std::string_view type, const Outputs& inputs, const Attrs& attrs = {}) {
  return inputs[0].graph().add(type, inputs, attrs).output(0);
}
Output length_of(const Output& list) { return add_list_op("TensorListLength", {list}); }
Output resized(const Output& list, const Output& size) {
  return add_list_op("TensorListResize", {list, size});
}
Output reserved(const Output& size, DType dtype, const Shape& element = Shape::unknown()) {
  return add_list_op("TensorListReserve", {size},
                     {{"element_dtype", dtype}, {"element_shape", element}});
}

// An input that gives the shape of the elements: the scalar -1, or a vector in which -1 is unknown.
struct ElementShape {
  explicit ElementShape(const Output& input) : sizes(input) {
    const Type& type = Access::edge(input).type();
    if (type.shape == Shape()) {
      is_complete = false;
    } else if (type.shape.is_known()) {
      if (type.shape.elements() > Shape::kMaxRank) {
        fail("its element shape {} must have at most {} sizes.", input, Shape::kMaxRank);
      }
      Dims dims(type.shape.elements(), -1);
      for (size_t i = 0; i < type.ints.size(); ++i) {
        dims[i] = type.ints[i].value_or(-1);
        is_complete &= type.ints[i].value_or(0) >= 0;
      }
      known = dims;
    }
  }

  Output sizes;
  Shape known = Shape::unknown();
  bool is_complete = true;  // As far as the graph tells. An element never written is then zeros.
};

bool holds_lists(const Conversion& c) {
  return c.raw_attr("element_dtype").type() == proto::DT_VARIANT;
}
DType declared_dtype(const Conversion& c) {
  return holds_lists(c) ? kUntyped : c.attr<DType>("element_dtype");
}

// Input 0, with all that is known of its elements.
Output typed_list(const Conversion& c, DType dtype, const Shape& element = Shape::unknown()) {
  const Output list = c.input(0);
  const std::optional<Shape> merged = merge_shapes(element_shape(list), element);
  if (!merged) fail("the elements of {} cannot have the shape {}.", list, element);
  const bool same = dtype == element_dtype(list) && *merged == element_shape(list);
  return same ? list : as_list(list, dtype, *merged);
}

// Element `index` must be absent if `value` is a list.
Output with_element(const Output& list, const Output& index, const Output& value) {
  if (!ops::is_list(value)) return add_list_op("TensorListSetItem", {list, index, value});
  const Output one = add_list_op("ListOfList", {index, as_list(value, kUntyped)});
  return resized(ops::list_add(list, one), length_of(list));
}

Output list_element(const Output& list, const Output& index) {
  const Output untyped = as_list(list, kUntyped);
  return ops::list_pick(untyped, index, untyped);
}

// The sizes of the elements, if absent ones can be zeros.
std::optional<Output> sizes_of_zeros(const Output& list, const ElementShape& given) {
  if (!is_floating(element_dtype(list))) return std::nullopt;
  const Shape known = element_shape(list);
  if (known.is_known()) {
    return constant(list.graph(), Tensor({known.rank()}, known.to_vector()).cast(DType::kInt32));
  }
  return given.is_complete ? std::optional(cast(given.sizes, DType::kInt32)) : std::nullopt;
}

Output element_of(const Conversion& c, const Output& index, const ElementShape& shape) {
  if (holds_lists(c)) return list_element(c.input(0), index);
  const Output list = typed_list(c, declared_dtype(c), shape.known);
  const std::optional<Output> sizes = sizes_of_zeros(list, shape);
  if (!sizes) return add_list_op("TensorListGetItem", {list, index});
  const Output like = zeros(c.graph(), *sizes, element_dtype(list));
  return with_shape(ops::list_pick(list, index, like), element_shape(list));
}

Output stacked(const Conversion& c, const ElementShape& shape) {
  const Output list = typed_list(c, c.attr<DType>("element_dtype"), shape.known);
  const std::optional<Output> sizes = sizes_of_zeros(list, shape);
  if (!sizes) return add_list_op("TensorListStack", {list});
  return ops::list_join(list, concat({expand_dims(length_of(list), 0), *sizes}, 0));
}

Output convert_reserve(Conversion& c) {
  const bool empty = c.node().op() == "EmptyTensorList";
  const Output size = empty ? constant(c.graph(), 0) : c.input(1);
  if (holds_lists(c)) return reserved(size, kUntyped);
  return reserved(size, declared_dtype(c), ElementShape(c.input(0)).known);
}

Output convert_set_item(Conversion& c) {
  Output list = typed_list(c, declared_dtype(c));
  if (c.attr<bool>("resize_if_index_out_of_bounds")) {
    list = resized(list, maximum(length_of(list), c.input(1) + 1));
  }
  if (holds_lists(c)) list = add_list_op("ListErase", {list, c.input(1)});
  return with_element(list, c.input(1), c.input(2));
}

Output convert_push_back(Conversion& c) {
  const Output list = typed_list(c, declared_dtype(c)), length = length_of(list);
  if (!holds_lists(c)) return with_element(resized(list, length + 1), length, c.input(1));
  const Output one = add_list_op("ListOfList", {length, as_list(c.input(1), kUntyped)});
  return resized(ops::list_add(list, one), length + 1);
}

// The element is read first, so that the list is not shared when it shrinks.
Outputs convert_pop_back(Conversion& c) {
  const Output last = length_of(c.input(0)) - 1;
  const Output element = element_of(c, last, ElementShape(c.input(1)));
  return {resized(c.input(0), last), element};
}

Output convert_stack(Conversion& c) {
  const Output all = stacked(c, ElementShape(c.input(1)));
  const auto count = c.attr<int64_t>("num_elements");
  return count < 0 || !all.shape().has_rank() ? all
                                              : with_shape(all, all.shape().with_size(0, count));
}

Output convert_element_shape(Conversion& c) {
  const Shape known = element_shape(c.input(0));
  const Tensor sizes = known.has_rank() ? Tensor({known.rank()}, known.to_vector()) : Tensor(-1);
  return constant(c.graph(), sizes.cast(c.attr<DType>("shape_type")));
}

// Row i of `rows` becomes element `indices[i]`. The list grows to hold them.
Output scattered(const Output& list, const Output& rows, const Output& indices) {
  const Output length = maximum(length_of(list), maximum(reduce_max(indices), -1) + 1);
  const Output slices = ops::list_split(rows), count = size(indices);
  const auto write = [&](const Outputs& s) {
    const Output row = add_list_op("TensorListGetItem", {slices, s[0]});
    return Outputs{s[0] + 1, with_element(s[1], gather(indices, s[0]), row)};
  };
  return while_loop([&](const Outputs& s) { return s[0] < count; }, write,
                    {constant(list.graph(), 0), resized(list, length)})[1];
}

Output convert_scatter(Conversion& c) {
  const Output size = c.inputs().size() > 3 ? maximum(c.input(3), 0) : constant(c.graph(), 0);
  const Output list = reserved(size, declared_dtype(c), ElementShape(c.input(2)).known);
  return scattered(list, c.input(0), c.input(1));
}

// Only the elements that are asked for need have been written.
Output convert_list_gather(Conversion& c) {
  const ElementShape shape(c.input(2));
  const Output indices = c.input(1), count = size(indices);
  const Shape element = element_shape(typed_list(c, c.attr<DType>("element_dtype"), shape.known));
  const auto copy = [&](const Outputs& s) {
    return Outputs{s[0] + 1, with_element(s[1], s[0], element_of(c, gather(indices, s[0]), shape))};
  };
  const Outputs end =
      while_loop([&](const Outputs& s) { return s[0] < count; }, copy,
                 {constant(c.graph(), 0), reserved(count, declared_dtype(c), element)});
  return add_list_op("TensorListStack", {end[1]});
}

// Output 1 has the number of rows of each element.
Outputs convert_list_concat(Conversion& c) {
  const Output list = typed_list(c, c.attr<DType>("element_dtype")), count = length_of(list);
  const auto sizes_at = [&](const Output& index) {
    return shape(add_list_op("TensorListGetItem", {list, index}), DType::kInt64);
  };
  const SomeInts& given = Access::edge(c.input(1)).type().ints;
  const auto is_open = [](const std::optional<int64_t>& size) { return size && *size < 0; };
  const bool complete = c.input(1).shape() != Shape() &&
                        (given.empty() || std::none_of(given.begin() + 1, given.end(), is_open));
  const Output zero = constant(c.graph(), 0), sizes = complete ? c.input(1) : sizes_at(zero);
  const auto measure = [&](const Outputs& s) {
    return Outputs{s[0] + 1, with_element(s[1], s[0], sizes_at(s[0])[0])};
  };
  const Outputs end = while_loop([&](const Outputs& s) { return s[0] < count; }, measure,
                                 {zero, reserved(count, DType::kInt64, Shape())});
  return {ops::list_concat(list, slice(sizes, {1}, {-1})),
          add_list_op("TensorListStack", {end[1]})};
}

Output convert_optional_from_value(Conversion& c) {
  if (c.inputs().size() != 1) unsupported("Ebb's optionals hold one value.");
  const Output value = c.input(0), zero = constant(c.graph(), 0);
  const DType dtype = ops::is_list(value) ? kUntyped : value.dtype();
  return as_list(with_element(reserved(zero + 1, dtype), zero, value), kUntyped);
}

Output convert_optional_get_value(Conversion& c) {
  const auto& types = c.raw_attr("output_types").list();
  const auto shapes = c.attr<std::vector<Shape>>("output_shapes");
  if (types.type_size() != 1 || shapes.size() != 1) unsupported("Ebb's optionals hold one value.");
  const Output zero = constant(c.graph(), 0);
  if (types.type(0) == proto::DT_VARIANT) return list_element(c.input(0), zero);
  const std::optional<DType> dtype = to_dtype(types.type(0));
  if (!dtype) unsupported("Ebb has no {}.", type_name(types.type(0)));
  return add_list_op("TensorListGetItem", {as_list(c.input(0), *dtype, shapes[0]), zero});
}

// Of a sum, the dtype that one of the terms is known to have.
DType likely_dtype(const Outputs& lists) {
  const auto typed = std::ranges::find(lists, DType::kFloat64, element_dtype);
  return typed != lists.end() ? DType::kFloat64 : kUntyped;
}

}  // namespace

Output as_list(const Output& list, DType dtype, const Shape& element) {
  const Shape all = list.shape();
  if (element_dtype(list) == dtype && element_shape(list) == element &&
      (!all.has_rank() || all[0] < 0)) {
    return list;
  }
  return add_list_op("ListCast", {list}, {{"element_dtype", dtype}, {"element_shape", element}});
}

Output add_lists(const Outputs& lists) {
  const DType dtype = likely_dtype(lists);
  const Output length = length_of(lists[0]);
  Output sum = as_list(lists[0], dtype);
  for (size_t i = 1; i < lists.size(); ++i) sum = ops::list_add(sum, as_list(lists[i], dtype));
  return resized(sum, length);
}

Output zeros_like_list(const Output& list) {
  const DType dtype = likely_dtype({list});
  const Output filled = ops::list_fill(reserved(length_of(list), dtype), as_list(list, dtype));
  return as_list(filled, element_dtype(list), element_shape(list));
}

Converters converters::lists() {
  return {
      {"EmptyTensorList", convert_reserve},
      {"TensorListReserve", convert_reserve},
      {"TensorListFromTensor", [](Conversion& c) { return ops::list_split(c.input(0)); }},
      {"TensorListLength", [](Conversion& c) { return length_of(c.input(0)); }},
      {"TensorListResize", [](Conversion& c) { return resized(c.input(0), c.input(1)); }},
      {"TensorListElementShape", convert_element_shape},
      {"TensorListGetItem",
       [](Conversion& c) { return element_of(c, c.input(1), ElementShape(c.input(2))); }},
      {"TensorListSetItem", convert_set_item},
      {"TensorListPushBack", convert_push_back},
      {"TensorListPopBack", convert_pop_back},
      {"TensorListStack", convert_stack},
      {"TensorListConcatV2", convert_list_concat},
      {"TensorListGather", convert_list_gather},
      {"TensorListScatter", convert_scatter},
      {"TensorListScatterV2", convert_scatter},
      {"TensorListScatterIntoExistingList",
       [](Conversion& c) {
         return scattered(typed_list(c, declared_dtype(c)), c.input(1), c.input(2));
       }},
      {"OptionalNone", [](Conversion& c) { return reserved(constant(c.graph(), 0), kUntyped); }},
      {"OptionalFromValue", convert_optional_from_value},
      {"OptionalGetValue", convert_optional_get_value},
      {"OptionalHasValue", [](Conversion& c) { return length_of(c.input(0)) > 0; }},
  };
}

}  // namespace ebb::graph_def
