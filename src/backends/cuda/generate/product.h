// Products of matrices whose elements are found by code: what MatMul and Conv have in common.
#pragma once

#include "backends/cuda/generate/fused.h"
#include "backends/cuda/generate/tiling.h"

namespace ebb::cuda {

struct Product {
  /// `locate` is an expression of `batch`, `k`, and the row or column `i`. It sets `offset`, and is
  /// false where the matrix holds a zero that is not in memory.
  struct Operand {
    ir::Id id;
    std::string locate;
  };
  ir::Id id;
  ProductShape shape;
  Operand a, b;
  std::optional<ir::Strided> window;  ///< Where [batch, m, n] lies in the result, if not densely.
};

/// Ends `step`, which may hold declarations for the operands, with the product and its group.
void add_tiled(Generator& out, StepWriter step, const plan::Group& group, const Product& product);

/// The rest of a group whose product is the sum of `terms` dense arrays at `sums`.
void add_epilogue(Generator& out, const plan::Group& group, ir::Id product, const Pointer& sums,
                  int64_t terms, const std::optional<ir::Strided>& window = {});

/// Where a library should write a group's `value`: in its own place, if it has one that may be
/// written whether or not the run has failed.
Pointer place_for_library(Generator& out, ir::Id value);

}  // namespace ebb::cuda
