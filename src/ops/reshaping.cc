// Ops that give the same elements another shape, and broadcasting with its opposite.
#include <algorithm>

#include "ops/op.h"
#include "ops/sizes.h"

namespace ebb {
namespace {

// ---- The same elements in the same order --------------------------------------------------------

Type reshaped_to(const Signature& op, const Shape& shape) {
  return {op.input(0).dtype, shape, op.passed_ints(0)};
}

Values lower_reshaping(Lowering& op) { return reshape(op.input(0), op.dims()); }

Gradients reshaping_gradient(const Operation& op, const Output& dy) {
  return {ops::reshape_like(dy, op.input(0))};
}

int64_t product_of_positive(std::span<const int64_t> dims) {
  int64_t product = 1;
  for (const int64_t size : dims) {
    if (size > 0) product = ops::multiply_sizes(product, size);
  }
  return product;
}

// The size that -1 stands for in `dims`. Beside a 0 any would do, so zeros are left out on both
// sides: an empty batch then keeps the other sizes that a full one has.
int64_t remaining_size(const Shape& from, const Dims& dims) {
  const bool empty = std::count(dims.begin(), dims.end(), 0) > 0;
  return (empty ? product_of_positive(from.dims()) : from.elements()) / product_of_positive(dims);
}

Types infer_reshape(const Signature& op) {
  const InputType &x = op.input(0), &target = op.input(1, Allow::kIndices, 0, 1);
  const std::optional<SomeInts> sizes = op.some_ints(1);
  if (!sizes) return reshaped_to(op, ops::unknown_sizes(target.shape.elements()));

  Dims dims;
  for (const std::optional<int64_t> size : *sizes) {
    if (size && *size < -1) op.fail("a size must be 0 or more, or -1 for the rest, not {}.", *size);
    dims.push_back(size.value_or(-1));
  }
  const auto rests = std::count(sizes->begin(), sizes->end(), -1);
  if (rests > 1) op.fail("only one size may be -1, but {} are.", rests);

  const Shape asked = dims;
  const auto open = std::count(dims.begin(), dims.end(), -1);
  const bool settled = open == 1 && (rests == 1 || std::count(dims.begin(), dims.end(), 0) == 0);
  if (x.shape.is_known() && settled) {
    *std::find(dims.begin(), dims.end(), -1) = remaining_size(x.shape, asked.to_vector());
  }
  const Shape result = dims;
  if (x.shape.is_known() && result.is_known() && result.elements() != x.shape.elements()) {
    op.fail("the {} elements of {} do not make the shape {}.", x.shape.elements(), x, asked);
  }
  if (result.is_known() && result.elements() % product_of_positive(x.shape.dims()) != 0) {
    op.fail("{} cannot have the {} elements of the shape {}.", x, result.elements(), asked);
  }
  return reshaped_to(op, result);
}

constexpr OpDef kReshape{
    .type = "Reshape",
    .inputs = 2,
    .infer = infer_reshape,
    .lower = lower_reshaping,
    .gradient = reshaping_gradient,
};

constexpr OpDef kExpandDims{
    .type = "ExpandDims",
    .inputs = 2,
    .infer =
        [](const Signature& op) {
          const Shape& x = op.input(0).shape;
          const InputType& position = op.input(1, Allow::kIndices);
          if (position.shape.is_known() && position.shape.elements() != 1) {
            op.fail("{} must hold exactly one axis.", position);
          }
          if (!x.has_rank()) return reshaped_to(op, x);
          const std::optional<Dims> axis = op.ints(1);
          if (!axis) return reshaped_to(op, ops::unknown_sizes(x.rank() + 1));
          Dims dims = x.to_vector();
          dims.insert(dims.begin() + op.axis(axis->front(), x.rank() + 1), 1);
          return reshaped_to(op, dims);
        },
    .lower = lower_reshaping,
    .gradient = reshaping_gradient,
};

Types infer_squeeze(const Signature& op) {
  const InputType& x = op.input(0);
  const auto& chosen = op.attr<Dims>("squeeze_dims");
  if (!x.shape.has_rank() || (chosen.empty() && !x.shape.is_known())) {
    return reshaped_to(op, Shape::unknown());
  }
  std::vector<bool> dropped(x.shape.rank());
  for (const int64_t value : chosen) {
    const int axis = op.axis(value, x.shape.rank());
    if (x.shape[axis] != 1 && x.shape[axis] != -1) {
      op.fail("cannot remove axis {} of {}: its size is {}, not 1.", value, x, x.shape[axis]);
    }
    dropped[axis] = true;
  }
  Dims dims;
  for (int axis = 0; axis < x.shape.rank(); ++axis) {
    if (chosen.empty() ? x.shape[axis] != 1 : !dropped[axis]) dims.push_back(x.shape[axis]);
  }
  return reshaped_to(op, dims);
}

constexpr OpDef kSqueeze{
    .type = "Squeeze",
    .attrs =
        [] {
          return AttrDefs{{"squeeze_dims", Dims()}};
        },
    .infer = infer_squeeze,
    .lower = lower_reshaping,
    .gradient = reshaping_gradient,
};

// Several new axes, where the rank of `x` or the axes are known only when running.
Output expand_computed_dims(const Output& x, const Output& axes) {
  const Output wide = reshape(ops::cast_if_needed(axes, DType::kInt64), {-1, 1});
  const Output total = cast(rank(x), DType::kInt64) + size(axes, DType::kInt64);
  const Output places = where(wide < 0, wide + total, wide);
  const Output kept = equal(scatter_nd(places, ones_like(flatten(axes)), {total}), 0);
  // Entry 0 of the table is a new axis. A repeated axis keeps one too many, which is out of range.
  const Output table = pad(ops::sizes_of(x), {{1, 0}}, 1);
  return reshape(x, gather(table, where(kept, cumsum(cast(kept, DType::kInt32), 0), 0)));
}

// ---- Broadcasting -------------------------------------------------------------------------------

constexpr OpDef kBroadcastTo{
    .type = "BroadcastTo",
    .inputs = 2,
    .infer =
        [](const Signature& op) {
          const InputType& x = op.input(0);
          const Shape target = ops::shape_from_input(op, 1);
          if (!x.shape.has_rank() || !target.has_rank()) return Type{x.dtype, target};
          const std::optional<Shape> both = broadcast_shapes(x.shape, target);
          const std::optional<Shape> result = both ? merge_shapes(*both, target) : std::nullopt;
          if (!result) op.fail("cannot broadcast {} to the shape {}.", x, target);
          return Type{x.dtype, *result};
        },
    .lower = [](Lowering& op) { return broadcast(op.input(0), op.dims()); },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {sum_to_shape_of(dy, op.input(0))};
    },
};

// The axes of a result of `rank` that `from` lacks or has with size 1.
Dims axes_of_size_one(const Shape& from, int rank) {
  Dims axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (rank - axis > from.rank() || from[axis - rank] == 1) axes.push_back(axis);
  }
  return axes;
}

