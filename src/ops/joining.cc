// Joining tensors along an axis, and taking them apart again.
#include <algorithm>

#include "ops/op.h"
#include "ops/passed_ints.h"
#include "ops/sizes.h"

namespace ebb {
namespace {

// ---- Joining ------------------------------------------------------------------------------------

// The shape that the first `parts` inputs share, each as `seen` makes it.
template <class Seen>
Shape shape_of_parts(const Signature& op, int parts, std::string_view demand, Seen seen) {
  Shape common = Shape::unknown();
  for (int i = 0; i < parts; ++i) {
    op.expect_same_dtype(0, i);
    const Shape& own = op.input(i).shape;
    if (!own.has_rank()) continue;
    const std::optional<Shape> merged = merge_shapes(common, seen(own));
    if (!merged) op.fail("the parts must {}, but {} does not fit {}.", demand, op.input(i), common);
    common = *merged;
  }
  return common;
}

Types infer_concat(const Signature& op) {
  const int parts = op.input_count() - 1;
  const DType dtype = op.input(0).dtype;
  const Shape of_rank = shape_of_parts(
      op, parts, "have one rank", [](const Shape& own) { return ops::unknown_sizes(own.rank()); });
  const std::optional<int64_t> given = ops::int_from_input(op, parts);
  if (!given || !of_rank.has_rank()) return Type{dtype, of_rank};

  const int axis = op.axis(*given, of_rank.rank());
  const Shape others = shape_of_parts(op, parts, "differ only along the axis that joins them",
                                      [&](const Shape& own) { return own.with_size(axis, -1); });
  int64_t total = 0;
  for (int i = 0; i < parts; ++i) {
    total = ops::add_sizes(total, size_or_unknown(op.input(i).shape, axis));
  }
  const Shape result = others.with_size(axis, total);
  return Type{dtype, result, ops::joined_ints(op, parts, axis, result)};
}

// The sizes of `parts` along `axis`, as SplitV takes them.
Input sizes_of_parts(const Outputs& parts, const Output& axis) {
  if (const std::optional<Dims> known = known_ints(axis)) {
    Dims sizes;
    for (const Output& part : parts) {
      sizes.push_back(size_or_unknown(part.shape(), static_cast<int>(known->front())));
    }
    if (std::count(sizes.begin(), sizes.end(), -1) <= 1) return sizes;
  }
  Outputs sizes;
  for (const Output& part : parts) sizes.push_back(ops::size_along(part, axis));
  return stack(sizes);
}

// For a join of the first inputs of `op`, given the pieces of its gradient.
Gradients gradients_of_parts(const Operation& op, const Outputs& pieces) {
  Gradients result;
  for (int i = 0; i < std::ssize(pieces); ++i) {
    result.emplace_back(ops::with_shape_of(pieces[i], op.input(i)));
  }
  return result;
}

constexpr OpDef kConcat{
    .type = "ConcatV2",
    .inputs = at_least(2),
    .infer = infer_concat,
    .lower =
        [](Lowering& op) {
          const std::vector<Value> parts(op.inputs().begin(), op.inputs().end() - 1);
          const int64_t axis = op.ints(static_cast<int>(parts.size()))[0];
          return concat(parts, op.signature().axis(axis, parts[0].rank()));
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      Outputs parts = op.inputs();
      const Output axis = ops::cast_if_needed(parts.back(), DType::kInt32);
      parts.pop_back();
      return gradients_of_parts(op, split_sizes(dy, sizes_of_parts(parts, axis), axis));
    },
};

constexpr OpDef kPack{
    .type = "Pack",
    .inputs = at_least(1),
    .attrs =
        [] {
          return AttrDefs{{"axis", int64_t{0}}};
        },
    .infer =
        [](const Signature& op) {
          const int parts = op.input_count();
          const Shape each =
              shape_of_parts(op, parts, "have one shape", [](const Shape& own) { return own; });
          if (!each.has_rank()) return Type{op.input(0).dtype, each};
          const int axis = op.axis(op.attr<int64_t>("axis"), each.rank() + 1);
          Dims dims = each.to_vector();
          dims.insert(dims.begin() + axis, parts);
          return Type{op.input(0).dtype, dims, ops::joined_ints(op, parts, axis, dims)};
        },
    .lower =
        [](Lowering& op) {
          const int axis = op.signature().axis(op.attr<int64_t>("axis"), op.input(0).rank() + 1);
          const Dims each = op.output(0).shape.with_size(axis, 1).to_vector();
          std::vector<Value> parts;
          for (const Value part : op.inputs()) parts.push_back(reshape(part, each));
          return concat(parts, axis);
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      const Attrs attrs{{"num", std::ssize(op.inputs())}, {"axis", op.attr<int64_t>("axis")}};
      return gradients_of_parts(op, op.graph().add("Unpack", {dy}, attrs).outputs());
    },
};

// ---- Taking apart -------------------------------------------------------------------------------

int64_t count_of_pieces(const Signature& op, std::string_view attr, int64_t least) {
  constexpr int64_t kMostPieces = int64_t{1} << 22;
  const int64_t count = op.attr<int64_t>(attr);
  if (count < least || count > kMostPieces) {
    op.fail("the number of parts must be from {} to {}, not {}.", least, kMostPieces, count);
  }
  return count;
}

// The axis of input `whole` that input `i` names, if both it and the rank are known.
std::optional<int> axis_to_split(const Signature& op, int whole, int i) {
  const Shape& shape = op.input(whole, Allow::kAnything, 1, Shape::kMaxRank).shape;
  const std::optional<int64_t> axis = ops::int_from_input(op, i);
  if (!axis || !shape.has_rank()) return std::nullopt;
  return op.axis(*axis, shape.rank());
}

// Input `whole` cut into `sizes` along `axis`.
Types types_of_pieces(const Signature& op, int whole, std::optional<int> axis, const Dims& sizes) {
  const InputType& x = op.input(whole);
  if (!axis) {
    const Shape each = ops::unknown_sizes(x.shape.has_rank() ? x.shape.rank() : -1);
    return std::vector(sizes.size(), Type{x.dtype, each});
  }
  Types types;
  int64_t begin = 0;
  for (const int64_t size : sizes) {
    types.push_back(
        {x.dtype, x.shape.with_size(*axis, size), ops::ints_along(op, whole, *axis, begin, size)});
    begin = ops::add_sizes(begin, size);
  }
  return types;
}

template <int kWhole, int kAxis>
Values lower_split(Lowering& op) {
  const int axis = axis_to_split(op.signature(), kWhole, kAxis).value();
  Values pieces;
  int64_t begin = 0;
  for (int i = 0; i < op.attr<int64_t>("num_split"); ++i) {
    pieces.push_back(slice(op.input(kWhole), axis, begin, op.output(i).shape[axis]));
    begin += pieces.back().dim(axis);
  }
  return pieces;
}

Outputs gradients_of_pieces(const Operation& op, const Gradients& dys) {
  Outputs pieces;
  for (int i = 0; i < std::ssize(dys); ++i) pieces.push_back(ops::given_or_zeros(op, dys, i));
  return pieces;
}

template <int kWhole, int kAxis>
Gradients split_gradient(const Operation& op, const Gradients& dys) {
  const Outputs pieces = gradients_of_pieces(op, dys);
  const Output joined = pieces.size() == 1 ? pieces[0] : concat(pieces, op.input(kAxis));
  Gradients result(kWhole + 1);
  result[kWhole] = ops::with_shape_of(joined, op.input(kWhole));
  return result;
}

AttrDefs split_attrs() { return {required<int64_t>("num_split")}; }

constexpr OpDef kSplit{
    .type = "Split",
    .inputs = 2,
    .attrs = split_attrs,
    .infer =
        [](const Signature& op) {
          const int64_t count = count_of_pieces(op, "num_split", 1);
          const std::optional<int> axis = axis_to_split(op, 1, 0);
          const int64_t total = axis ? op.input(1).shape[*axis] : -1;
          if (total > 0 && total % count != 0) {
            op.fail("axis {} of {} does not divide into {} equal parts. Use split_sizes().", *axis,
                    op.input(1), count);
          }
          return types_of_pieces(op, 1, axis, Dims(count, total < 0 ? -1 : total / count));
        },
    .lower = lower_split<1, 0>,
    .gradient = split_gradient<1, 0>,
};

Types infer_split_sizes(const Signature& op) {
  const int64_t count = count_of_pieces(op, "num_split", 1);
  if (!op.input(1, Allow::kIndices).shape.compatible_with({count})) {
    op.fail("{} must hold one size for each of the {} parts.", op.input(1), count);
  }
  const SomeInts given = op.some_ints(1).value_or(SomeInts(count));
  const auto rests = std::count(given.begin(), given.end(), -1);
  if (rests > 1) op.fail("only one size may be -1, but {} are.", rests);

  Dims sizes;
  int64_t taken = 0;
  for (const std::optional<int64_t> size : given) {
    if (size && *size < -1) op.fail("a size must be 0 or more, or -1 for the rest, not {}.", *size);
    sizes.push_back(size.value_or(-1));
    taken = ops::add_sizes(taken, std::max<int64_t>(sizes.back(), 0));
  }
  const std::optional<int> axis = axis_to_split(op, 0, 2);
  const int64_t total = axis ? op.input(0).shape[*axis] : -1;
  const auto open = std::count(sizes.begin(), sizes.end(), -1);
  if (total >= 0 && (open == 0 ? taken != total : taken > total)) {
    op.fail("the sizes {} do not add up to {}, the size of axis {} of {}.", listed(sizes), total,
            *axis, op.input(0));
  }
  if (total >= 0 && open == 1) *std::find(sizes.begin(), sizes.end(), -1) = total - taken;
  return types_of_pieces(op, 0, axis, sizes);
}

constexpr OpDef kSplitSizes{
    .type = "SplitV",
    .inputs = 3,
    .attrs = split_attrs,
    .infer = infer_split_sizes,
    .lower = lower_split<0, 2>,
    .gradient = split_gradient<0, 2>,
};

Types infer_unpack(const Signature& op) {
  const InputType& x = op.input(0, Allow::kAnything, 1, Shape::kMaxRank);
  const int64_t count = count_of_pieces(op, "num", 0);
  if (!x.shape.has_rank()) return std::vector<Type>(count, x);
  const int axis = op.axis(op.attr<int64_t>("axis"), x.shape.rank());
  if (x.shape[axis] != -1 && x.shape[axis] != count) {
    op.fail("axis {} of {} has size {}, so it does not make {} parts.", axis, x, x.shape[axis],
            count);
  }
  Dims each = x.shape.to_vector();
  each.erase(each.begin() + axis);
  Types types = types_of_pieces(op, 0, axis, Dims(count, 1));
  for (Type& type : types) type.shape = each;
  return types;
}

constexpr OpDef kUnpack{
    .type = "Unpack",
    .attrs =
        [] {
          return AttrDefs{required<int64_t>("num"), {"axis", int64_t{0}}};
        },
    .infer = infer_unpack,
    .lower =
        [](Lowering& op) {
          const Value x = op.input(0);
          const int axis = op.signature().axis(op.attr<int64_t>("axis"), x.rank());
          Values pieces;
          for (int i = 0; i < x.dim(axis); ++i) {
            pieces.push_back(reshape(slice(x, axis, i, 1), op.dims(i)));
          }
          return pieces;
        },
    .gradient = [](const Operation& op, const Gradients& dys) -> Gradients {
      if (dys.empty()) return {};
      const Output joined = stack(gradients_of_pieces(op, dys), op.attr<int64_t>("axis"));
      return {ops::with_shape_of(joined, op.input(0))};
    },
};

}  // namespace

OpDefs ops::joining() { return {&kConcat, &kPack, &kSplit, &kSplitSizes, &kUnpack}; }

Output concat(const Outputs& parts, const Input& axis) {
  const Graph graph = graph_of(kConcat.type, parts);
  const Transaction transaction(graph);
  Outputs inputs = parts;
  inputs.push_back(resolve(graph, kConcat.type, as_indices(axis)));
  return add_op(graph, kConcat, inputs).output(0);
}

Output stack(const Outputs& parts, int64_t axis) {
  return add_op(graph_of(kPack.type, parts), kPack, parts, {{"axis", axis}}).output(0);
}

Outputs split(const Output& x, int64_t parts, const Input& axis) {
  return add_op(x.graph(), kSplit, {as_own(axis, DType::kInt32), x}, {{"num_split", parts}})
      .outputs();
}

Outputs split_sizes(const Output& x, const Input& sizes, const Input& axis) {
  const Transaction transaction(x);
  const Output list = resolve(x.graph(), kSplitSizes.type, as_indices(sizes));
  const int64_t parts = list.shape().elements();
  if (parts < 0) fail("SplitV: how many sizes {} holds must be known. reshape() it first.", list);
  return add_op(x.graph(), kSplitSizes, {x, list, as_own(axis, DType::kInt32)},
                {{"num_split", parts}})
      .outputs();
}

Outputs unstack(const Output& x, int64_t axis) {
  const Shape known = x.shape();
  const bool out_of_range = known.has_rank() && (axis < -known.rank() || axis >= known.rank());
  // Inference reports an axis that is out of range.
  const int64_t parts = out_of_range ? 0 : size_or_unknown(known, static_cast<int>(axis));
  if (parts < 0)
    fail("Unpack: the size of axis {} of {} must be known. reshape() it first.", axis, x);
  return add_op(x.graph(), kUnpack, {x}, {{"num", parts}, {"axis", axis}}).outputs();
}

}  // namespace ebb
