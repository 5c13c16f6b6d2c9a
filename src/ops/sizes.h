// Working with sizes that may be unknown: in inference rules, and in the ops that gradients emit.
#pragma once

#include <initializer_list>
#include <optional>

#include "ebb/gradient_registry.h"
#include "graph/emit.h"
#include "graph/signature.h"

namespace ebb::ops {

// ---- For inference. A size of -1 is unknown. ----------------------------------------------------

/// `rank` unknown sizes, or an unknown rank if it is -1.
Shape unknown_sizes(int64_t rank);
/// The shape that input `i` spells out, as a vector or as a single size. None may be negative.
Shape shape_from_input(const Signature& op, int i);
/// The value of input `i`, an integer scalar that decides a shape.
std::optional<int64_t> int_from_input(const Signature& op, int i);
/// The same for one that must not be negative; -1 if it is unknown. `what` names it in the error.
int64_t size_from_input(const Signature& op, int i, std::string_view what);
/// The shape of input 0, whose rank also follows from input 1: that holds `what`, of shape `each`,
/// for each axis.
Shape shape_described_by_input(const Signature& op, const Dims& each, std::string_view what);

/// These throw if the result overflows.
int64_t add_sizes(int64_t a, int64_t b);
int64_t multiply_sizes(int64_t a, int64_t b);

/// Sizes `from` up to but not including `to`, or to the end.
Dims sizes_between(const Dims& dims, size_t from, size_t to = SIZE_MAX);
Dims chain_sizes(std::initializer_list<Dims> parts);

// ---- For gradients and composite functions. These add no op that static shapes make needless. ---

/// The shape of `x`: a constant if it is known.
Output sizes_of(const Output& x, DType dtype = DType::kInt64);
/// The int64 size of `x` along the scalar `axis`, which may count from the end.
Output size_along(const Output& x, const Output& axis);
/// `value`, which has as many elements as `x`, in the shape of `x`.
Output reshape_like(const Output& value, const Output& x);
/// `value`, which will have the shape of `x`, with all that is known of that shape.
Output with_shape_of(const Output& value, const Output& x);
/// The incoming gradient of output `i`. Built-in rules are given none for an unused output.
Output given_or_zeros(const Operation& op, const Gradients& dys, int i);
Output cast_if_needed(const Output& x, DType dtype);
/// Index arguments to which TensorFlow gives one dtype: int64 if any of them is.
Outputs indices_of_one_dtype(const Graph& graph, std::string_view type,
                             std::initializer_list<Input> inputs);

}  // namespace ebb::ops