// For the shape in input `i`, the axes to sum over; nothing unless both shapes are known.
std::optional<Dims> axes_to_unbroadcast(const Signature& op, int i) {
  const Shape own = ops::shape_from_input(op, i), other = ops::shape_from_input(op, 1 - i);
  const std::optional<Shape> both = broadcast_shapes(own, other);
  if (!both) op.fail("the shapes {} and {} do not broadcast.", own, other);
  if (!own.is_known() || !other.is_known()) return std::nullopt;
  return own == other ? Dims() : axes_of_size_one(own, both->rank());
}

constexpr OpDef kBroadcastGradientArgs{
    .type = "BroadcastGradientArgs",
    .inputs = 2,
    .infer =
        [](const Signature& op) {
          op.expect_same_dtype(0, 1);
          Types types;
          for (const int i : {0, 1}) {
            const std::optional<Dims> axes = axes_to_unbroadcast(op, i);
            types.push_back({op.input(i).dtype, {axes ? std::ssize(*axes) : -1}});
            if (axes) types.back().ints.assign(axes->begin(), axes->end());
          }
          return types;
        },
    .lower =
        [](Lowering& op) {
          Values lists;
          for (const int i : {0, 1}) {
            const Tensor axes(op.output(i).shape, axes_to_unbroadcast(op.signature(), i).value());
            lists.push_back(op.constant(axes.cast(op.dtype())));
          }
          return lists;
        },
    .gradient = no_gradient,
};

