#include "ops/cuts.h"

#include <algorithm>

#include "ops/passed_ints.h"

namespace ebb::ops {
namespace {

// An axis whose beginning is not known is taken to be cut already.
ir::Region region_of_cuts(const Cuts& cuts) {
  ir::Region region;
  for (const Cut& cut : cuts) {
    region.begin.push_back(cut.begin.value_or(0));
    region.count.push_back(cut.count);
    region.step.push_back(cut.begin ? cut.step : 1);
  }
  return region;
}

Value positions_of_cut(const Cut& cut) {
  const Value begin = cut.running_begin.value();
  return begin + begin.builder->iota(cut.count) * cut.step;
}

}  // namespace

std::optional<SomeInts> offsets_from_input(const Signature& op, int i) {
  if (const std::optional<Dims> all = op.ints_if_constant(i)) {
    return SomeInts(all->begin(), all->end());
  }
  // What the graph knows of a list such as {t, 0} holds for every plan, once it cannot be fed.
  if (const SomeInts& some = op.settled_ints(i); !some.empty()) return some;
  const int64_t count = op.input(i).shape.elements();
  if (count < 0 || count > kMostKnownInts) return std::nullopt;
  return SomeInts(count);
}

Value bound_at(Value bounds, int entry) {
  return cast(reshape(slice(bounds, 0, entry, 1), {}), DType::kInt64);
}

Type type_of_cuts(const Signature& op, const Cuts& cuts, const Shape& result) {
  const bool known = std::all_of(cuts.begin(), cuts.end(),
                                 [](const Cut& cut) { return cut.begin && cut.count >= 0; });
  return {op.input(0).dtype, result,
          known ? ints_in_region(op, 0, region_of_cuts(cuts)) : SomeInts()};
}

Value take_cuts(Value x, const Cuts& cuts) {
  // Gathering comes first: it would have to copy the whole of a window before reading from it.
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Cut& cut = cuts[axis];
    if (!cut.begin) x = gather(x, positions_of_cut(cut), axis);
  }
  return slice(x, region_of_cuts(cuts));
}

Value place_cuts(Value x, const Dims& dims, const Cuts& cuts) {
  Dims placed = dims;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (!cuts[axis].begin) placed[axis] = cuts[axis].count;
  }
  x = embed(x, placed, region_of_cuts(cuts), 0);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (cuts[axis].begin) continue;
    placed[axis] = dims[axis];
    x = scatter_add(x.builder->full(x.dtype(), placed, 0), positions_of_cut(cuts[axis]), x, axis);
  }
  return x;
}

}  // namespace ebb::ops
