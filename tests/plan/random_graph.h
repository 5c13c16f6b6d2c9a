// Random graphs that exercise fusion, views, buffer reuse and assignments in place.
#pragma once

#include <cstdint>
#include <vector>

#include "ebb/ebb.h"

namespace ebb::test {

struct RandomGraph {
  Graph graph;
  Feeds feeds;
  std::vector<Fetch> fetches;  ///< Some values, some gradients and some assignments.
  Outputs variables;
  Outputs values;  ///< The last value and the gradients, whether or not they are fetched.
};

/// The same for the same arguments. Values stay near 1 in size, so that errors stay small. Sizes
/// of axes go up to `largest`, and most are multiples of `unit`.
RandomGraph random_graph(uint64_t seed, DType dtype, int64_t largest, int64_t unit = 1);

/// Convolution, bias, ReLU and max pooling in float64, with their gradients. Some batches are large
/// enough to be taken a few images at a time, and some layers have the channels for Winograd's
/// method.
RandomGraph random_layers(uint64_t seed);

/// The results of two runs, then the variables.
std::vector<Tensor> outcome(const RandomGraph& made, const SessionOptions& options);

}  // namespace ebb::test