// The axes along which `from` was stretched to `to`, if static shapes settle them.
std::optional<Dims> stretched_axes(const Shape& from, const Shape& to) {
  if (!from.has_rank() || !to.has_rank() || from.rank() > to.rank()) return std::nullopt;
  for (int back = 1; back <= from.rank(); ++back) {
    if (from[-back] == -1 && to[-back] != 1) return std::nullopt;
  }
  Dims axes = axes_of_size_one(from, to.rank());
  std::erase_if(axes, [&](int64_t axis) {
    return to.rank() - axis <= from.rank() && to[static_cast<int>(axis)] == 1;
  });
  return axes;
}

}  // namespace

OpDefs ops::reshaping() {
  return {&kReshape, &kExpandDims, &kSqueeze, &kBroadcastTo, &kBroadcastGradientArgs};
}

Output reshape(const Output& x, const Input& shape) {
  return emit(kReshape, {x, as_indices(shape)});
}

Output flatten(const Output& x) { return reshape(x, {-1}); }

Output expand_dims(const Output& x, const Input& axes) {
  const Transaction transaction(x);
  const Output given = resolve(x.graph(), kExpandDims.type, as_indices(axes));
  const bool indices = given.dtype() == DType::kInt32 || given.dtype() == DType::kInt64;
  if (given.shape().elements() == 1 || !indices) return emit(kExpandDims, {x, given});

  const std::optional<Dims> known = known_ints(given);
  if (!known || !x.shape().has_rank()) return expand_computed_dims(x, given);
  const int64_t total = x.shape().rank() + std::ssize(*known);
  Dims places;
  for (const int64_t axis : *known) places.push_back(axis < 0 ? axis + total : axis);
  std::sort(places.begin(), places.end());
  if (places.empty()) return identity(x);
  if (places.front() < 0 || places.back() >= total ||
      std::adjacent_find(places.begin(), places.end()) != places.end()) {
    fail("ExpandDims: the axes {} to insert in {} must be distinct, and from {} to {}.",
         listed(*known), x, -total, total - 1);
  }
  Output result = x;
  for (const int64_t place : places) result = emit(kExpandDims, {result, as_indices(place)});
  return result;
}

Output squeeze(const Output& x, const std::vector<int64_t>& axes) {
  return emit(kSqueeze, {x}, {{"squeeze_dims", axes}});
}

Output broadcast_to(const Output& x, const Input& shape) {
  return emit(kBroadcastTo, {x, as_indices(shape)});
}

Output sum_to_shape_of(const Output& gradient, const Output& x) {
  const Transaction transaction(x);
  const Shape from = x.shape(), to = gradient.shape();
  if (from == Shape()) return to == from ? gradient : reduce_sum(gradient);
  if (const std::optional<Dims> axes = stretched_axes(from, to)) {
    if (axes->empty()) return ops::with_shape_of(gradient, x);
    const bool keep_dims = from.rank() == to.rank();
    const Output sum = reduce_sum(gradient, *axes, {.keep_dims = keep_dims});
    const bool in_shape = keep_dims || sum.shape().rank() == from.rank();
    return in_shape ? ops::with_shape_of(sum, x) : ops::reshape_like(sum, x);
  }
  const Output sizes = ops::sizes_of(x);
  const Output axes = emit(kBroadcastGradientArgs, {sizes, ops::sizes_of(gradient)});
  return reshape(reduce_sum(gradient, axes, {.keep_dims = true}), sizes);
}

}  // namespace ebb
