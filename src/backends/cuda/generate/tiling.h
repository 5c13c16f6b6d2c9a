// Choosing the tiles of a product, from its shape alone. See device/product.cuh.
#pragma once

#include "backends/cuda/generate/shares.h"

namespace ebb::cuda {

struct ProductShape {
  /// How an operand lies in memory.
  struct Reading {
    bool along_inner;  ///< Neighbours on the inner axis are neighbours in memory.
    bool packed;       ///< kWidestAccess bytes of them can be fetched at once.
  };
  int64_t batch, m, n, k, element_bytes;
  Reading a, b;

  double multiply_adds() const {
    return static_cast<double>(batch * m * n) * static_cast<double>(k);
  }
};

struct Tiling {
  int64_t rows, columns;          ///< Of a block's tile.
  int64_t own_rows, own_columns;  ///< Of a thread's.
  int64_t step;                   ///< Along the inner axis.
  int64_t steps;                  ///< For each block.
  int64_t ahead;                  ///< Steps being fetched.
  int64_t slices;                 ///< Of the inner axis, each with its own blocks.
  bool fused;                     ///< The same kernel goes on with the group.

  int64_t teams() const { return kThreads / (rows / own_rows * columns / own_columns); }
  int64_t shared_bytes(const ProductShape& shape) const;
};

Tiling choose_tiling(const ProductShape& shape, const Demands& group, int processors);

}  // namespace ebb::cuda
