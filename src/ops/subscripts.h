// The meaning of a strided slice's bounds and masks: inputs 1 to 3 and the attributes of both
// StridedSlice and StridedSliceGrad.
#pragma once

#include "graph/op_def.h"
#include "ops/cuts.h"

namespace ebb::ops {

AttrDefs subscript_attrs();

/// What x[subscripts] keeps of each axis of x.
struct Subscripts {
  /// Where the Cut of an axis came from.
  struct Source {
    int entry = -1;        ///< In the bounds; -1 for an axis that they leave whole.
    int result_axis = -1;  ///< -1 for an axis that is dropped.
    /// For an axis that stays, the first position not reached: from -1 to the size.
    std::optional<int64_t> end = {};
  };

  Cuts cuts;
  std::vector<Source> sources;
  Shape result = Shape::unknown();  ///< While the rank is unknown, the lists are empty.
};

/// The subscripts of a tensor of shape `whole`. A plan comes to depend on the bounds of ranges,
/// since they decide the shape of the result.
Subscripts read_subscripts(const Signature& op, const Shape& whole);
/// The same when a tensor of the result's shape, `part`, is at hand, so that a plan need not.
Subscripts read_subscripts(const Signature& op, const Shape& whole, const InputType& part);

/// The cuts, with the bounds that were not known read and checked while running.
Cuts lower_subscripts(Lowering& op, const Subscripts& subscripts, const Dims& whole);

}  // namespace ebb::ops
