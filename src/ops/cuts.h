// What Slice and StridedSlice keep of each axis, and taking that out of a tensor or putting it
// back.
//
// A plan depends on the bounds that decide a shape, but not on those that only say where to begin:
// these may change from run to run, and are then read and checked while running.
#pragma once

#include <optional>
#include <vector>

#include "ebb/ops/array.h"
#include "graph/lowering.h"

namespace ebb::ops {

/// Along one axis, `count` entries from `begin`, `step` apart.
struct Cut {
  std::optional<int64_t> begin = 0;
  int64_t count = -1;  ///< -1 if unknown.
  int64_t step = 1;
  /// Where the bound is not known: the Value that holds it. Only lowering rules set this.
  std::optional<Value> running_begin = {};
};
using Cuts = std::vector<Cut>;

/// The elements of input `i` that are known without making a plan depend on a feed; empty unless
/// their number is.
std::optional<SomeInts> offsets_from_input(const Signature& op, int i);
/// Element `entry` of the vector `bounds`, as an int64 scalar.
Value bound_at(Value bounds, int entry);

/// The Type of `cuts` of input 0, in the shape `result`.
Type type_of_cuts(const Signature& op, const Cuts& cuts, const Shape& result);
Value take_cuts(Value x, const Cuts& cuts);
/// The opposite: zeros of `dims`, with `x` where take_cuts() would read.
Value place_cuts(Value x, const Dims& dims, const Cuts& cuts);

}  // namespace ebb::ops
