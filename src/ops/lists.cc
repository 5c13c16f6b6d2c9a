// Ops on lists of tensors. The Session runs them, in session/staged/list_tasks.cc.
//
// No gradient here reads the list that its op was given, so a loop that writes to an array never
// has to keep the earlier arrays.
#include "ops/lists.h"

#include "graph/node.h"
#include "ops/op.h"
#include "ops/sizes.h"

namespace ebb {
namespace {

const InputType& list_input(const Signature& op, int i) {
  if (!op.input(i).is_list()) op.fail("{} must be a TensorArray's flow.", op.input(i));
  return op.input(i);
}

const InputType& tensor_input(const Signature& op, int i) {
  if (op.input(i).is_list()) op.fail("{} must be a tensor.", op.input(i));
  return op.input(i);
}

void expect_index_input(const Signature& op, int i) {
  tensor_input(op, i);
  op.input(i, Allow::kIndices, 0, 0);
}

Shape shape_of_element(const Shape& stacked) {
  return stacked.has_rank() ? Shape(ops::sizes_between(stacked.to_vector(), 1)) : stacked;
}

Shape with_first_size(int64_t size, const Shape& rest) {
  return rest.has_rank() ? Shape(ops::chain_sizes({{size}, rest.to_vector()})) : rest;
}

Type any_list(DType dtype) { return {dtype, Shape::unknown(), {}, true}; }

Output add_by_type(std::string_view type, const Outputs& inputs) {
  return inputs[0].graph().add(type, inputs).output(0);
}

// A list of zeros but for one element.
Output list_of_one(const Output& like, const Output& index, const Output& value) {
  return add_by_type("TensorListSetItem", {ops::list_zeros(like), index, value});
}

Gradients element_gradient(const Operation& op, const Output& dy) {
  return {list_of_one(op.input(0), op.input(1), dy)};
}

Gradients stacking_gradient(const Operation& /*op*/, const Output& dy) {
  return {ops::list_split(dy)};
}

// ---- What a TensorArray is made of --------------------------------------------------------------

constexpr OpDef kListReserve{
    .type = "TensorListReserve",
    .role = Role::kList,
    .attrs =
        [] {
          return AttrDefs{required<DType>("element_dtype"), {"element_shape", Shape::unknown()}};
        },
    .infer =
        [](const Signature& op) {
          expect_index_input(op, 0);
          const Shape shape = with_first_size(ops::size_from_input(op, 0, "the size"),
                                              op.attr<Shape>("element_shape"));
          return Type{op.attr<DType>("element_dtype"), shape, {}, true};
        },
    .gradient = no_gradient,
};

constexpr OpDef kListSetItem{
    .type = "TensorListSetItem",
    .inputs = 3,
    .role = Role::kList,
    .infer =
        [](const Signature& op) {
          const InputType &list = list_input(op, 0), &value = tensor_input(op, 2);
          expect_index_input(op, 1);
          const Shape element = shape_of_element(list.shape);
          if (value.dtype != list.dtype || !value.shape.compatible_with(element)) {
            op.fail("cannot write {} to an array whose elements are {}.", value,
                    type_name(Type{list.dtype, element}));
          }
          return list;
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      const Output dvalue = ops::list_pick(dy, op.input(1), op.input(2));
      return {add_by_type("ListErase", {dy, op.input(1)}), std::nullopt, dvalue};
    },
};

constexpr OpDef kListGetItem{
    .type = "TensorListGetItem",
    .inputs = 2,
    .role = Role::kList,
    .infer =
        [](const Signature& op) {
          expect_index_input(op, 1);
          return Type{list_input(op, 0).dtype, shape_of_element(op.input(0).shape)};
        },
    .gradient = element_gradient,
};

constexpr OpDef kListStack{
    .type = "TensorListStack",
    .role = Role::kList,
    .infer =
        [](const Signature& op) {
          return Type{list_input(op, 0).dtype, op.input(0).shape};
        },
    .gradient = stacking_gradient,
};

// ---- What lists from a GraphDef need besides ----------------------------------------------------

constexpr OpDef kListLength{
    .type = "TensorListLength",
    .role = Role::kList,
    .infer =
        [](const Signature& op) {
          list_input(op, 0);
          return Type{DType::kInt32, {}};
        },
    .gradient = no_gradient,
    .shape_input = 0,
};

// (list, size) -> the list without the elements from that one on. Its length is then `size`, or
// with `open`, as a gradient's, any.
constexpr OpDef kListResize{
    .type = "TensorListResize",
    .inputs = 2,
    .role = Role::kList,
    .attrs =
        [] {
          return AttrDefs{AttrDef{"open", false}};
        },
    .infer =
        [](const Signature& op) {
          const InputType& list = list_input(op, 0);
          expect_index_input(op, 1);
          return Type{list.dtype, with_first_size(-1, shape_of_element(list.shape)), {}, true};
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {op.graph().add(op.type(), {dy, op.input(1)}, {{"open", true}}).output(0)};
    },
};

// The same list, under another type. Whatever reads an element checks it.
constexpr OpDef kListCast{
    .type = "ListCast",
    .role = Role::kList,
    .attrs =
        [] {
          return AttrDefs{required<DType>("element_dtype"), {"element_shape", Shape::unknown()}};
        },
    .infer =
        [](const Signature& op) {
          list_input(op, 0);
          const Shape shape = with_first_size(-1, op.attr<Shape>("element_shape"));
          return Type{op.attr<DType>("element_dtype"), shape, {}, true};
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      const DType from = Access::edge(op.input(0)).type().dtype;
      if (!is_floating(from)) return {};
      return {op.graph().add(op.type(), {dy}, {{"element_dtype", from}}).output(0)};
    },
};

// ---- What loops and gradients add ---------------------------------------------------------------

constexpr OpDef kListZeros{
    .type = "ListZeros",
    .inputs = 0,
    .role = Role::kList,
    .attrs = [] { return AttrDefs{required<DType>("element_dtype")}; },
    .infer = [](const Signature& op) { return any_list(op.attr<DType>("element_dtype")); },
    .gradient = no_gradient,
};

Types infer_two_lists(const Signature& op) {
  list_input(op, 0);
  list_input(op, 1);
  op.expect_same_dtype(0, 1);
  return any_list(op.input(0, Allow::kFloats).dtype);
}

constexpr OpDef kListAdd{
    .type = "ListAdd",
    .inputs = 2,
    .role = Role::kList,
    .infer = infer_two_lists,
    .gradient = [](const Operation& /*op*/, const Output& dy) -> Gradients {
      return {dy, dy};
    },
};

constexpr OpDef kListFill{
    .type = "ListFill",
    .inputs = 2,
    .role = Role::kList,
    .infer = infer_two_lists,
    .gradient = [](const Operation& /*op*/, const Output& dy) -> Gradients { return {dy}; },
    .shape_input = 1,
};

constexpr OpDef kListPick{
    .type = "ListPick",
    .inputs = 3,
    .role = Role::kList,
    .infer =
        [](const Signature& op) {
          list_input(op, 0);
          expect_index_input(op, 1);
          op.expect_same_dtype(0, 2);
          op.input(0, Allow::kFloats);
          return op.input(2);
        },
    .gradient =
        [](const Operation& op, const Output& dy) {
          if (!ops::is_list(dy)) return element_gradient(op, dy);
          return Gradients{add_by_type("ListOfList", {op.input(1), dy})};
        },
    .shape_input = 2,
};

// (index, list) -> a list of zeros but for that one, as its element.
constexpr OpDef kListOfList{
    .type = "ListOfList",
    .inputs = 2,
    .role = Role::kList,
    .infer =
        [](const Signature& op) {
          expect_index_input(op, 0);
          return any_list(list_input(op, 1).dtype);
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {std::nullopt, ops::list_pick(dy, op.input(0), op.input(1))};
    },
};

constexpr OpDef kListErase{
    .type = "ListErase",
    .inputs = 2,
    .role = Role::kList,
    .infer =
        [](const Signature& op) {
          expect_index_input(op, 1);
          return any_list(list_input(op, 0).dtype);
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {add_by_type("ListErase", {dy, op.input(1)})};
    },
};

constexpr OpDef kListSplit{
    .type = "ListSplit",
    .role = Role::kList,
    .infer =
        [](const Signature& op) {
          tensor_input(op, 0);
          const InputType& x = op.input(0, Allow::kAnything, 1, Shape::kMaxRank);
          return Type{x.dtype, x.shape, {}, true};
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {ops::list_join(dy, ops::sizes_of(op.input(0)))};
    },
};

constexpr OpDef kListJoin{
    .type = "ListJoin",
    .inputs = 2,
    .role = Role::kList,
    .infer =
        [](const Signature& op) {
          tensor_input(op, 1);
          return Type{list_input(op, 0).dtype, ops::shape_from_input(op, 1)};
        },
    .gradient = stacking_gradient,
};

constexpr OpDef kListConcat{
    .type = "ListConcat",
    .inputs = 2,
    .role = Role::kList,
    .infer =
        [](const Signature& op) {
          tensor_input(op, 1);
          return Type{list_input(op, 0).dtype, with_first_size(-1, ops::shape_from_input(op, 1))};
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {add_by_type("ListCut", {dy, op.input(0)})};
    },
};

// (x, like) -> the rows of x, in pieces as long as the elements of the list `like`.
constexpr OpDef kListCut{
    .type = "ListCut",
    .inputs = 2,
    .role = Role::kList,
    .infer =
        [](const Signature& op) {
          tensor_input(op, 0);
          list_input(op, 1);
          return any_list(op.input(0, Allow::kFloats, 1, Shape::kMaxRank).dtype);
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      const Output row_shape = slice(ops::sizes_of(op.input(0)), {1}, {-1});
      return {ops::list_concat(ops::list_fill(dy, op.input(1)), row_shape)};
    },
    .shape_input = 1,
};

}  // namespace

namespace ops {

OpDefs lists() {
  return {&kListReserve, &kListSetItem, &kListGetItem, &kListStack,  &kListZeros, &kListAdd,
          &kListFill,    &kListPick,    &kListOfList,  &kListErase,  &kListSplit, &kListJoin,
          &kListConcat,  &kListCut,     &kListLength,  &kListResize, &kListCast};
}

Output list_zeros(const Output& like) {
  const DType dtype = Access::edge(like).type().dtype;
  return add_op(like.graph(), kListZeros, {}, {{"element_dtype", dtype}}).output(0);
}

Output list_add(const Output& a, const Output& b) { return emit(kListAdd, {a, b}); }

Output list_pick(const Output& list, const Input& index, const Output& like) {
  return emit(kListPick, {list, as_indices(index), is_list(like) ? list_zeros(like) : like});
}

Output list_fill(const Output& list, const Output& like) { return emit(kListFill, {list, like}); }
Output list_split(const Output& x) { return emit(kListSplit, {x}); }
Output list_join(const Output& list, const Output& shape) { return emit(kListJoin, {list, shape}); }

Output list_concat(const Output& list, const Input& row_shape) {
  return emit(kListConcat, {list, as_indices(row_shape)});
}

}  // namespace ops
}  // namespace ebb
