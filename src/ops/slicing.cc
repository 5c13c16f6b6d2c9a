// Ops that keep a regular part of a tensor: a block, a strided slice, or a band of each matrix.
#include <algorithm>

#include "ops/op.h"
#include "ops/sizes.h"
#include "ops/subscripts.h"

namespace ebb {
namespace {

// ---- Strided slices -----------------------------------------------------------------------------

// Marks a StridedSliceGrad that came from a Slice. Its own gradient can then be a Slice again,
// whose shape does not depend on where it begins; and its bounds do not count from the end.
constexpr const char* kBlockMarker = "_block";

Attrs masks_of_slice(const Operation& op) {
  Attrs masks;
  for (const AttrDef& mask : ops::subscript_attrs()) {
    masks.emplace(mask.name, op.attr<int64_t>(mask.name));
  }
  return masks;
}

Types infer_strided_slice(const Signature& op) {
  const ops::Subscripts subscripts = ops::read_subscripts(op, op.input(0).shape);
  if (!subscripts.result.has_rank()) return Type{op.input(0).dtype, subscripts.result};
  return ops::type_of_cuts(op, subscripts.cuts, subscripts.result);
}

Gradients strided_slice_gradient(const Operation& op, const Output& dy);

constexpr OpDef kStridedSlice{
    .type = "StridedSlice",
    .inputs = 4,
    .attrs = ops::subscript_attrs,
    .infer = infer_strided_slice,
    .lower =
        [](Lowering& op) {
          const Value x = op.input(0);
          const ops::Subscripts subscripts = ops::read_subscripts(op.signature(), x.dims());
          const ops::Cuts cuts = ops::lower_subscripts(op, subscripts, x.dims());
          return reshape(ops::take_cuts(x, cuts), op.dims());
        },
    .gradient = strided_slice_gradient,
};

// (shape, begin, end, strides, dy) -> zeros of that shape, with dy where the slice lies.
constexpr OpDef kStridedSliceGrad{
    .type = "StridedSliceGrad",
    .inputs = 5,
    .attrs =
        [] {
          AttrDefs attrs = ops::subscript_attrs();
          attrs.push_back({kBlockMarker, false});
          return attrs;
        },
    .infer =
        [](const Signature& op) {
          const Shape whole = ops::shape_from_input(op, 0);
          ops::read_subscripts(op, whole, op.input(4, Allow::kNumbers));
          return Type{op.input(4).dtype, whole};
        },
    .lower =
        [](Lowering& op) {
          const Dims whole = op.dims();
          if (op.attr<bool>(kBlockMarker) && !op.signature().ints_if_constant(1)) {
            check(op.input(1) >= 0, op.input(1), "a Slice cannot begin at {value}.");
          }
          const ops::Subscripts subscripts =
              ops::read_subscripts(op.signature(), whole, op.signature().input(4));
          return ops::place_cuts(op.input(4), whole, ops::lower_subscripts(op, subscripts, whole));
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      const Output begin = op.input(1);
      const Output part =
          op.attr<bool>(kBlockMarker)
              ? slice(dy, begin, ops::sizes_of(op.input(4), begin.dtype()))
              : emit(kStridedSlice, {dy, begin, op.input(2), op.input(3)}, masks_of_slice(op));
      Gradients result(5);
      result[4] = ops::with_shape_of(part, op.input(4));
      return result;
    },
};

Output spread_slice(const Output& dy, const Output& x, const Output& begin, const Output& end,
                    const Output& strides, const Attrs& attrs) {
  return emit(kStridedSliceGrad, {ops::sizes_of(x, begin.dtype()), begin, end, strides, dy}, attrs);
}

Gradients strided_slice_gradient(const Operation& op, const Output& dy) {
  return {spread_slice(dy, op.input(0), op.input(1), op.input(2), op.input(3), masks_of_slice(op))};
}

// ---- Blocks -------------------------------------------------------------------------------------

// What Slice keeps of each axis; nothing unless the rank is known.
std::optional<ops::Cuts> cuts_of_block(const Signature& op) {
  const InputType& x = op.input(0);
  Shape length{x.shape.has_rank() ? x.shape.rank() : -1};
  for (const int i : {1, 2}) {
    const std::optional<Shape> merged = merge_shapes(length, op.input(i, Allow::kIndices).shape);
    if (!merged) op.fail("begin and size must each hold one number for each axis of {}.", x);
    length = *merged;
  }
  const Shape whole = x.shape.has_rank() ? x.shape : ops::unknown_sizes(length[0]);
  if (!whole.has_rank()) return std::nullopt;

  const SomeInts unknown(whole.rank());
  const SomeInts begins = ops::offsets_from_input(op, 1).value_or(unknown);
  const SomeInts sizes = op.some_ints(2).value_or(unknown);
  ops::Cuts cuts;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const std::optional<int64_t> size = sizes[axis];
    if (size && *size < -1) op.fail("a size must be 0 or more, or -1 for the rest, not {}.", *size);
    ops::Cut cut{.begin = begins[axis], .count = size.value_or(-1)};
    if (size == -1 && !cut.begin) cut.begin = op.some_ints(1).value_or(unknown)[axis];

    const int64_t first = cut.begin.value_or(0), count = std::max<int64_t>(cut.count, 0);
    if (first < 0) op.fail("cannot begin at {} along axis {}.", first, axis);
    if (whole[axis] >= 0 && first > whole[axis] - count) {
      op.fail("axis {} of {} is too short for {} entries from {}.", axis, x, count, first);
    }
    if (size == -1 && cut.begin && whole[axis] >= 0) cut.count = whole[axis] - first;
    cuts.push_back(cut);
  }
  return cuts;
}

Values lower_block(Lowering& op) {
  const Value x = op.input(0);
  ops::Cuts cuts = cuts_of_block(op.signature()).value();
  for (int axis = 0; axis < x.rank(); ++axis) {
    ops::Cut& cut = cuts[axis];
    if (cut.begin) continue;
    const Value begin = ops::bound_at(op.input(1), axis);
    check((begin >= 0) & (begin <= x.dim(axis) - cut.count), begin,
          fmt::format("{} entries from {{value}} do not lie within axis {}, of size {}.", cut.count,
                      axis, x.dim(axis)));
    cut.running_begin = begin;
    if (cut.count == x.dim(axis)) cut.begin = 0;  // The only value that passes the check.
  }
  return ops::take_cuts(x, cuts);
}

constexpr OpDef kSlice{
    .type = "Slice",
    .inputs = 3,
    .infer =
        [](const Signature& op) {
          const std::optional<ops::Cuts> cuts = cuts_of_block(op);
          if (!cuts) return Type{op.input(0).dtype, Shape::unknown()};
          Dims dims;
          for (const ops::Cut& cut : *cuts) dims.push_back(cut.count);
          return ops::type_of_cuts(op, *cuts, dims);
        },
    .lower = lower_block,
    // Not a Pad, whose shape would depend on where the block begins.
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      const Output begin = op.input(1), end = begin + ops::sizes_of(op.output(0), begin.dtype());
      return {spread_slice(dy, op.input(0), begin, end, ones_like(begin), {{kBlockMarker, true}})};
    },
};

