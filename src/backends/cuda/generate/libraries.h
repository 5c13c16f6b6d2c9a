// What the generator may hand to NVIDIA's libraries, in terms that need none of their headers.
#pragma once

#include <memory>
#include <span>

#include "ir/primitives.h"

struct CUstream_st;

namespace ebb::cuda {

class LibraryCall {
 public:
  virtual ~LibraryCall() = default;
  virtual int64_t workspace_bytes() const = 0;
  /// `addresses` are of the two operands, the result, the workspace and then any bias.
  virtual void enqueue(CUstream_st* stream, std::span<const uint64_t> addresses) const = 0;
};

/// [batch, m, k] by [batch, k, n], into a dense result.
struct LibraryProduct {
  struct Operand {
    bool transposed;  ///< Its columns are contiguous, rather than its rows.
    int64_t pitch, batch_stride;
    int64_t alignment;  ///< In bytes.
  };
  DType dtype;
  int64_t batch, m, n, k;
  Operand a, b;
  bool adds_bias = false;  ///< One for each column.
};

/// As ir::Conv, but the filter is [o, kh, kw, c / groups].
struct LibraryConvolution {
  ir::Conv conv;
  DType dtype;
  ir::Dims x, y;
};

/// Each gives null if the library is absent, or has no way to repeat its result bit for bit.
class Libraries {
 public:
  virtual ~Libraries() = default;
  virtual std::shared_ptr<const LibraryCall> prepare(const LibraryProduct& product) = 0;
  virtual std::shared_ptr<const LibraryCall> prepare(const LibraryConvolution& convolution) = 0;
};

}  // namespace ebb::cuda
