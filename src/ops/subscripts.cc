#include "ops/subscripts.h"

#include <algorithm>

#include "tensor/fail.h"

namespace ebb::ops {
namespace {

constexpr int kBeginInput = 1, kEndInput = 2, kStridesInput = 3;

// One of the comma-separated entries of x[...].
struct Subscript {
  enum class Kind { kRange, kIndex, kNewAxis, kEllipsis };
  Kind kind;
  bool open_begin, open_end;
  std::optional<int64_t> begin, end, step;
};
using SubscriptKind = Subscript::Kind;

bool has_mask_bit(const Signature& op, std::string_view mask, size_t entry) {
  return entry < 64 && (static_cast<uint64_t>(op.attr<int64_t>(mask)) >> entry & 1) != 0;
}

SubscriptKind kind_of_subscript(const Signature& op, size_t entry) {
  if (has_mask_bit(op, "ellipsis_mask", entry)) return SubscriptKind::kEllipsis;
  if (has_mask_bit(op, "new_axis_mask", entry)) return SubscriptKind::kNewAxis;
  if (has_mask_bit(op, "shrink_axis_mask", entry)) return SubscriptKind::kIndex;
  return SubscriptKind::kRange;
}

int64_t count_subscripts(const Signature& op) {
  Shape length{-1};
  for (const int i : {kBeginInput, kEndInput, kStridesInput}) {
    const std::optional<Shape> merged =
        merge_shapes(length, op.input(i, Allow::kIndices, 1, 1).shape);
    if (!merged) op.fail("begin, end and strides must be of one length.");
    length = *merged;
  }
  if (length[0] > kMostKnownInts) op.fail("{} subscripts are too many.", length[0]);
  return length[0];
}

// Empty unless their number is known. With `sizes_needed`, a plan knows the bounds of ranges.
std::optional<std::vector<Subscript>> parse_subscripts(const Signature& op, bool sizes_needed) {
  const auto ellipses = static_cast<uint64_t>(op.attr<int64_t>("ellipsis_mask"));
  if ((ellipses & (ellipses - 1)) != 0) op.fail("only one entry may be an ellipsis.");
  const int64_t count = count_subscripts(op);
  if (count < 0) return std::nullopt;

  const SomeInts unknown(count);
  const SomeInts begins = offsets_from_input(op, kBeginInput).value_or(unknown);
  const SomeInts ends = offsets_from_input(op, kEndInput).value_or(unknown);
  const SomeInts steps = op.some_ints(kStridesInput).value_or(unknown);
  std::vector<Subscript> subscripts;
  for (int64_t i = 0; i < count; ++i) {
    Subscript one{.kind = kind_of_subscript(op, i),
                  .open_begin = has_mask_bit(op, "begin_mask", i),
                  .open_end = has_mask_bit(op, "end_mask", i),
                  .begin = begins[i],
                  .end = ends[i],
                  .step = steps[i]};
    if (sizes_needed && one.kind == SubscriptKind::kRange) {
      if (!one.begin && !one.open_begin) one.begin = op.some_ints(kBeginInput).value_or(unknown)[i];
      if (!one.end && !one.open_end) one.end = op.some_ints(kEndInput).value_or(unknown)[i];
    }
    subscripts.push_back(one);
  }
  return subscripts;
}

// The positions that a range can start or stop at are [0, size] going up, [-1, size - 1] going
// down.
int64_t lowest_bound(int64_t step) { return step > 0 ? 0 : -1; }

std::optional<int64_t> clamp_bound(std::optional<int64_t> bound, int64_t size, int64_t step) {
  if (!bound) return std::nullopt;
  const int64_t lowest = lowest_bound(step);
  return std::clamp(*bound < 0 ? *bound + size : *bound, lowest, lowest + size);
}

Value clamp_bound(Value bound, int64_t size, int64_t step) {
  const int64_t lowest = lowest_bound(step);
  return minimum(maximum(select(bound < 0, bound + size, bound), lowest), lowest + size);
}

int64_t count_steps(int64_t begin, int64_t end, int64_t step) {
  const int64_t direction = step > 0 ? 1 : -1;
  return (end - begin) * direction > 0 ? (end - begin - direction) / step + 1 : 0;
}

Value count_steps(Value begin, Value end, int64_t step) {
  const int64_t direction = step > 0 ? 1 : -1;
  return select((end - begin) * direction > 0, (end - begin - direction) / step + 1, 0);
}

// Where a range with neither bound would start and stop.
int64_t open_begin(int64_t size, int64_t step) { return step > 0 ? 0 : size - 1; }
int64_t open_end(int64_t size, int64_t step) { return step > 0 ? size : -1; }

Cut cut_of_range(const Subscript& range, int64_t size, Subscripts::Source& source) {
  if (size < 0 || !range.step) return {.begin = std::nullopt};
  const int64_t step = *range.step;
  Cut cut{.step = step};
  cut.begin = range.open_begin ? open_begin(size, step) : clamp_bound(range.begin, size, step);
  source.end = range.open_end ? open_end(size, step) : clamp_bound(range.end, size, step);
  if (cut.begin && source.end) cut.count = count_steps(*cut.begin, *source.end, step);
  return cut;
}

Cut cut_of_index(const Signature& op, const Subscript& index, int64_t size, size_t axis) {
  if (index.step && *index.step < 0)
    op.fail("a single index cannot have the stride {}.", *index.step);
  if (size < 0 || !index.begin) return {.begin = std::nullopt, .count = 1};
  const int64_t at = *index.begin;
  if (at < -size || at >= size) {
    op.fail("index {} is out of range for axis {}, of size {}.", at, axis, size);
  }
  return {.begin = at < 0 ? at + size : at, .count = 1};
}

Subscripts apply_subscripts(const Signature& op, const Shape& whole, bool sizes_needed) {
  const std::optional<std::vector<Subscript>> entries = parse_subscripts(op, sizes_needed);
  if (!entries || !whole.has_rank()) return {};
  const auto named = std::count_if(entries->begin(), entries->end(), [](const Subscript& one) {
    return one.kind == SubscriptKind::kRange || one.kind == SubscriptKind::kIndex;
  });
  if (named > whole.rank()) op.fail("{} subscripts are too many for the shape {}.", named, whole);

  Subscripts found;
  Dims result;
  const auto next_size = [&] { return whole.dims()[found.cuts.size()]; };
  const auto add_axis = [&](const Cut& cut, Subscripts::Source source, bool stays) {
    if (stays) {
      source.result_axis = static_cast<int>(result.size());
      result.push_back(cut.count);
    }
    found.cuts.push_back(cut);
    found.sources.push_back(source);
  };
  const auto keep_whole = [&](int64_t axes) {
    for (; axes > 0; --axes) add_axis({.count = next_size()}, {.end = next_size()}, true);
  };

  for (int entry = 0; entry < std::ssize(*entries); ++entry) {
    const Subscript& one = (*entries)[entry];
    if (one.kind == SubscriptKind::kEllipsis) {
      keep_whole(whole.rank() - named);
    } else if (one.kind == SubscriptKind::kNewAxis) {
      result.push_back(1);
    } else {
      if (one.step == 0) op.fail("stride {} must not be 0.", entry);
      const bool stays = one.kind == SubscriptKind::kRange;
      Subscripts::Source source{.entry = entry};
      const Cut cut = stays ? cut_of_range(one, next_size(), source)
                            : cut_of_index(op, one, next_size(), found.cuts.size());
      add_axis(cut, source, stays);
    }
  }
  keep_whole(whole.rank() - std::ssize(found.cuts));
  found.result = result;
  return found;
}

}  // namespace

AttrDefs subscript_attrs() {
  AttrDefs masks;
  for (const std::string_view name :
       {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"}) {
    masks.push_back({name, int64_t{0}});
  }
  return masks;
}

Subscripts read_subscripts(const Signature& op, const Shape& whole) {
  return apply_subscripts(op, whole, /*sizes_needed=*/true);
}

Subscripts read_subscripts(const Signature& op, const Shape& whole, const InputType& part) {
  Subscripts found = apply_subscripts(op, whole, /*sizes_needed=*/false);
  const std::optional<Shape> result = merge_shapes(found.result, part.shape);
  if (!result) op.fail("{} must have the shape of the slice, {}.", part, found.result);
  found.result = *result;
  for (int axis = 0; axis < std::ssize(found.cuts); ++axis) {
    Cut& cut = found.cuts[axis];
    if (cut.count >= 0) continue;
    cut.count = found.result[found.sources[axis].result_axis];
    if (cut.begin && whole[axis] >= 0 &&
        cut.count > count_steps(*cut.begin, open_end(whole[axis], cut.step), cut.step)) {
      op.fail("{} is larger than any such slice of the shape {}.", part, whole);
    }
  }
  return found;
}

Cuts lower_subscripts(Lowering& op, const Subscripts& subscripts, const Dims& whole) {
  Cuts cuts = subscripts.cuts;
  for (size_t axis = 0; axis < cuts.size(); ++axis) {
    Cut& cut = cuts[axis];
    const Subscripts::Source& source = subscripts.sources[axis];
    const int64_t size = whole[axis];
    if (source.result_axis < 0) {
      if (cut.begin) continue;
      const Value index = bound_at(op.input(kBeginInput), source.entry);
      check((index >= -size) & (index < size), index,
            fmt::format("index {{value}} is out of range for axis {}, of size {}.", axis, size));
      cut.running_begin = select(index < 0, index + size, index);
    } else if (!cut.begin || !source.end) {
      const auto bound = [&](std::optional<int64_t> known, int input) {
        return known ? op.builder().full(DType::kInt64, {}, *known)
                     : clamp_bound(bound_at(op.input(input), source.entry), size, cut.step);
      };
      cut.running_begin = bound(cut.begin, kBeginInput);
      const Value count = count_steps(*cut.running_begin, bound(source.end, kEndInput), cut.step);
      check(equal(count, cut.count), count,
            fmt::format("the slice has size {{value}} along axis {}, but its gradient has {}.",
                        axis, cut.count));
    }
  }
  return cuts;
}

}  // namespace ebb::ops
