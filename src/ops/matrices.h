// The shapes of batches of matrices, for the products and the factorizations.
#pragma once

#include "graph/signature.h"

namespace ebb::ops {

/// The axes before the last two, of a shape whose rank is 2 or more, or unknown.
inline Shape batch_shape(const Shape& matrices) {
  if (!matrices.has_rank()) return Shape::unknown();
  return Dims(matrices.dims().begin(), matrices.dims().end() - 2);
}

inline Shape matrices_shape(const Shape& batch, int64_t rows, int64_t columns) {
  if (!batch.has_rank()) return Shape::unknown();
  Dims dims = batch.to_vector();
  dims.insert(dims.end(), {rows, columns});
  return dims;
}

/// The batch axes of inputs 0 and 1, broadcast together. Fails if they cannot be.
inline Shape broadcast_batches(const Signature& op) {
  const Shape a = batch_shape(op.input(0).shape), b = batch_shape(op.input(1).shape);
  const std::optional<Shape> batch = broadcast_shapes(a, b);
  if (!batch) {
    op.fail("the batch axes of {} and {}, {} and {}, do not broadcast.", op.input(0), op.input(1),
            a, b);
  }
  return *batch;
}

}  // namespace ebb::ops