// ---- Bands --------------------------------------------------------------------------------------

constexpr OpDef kBandPart{
    .type = "MatrixBandPart",
    .inputs = 3,
    .infer =
        [](const Signature& op) {
          op.input(1, Allow::kIndices, 0, 0);
          op.input(2, Allow::kIndices, 0, 0);
          return op.input(0, Allow::kAnything, 2, Shape::kMaxRank);
        },
    .lower =
        [](Lowering& op) {
          const Value x = op.input(0);
          if (x.size() == 0) return x;
          const Value below = cast(op.input(1), DType::kInt64);
          const Value above = cast(op.input(2), DType::kInt64);
          const Value row = reshape(op.builder().iota(x.dim(-2)), {x.dim(-2), 1});
          const Value diagonal = op.builder().iota(x.dim(-1)) - row;
          return select(((below < 0) | (-diagonal <= below)) & ((above < 0) | (diagonal <= above)),
                        x, 0);
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {band_part(dy, op.input(1), op.input(2))};
    },
};

}  // namespace

OpDefs ops::slicing() { return {&kSlice, &kStridedSlice, &kStridedSliceGrad, &kBandPart}; }

Output slice(const Output& x, const Input& begin, const Input& size) {
  const Transaction transaction(x);
  const Outputs bounds = ops::indices_of_one_dtype(x.graph(), kSlice.type, {begin, size});
  return emit(kSlice, {x, bounds[0], bounds[1]});
}

Output strided_slice(const Output& x, const Input& begin, const Input& end, const Input& strides,
                     SliceMasks masks) {
  const Transaction transaction(x);
  const Outputs bounds =
      ops::indices_of_one_dtype(x.graph(), kStridedSlice.type, {begin, end, strides});
  return emit(kStridedSlice, {x, bounds[0], bounds[1], bounds[2]},
              {{"begin_mask", masks.begin},
               {"end_mask", masks.end},
               {"ellipsis_mask", masks.ellipsis},
               {"new_axis_mask", masks.new_axis},
               {"shrink_axis_mask", masks.shrink_axis}});
}

Output Output::operator[](int64_t index) const {
  const Transaction transaction(*this);
  const Output at = constant(graph(), Dims{index});  // A single index has no use for its end.
  return strided_slice(*this, at, at, Dims{1}, {.shrink_axis = 1});
}

Output band_part(const Output& x, const Input& below, const Input& above) {
  const Transaction transaction(x);
  const Outputs widths = ops::indices_of_one_dtype(x.graph(), kBandPart.type, {below, above});
  return emit(kBandPart, {x, widths[0], widths[1]});
}

}  // namespace ebb
