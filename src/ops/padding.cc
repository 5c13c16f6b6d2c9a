// Ops that put a border round a tensor: of one value, or of its own mirror image.
#include <algorithm>

#include "graph/node.h"
#include "ops/op.h"
#include "ops/sizes.h"

namespace ebb {
namespace {

// ---- Padding ------------------------------------------------------------------------------------

// One axis of input 0 and its paddings, in input 1. Each is -1 if unknown.
struct PaddedAxis {
  int64_t size, before, after;

  int64_t added() const { return ops::add_sizes(before, after); }
};

// Nothing unless the rank is known.
std::optional<std::vector<PaddedAxis>> padded_axes(const Signature& op) {
  const Shape x = ops::shape_described_by_input(op, {2}, "a pair of amounts");
  if (!x.has_rank()) return std::nullopt;
  Dims amounts;
  for (const std::optional<int64_t> amount :
       op.some_ints(1).value_or(SomeInts(2 * x.dims().size()))) {
    if (amount && *amount < 0) op.fail("cannot pad by {}: amounts must be 0 or more.", *amount);
    amounts.push_back(amount.value_or(-1));
  }
  std::vector<PaddedAxis> axes;
  for (size_t axis = 0; axis < x.dims().size(); ++axis) {
    axes.push_back({x.dims()[axis], amounts[2 * axis], amounts[2 * axis + 1]});
  }
  return axes;
}

// The Type of input 0 with each size replaced by `resized(PaddedAxis)`.
template <class Resized>
Type type_after_padding(const Signature& op, Resized resized) {
  const std::optional<std::vector<PaddedAxis>> axes = padded_axes(op);
  if (!axes) return op.input(0);
  Dims dims;
  for (const PaddedAxis& axis : *axes) dims.push_back(resized(axis));
  return {op.input(0).dtype, dims};
}

Types infer_pad(const Signature& op) {
  if (op.input_count() == 3) {
    op.input(2, Allow::kAnything, 0, 0);
    op.expect_same_dtype(0, 2);
  }
  return type_after_padding(
      op, [](const PaddedAxis& axis) { return ops::add_sizes(axis.size, axis.added()); });
}

Values lower_pad(Lowering& op) {
  const Value x = op.input(0);
  const std::vector<PaddedAxis> axes = padded_axes(op.signature()).value();
  ir::Region inside{{}, x.dims(), Dims(x.rank(), 1)};
  for (const PaddedAxis& axis : axes) inside.begin.push_back(axis.before);
  return embed(x, op.dims(), inside, op.inputs().size() == 3 ? ir::Operand(op.input(2)) : 0);
}

Gradients pad_gradient(const Operation& op, const Output& dy) {
  const Output x = op.input(0), paddings = op.input(1), sizes = ops::sizes_of(x, paddings.dtype());
  const Output before =
      strided_slice(paddings, {0, 0}, {0, 1}, {1, 1}, {.end = 1, .shrink_axis = 2});
  Gradients result{ops::with_shape_of(slice(dy, before, sizes), x)};
  if (op.inputs().size() == 3) {
    const Output inside = pad(fill(op.graph(), sizes, true), paddings);
    result.insert(result.end(), {std::nullopt, reduce_sum(where(inside, 0, dy))});
  }
  return result;
}

constexpr OpDef kPad{
    .type = "Pad",
    .inputs = 2,
    .infer = infer_pad,
    .lower = lower_pad,
    .gradient = pad_gradient,
};

constexpr OpDef kPadWithValue{
    .type = "PadV2",
    .inputs = 3,
    .infer = infer_pad,
    .lower = lower_pad,
    .gradient = pad_gradient,
};

bool is_literal_zero(const Input& value) {
  const auto* numbers = std::get_if<Access::Numbers>(&Access::content(Access::item(value)));
  return numbers != nullptr && numbers->values.dtype() == DType::kInt32 &&
         numbers->values.shape() == Shape() && numbers->values.item<int32_t>() == 0;
}

// ---- Mirroring ----------------------------------------------------------------------------------

AttrDefs mirror_attrs() { return {required<std::string>("mode")}; }

// How many entries at each edge the mirror image leaves out.
int64_t mirror_gap(const Signature& op) {
  const auto& mode = op.attr<std::string>("mode");
  if (mode != "REFLECT" && mode != "SYMMETRIC") {
    op.fail("the mode must be \"REFLECT\" or \"SYMMETRIC\", not \"{}\".", mode);
  }
  return mode == "REFLECT" ? 1 : 0;
}

void expect_room_to_mirror(const Signature& op, const PaddedAxis& axis, int64_t gap) {
  const int64_t most = std::max<int64_t>(axis.size - gap, 0);
  const int64_t amount = std::max(axis.before, axis.after);
  if (axis.size >= 0 && amount > most) {
    op.fail("an axis of size {} can be mirrored by at most {}, not {}.", axis.size, most, amount);
  }
}

Values lower_mirror_pad(Lowering& op) {
  const int64_t gap = mirror_gap(op.signature());
  const std::vector<PaddedAxis> axes = padded_axes(op.signature()).value();
  Value x = op.input(0);
  for (int i = 0; i < std::ssize(axes); ++i) {
    const PaddedAxis& axis = axes[i];
    const auto image = [&](int64_t begin, int64_t count) {
      return reverse(slice(x, i, begin, count), i);
    };
    if (axis.added() == 0) continue;
    x = ir::concat({image(gap, axis.before), x, image(axis.size - gap - axis.after, axis.after)},
                   i);
  }
  return x;
}

// Folds each border back onto the entries that it mirrors.
Values lower_mirror_fold(Lowering& op) {
  const int64_t gap = mirror_gap(op.signature());
  const std::vector<PaddedAxis> axes = padded_axes(op.signature()).value();
  Value x = op.input(0);
  for (int i = 0; i < std::ssize(axes); ++i) {
    const PaddedAxis& axis = axes[i];
    const int64_t size = axis.size - axis.added();
    Value inside = slice(x, i, axis.before, size);
    const auto fold = [&](int64_t from, int64_t count, int64_t onto) {
      if (count == 0) return;
      const Value image = reverse(slice(x, i, from, count), i);
      ir::Region place{Dims(x.rank(), 0), image.dims(), Dims(x.rank(), 1)};
      place.begin[i] = onto;
      inside = inside + embed(image, inside.dims(), place, 0);
    };
    fold(0, axis.before, gap);
    fold(axis.before + size, axis.after, size - gap - axis.after);
    x = inside;
  }
  return x;
}

// Each of the two ops is the other's gradient.
Gradients mirror_gradient(const Operation& op, const Output& dy) {
  const std::string_view other = op.type() == "MirrorPad" ? "MirrorPadGrad" : "MirrorPad";
  const Attrs mode{{"mode", op.attr<std::string>("mode")}};
  return {
      ops::with_shape_of(op.graph().add(other, {dy, op.input(1)}, mode).output(0), op.input(0))};
}

constexpr OpDef kMirrorPad{
    .type = "MirrorPad",
    .inputs = 2,
    .attrs = mirror_attrs,
    .infer =
        [](const Signature& op) {
          const int64_t gap = mirror_gap(op);
          return type_after_padding(op, [&](const PaddedAxis& axis) {
            expect_room_to_mirror(op, axis, gap);
            return ops::add_sizes(axis.size, axis.added());
          });
        },
    .lower = lower_mirror_pad,
    .gradient = mirror_gradient,
};

constexpr OpDef kMirrorPadGrad{
    .type = "MirrorPadGrad",
    .inputs = 2,
    .attrs = mirror_attrs,
    .infer =
        [](const Signature& op) {
          op.input(0, Allow::kNumbers);
          const int64_t gap = mirror_gap(op);
          return type_after_padding(op, [&](PaddedAxis axis) -> int64_t {
            if (axis.size < 0 || axis.added() < 0) return -1;
            if (axis.added() > axis.size) {
              op.fail("an axis of size {} cannot have been padded by {}.", axis.size, axis.added());
            }
            axis.size -= axis.added();
            expect_room_to_mirror(op, axis, gap);
            return axis.size;
          });
        },
    .lower = lower_mirror_fold,
    .gradient = mirror_gradient,
};

}  // namespace

OpDefs ops::padding() { return {&kPad, &kPadWithValue, &kMirrorPad, &kMirrorPadGrad}; }

Output pad(const Output& x, const Input& paddings, const Input& value) {
  if (is_literal_zero(value)) return emit(kPad, {x, as_indices(paddings)});
  return emit(kPadWithValue, {x, as_indices(paddings), value});
}

Output mirror_pad(const Output& x, const Input& paddings, Mirror mode) {
  const std::string name = mode == Mirror::kReflect ? "REFLECT" : "SYMMETRIC";
  return emit(kMirrorPad, {x, as_indices(paddings)}, {{"mode", name}});
}

}  // namespace ebb
