// Ops that make tensors, and that move their elements about.
//
// Ops have TensorFlow's type names, attributes, defaults and semantics. Negative axes count from
// the end. Shapes, axes and indices may be int32 or int64, constant or computed. Mistakes throw at
// once as far as shapes are known, and otherwise from the run that meets them. Those that only move
// elements take any dtype.
#pragma once

#include <string>
#include <vector>

#include "ebb/input.h"

namespace ebb {

// ---- Sources ------------------------------------------------------------------------------------

/// A value that each run which needs it must feed.
Output placeholder(const Graph& graph, DType dtype, const Shape& shape = Shape::unknown(),
                   const std::string& name = "");
/// `value`, unless a run feeds it something else of `shape`.
Output placeholder_with_default(const Output& value, const Shape& shape);
/// A literal, a braced list or a Tensor, as an Output. An Output of `graph` is returned as it is.
Output constant(const Graph& graph, const Input& value);
Output zeros(const Graph& graph, const Input& shape, DType dtype = DType::kFloat32);
Output ones(const Graph& graph, const Input& shape, DType dtype = DType::kFloat32);
Output fill(const Graph& graph, const Input& shape, const Input& value);  ///< `value` is a scalar.
/// start, start + delta, ... up to but not including `limit`: scalars of one float dtype, int32 or
/// int64. It is an error if `delta` is 0 or leads away from `limit`.
Output range(const Graph& graph, const Input& start, const Input& limit, const Input& delta = 1);
/// These have the dtype and shape of `x`, and do not compute it.
Output zeros_like(const Output& x);
Output ones_like(const Output& x);

// ---- The same values ----------------------------------------------------------------------------

Output identity(const Output& x);       ///< A new operation, with the scopes now in force.
Outputs identity_n(const Outputs& xs);  ///< The same, as one operation for all.
Output stop_gradient(const Output& x);  ///< `x`, as a constant to gradients().
/// As Tensor::cast(). Gradients pass only between floating-point dtypes.
Output cast(const Output& x, DType dtype);

// ---- Shapes -------------------------------------------------------------------------------------

/// These do not compute `x`. `dtype` is int32 or int64; a size that it cannot hold is an error.
Output shape(const Output& x, DType dtype = DType::kInt32);
Output size(const Output& x, DType dtype = DType::kInt32);
Output rank(const Output& x);

Output reshape(const Output& x, const Input& shape);  ///< One size may be -1: the rest.
Output flatten(const Output& x);                      ///< To rank 1.
/// Inserts axes of size 1; `axes`, one or several, are their positions in the result.
Output expand_dims(const Output& x, const Input& axes);
/// Removes `axes`, which must have size 1; by default, every axis of size 1.
Output squeeze(const Output& x, const std::vector<int64_t>& axes = {});
Output broadcast_to(const Output& x, const Input& shape);  ///< Repeats it as NumPy does.

// ---- Layout -------------------------------------------------------------------------------------

Output transpose(const Output& x);  ///< Reverses the order of the axes.
/// Axis i of the result is axis `permutation[i]` of `x`.
Output transpose(const Output& x, const Input& permutation);
Output reverse(const Output& x, const Input& axes);  ///< The order of the elements along `axes`.
Output tile(const Output& x, const Input& times);    ///< One count for each axis.
/// `paddings` is [rank, 2]: how many of the scalar `value` to add before and after each axis.
Output pad(const Output& x, const Input& paddings, const Input& value = 0);
/// kReflect mirrors about the edge element, and kSymmetric repeats it.
enum class Mirror { kReflect, kSymmetric };
/// As pad(), with the mirror image of each axis. An amount cannot exceed that image.
Output mirror_pad(const Output& x, const Input& paddings, Mirror mode = Mirror::kReflect);

/// Joins one or more parts of one dtype along `axis`. Their other sizes must be equal.
Output concat(const Outputs& parts, const Input& axis);
Output stack(const Outputs& parts, int64_t axis = 0);              ///< Likewise, along a new axis.
Outputs split(const Output& x, int64_t parts, const Input& axis);  ///< Into equal parts.
/// One size may be -1: the rest. How many there are must be known.
Outputs split_sizes(const Output& x, const Input& sizes, const Input& axis);
Outputs unstack(const Output& x, int64_t axis = 0);  ///< The size of `axis` must be known.

// ---- Indexing. An index out of range is an error. -----------------------------------------------

/// `begin` and `size` have an entry for each axis. A size of -1 is the rest.
Output slice(const Output& x, const Input& begin, const Input& size);
/// Bit i of a mask makes entry i start or end at the axis' limit, stand for all the axes not
/// named, insert an axis, or pick one index and drop the axis.
struct SliceMasks {
  int64_t begin = 0, end = 0, ellipsis = 0, new_axis = 0, shrink_axis = 0;
};
/// Python's x[begin:end:stride, ...]. As there, a range that reaches past an end stops at it.
Output strided_slice(const Output& x, const Input& begin, const Input& end, const Input& strides,
                     SliceMasks masks = {});

/// The first `batch_dims` axes of params and indices are matched up rather than crossed.
struct GatherOptions {
  Input axis = 0;
  int64_t batch_dims = 0;
};
/// params.shape[:axis] + indices.shape[batch_dims:] + params.shape[axis+1:]. Along axis 0, its
/// gradient is sparse: see IndexedSlices.
Output gather(const Output& params, const Input& indices, const GatherOptions& options = {});
/// The last axis of `indices` holds positions along the leading axes of `params`.
Output gather_nd(const Output& params, const Input& indices);
/// The opposite of gather_nd(): zeros of `shape` with `updates` added. Repeats add up.
Output scatter_nd(const Input& indices, const Output& updates, const Input& shape);
/// Row i of the result is the sum of the slices of `data` whose id is i. A negative id means none.
Output unsorted_segment_sum(const Output& data, const Input& ids, const Input& segments);
/// Adds a last axis of size `depth`. A negative index gives a row of zeros.
Output one_hot(const Output& indices, const Input& depth, DType dtype = DType::kFloat32);

/// Chooses element by element, by the bool `condition`; all three broadcast. Both branches are
/// computed, and the one not chosen gets a gradient of 0.
Output where(const Output& condition, const Input& if_true, const Input& if_false);
/// int64 [count, rank]: the positions of the elements that are true or not zero (the Where op).
Output nonzero(const Output& x);
/// Keeps `below` diagonals under the main one of each matrix and `above` over it; negative: all.
Output band_part(const Output& x, const Input& below, const Input& above);

}  // namespace ebb
