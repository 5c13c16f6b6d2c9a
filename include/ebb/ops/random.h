// Random tensors, in float32 or float64.
//
// Each draws once in each run, or in a loop, once in each iteration. A draw depends only on the
// session's seed, the operation's name, how often it has drawn in successful runs, and the rank of
// a job (see "ebb/distributed.h"). An eager graph numbers its draws in the order that they are
// made.
#pragma once

#include "ebb/input.h"

namespace ebb {

/// In [0, 1).
Output random_uniform(const Graph& graph, const Input& shape, DType dtype = DType::kFloat32);
/// Mean 0 and variance 1.
Output random_normal(const Graph& graph, const Input& shape, DType dtype = DType::kFloat32);
/// A standard normal, given that it lies between -2 and 2.
Output truncated_normal(const Graph& graph, const Input& shape, DType dtype = DType::kFloat32);

// Initial weights of shape [..., in, out]; leading axes, such as a filter's, multiply both fans.
// These throw unless `shape` is fully known.

/// Uniform, with variance 2 / (fan_in + fan_out).
Output glorot_uniform(const Graph& graph, const Shape& shape, DType dtype = DType::kFloat32);
/// A truncated normal with variance 2 / fan_in.
Output he_normal(const Graph& graph, const Shape& shape, DType dtype = DType::kFloat32);

}  // namespace ebb
