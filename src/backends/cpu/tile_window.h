// An operand of a tile program that has to be made dense.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "backends/cpu/simd/loops.h"
#include "ir/strides.h"
#include "tensor/memory.h"

namespace ebb::cpu {

/// A strided window, as a stack of matrices.
class TileWindow {
 public:
  /// `coalesced` has more than one element.
  TileWindow(ir::Strided coalesced, int64_t element_bytes)
      : element_bytes_(element_bytes), stack_(std::move(coalesced)) {
    for (Axis* axis : {&columns_, &rows_}) {
      if (stack_.dims.empty()) break;
      *axis = {stack_.dims.back(), stack_.strides.back()};
      stack_.dims.pop_back();
      stack_.strides.pop_back();
    }
  }

  /// If it is transposed, how many elements use its cache lines whole. Otherwise 0.
  int64_t transposing_tile() const {
    const bool transposed = std::abs(columns_.stride) > 1 && rows_.stride == 1;
    return transposed ? columns_.size * (kAlignment / element_bytes_) : 0;
  }

  /// Fills `out` with the elements [first, first + count) of the window that starts at `in`.
  void load(LoadLoop loop, std::byte* out, const std::byte* in, int64_t first,
            int64_t count) const {
    if (first == 0 && count == rows_.size * columns_.size) {  // Spares small work the divisions.
      return loop(out, in, rows_.size, columns_.size, rows_.stride, columns_.stride);
    }
    while (count > 0) {
      const int64_t column = first % columns_.size, row = first / columns_.size % rows_.size;
      int64_t offset = row * rows_.stride + column * columns_.stride;
      int64_t matrix = first / columns_.size / rows_.size;
      for (size_t axis = stack_.dims.size(); axis-- > 0; matrix /= stack_.dims[axis]) {
        offset += matrix % stack_.dims[axis] * stack_.strides[axis];
      }

      const int64_t width = std::min(count, columns_.size - column);
      const int64_t height = width < columns_.size ? 1 : std::min(count / width, rows_.size - row);
      loop(out, in + offset * element_bytes_, height, width, rows_.stride, columns_.stride);
      out += height * width * element_bytes_;
      first += height * width;
      count -= height * width;
    }
  }

 private:
  struct Axis {
    int64_t size = 1, stride = 0;
  };

  Axis rows_, columns_;
  int64_t element_bytes_;
  ir::Strided stack_;  ///< The axes before those.
};

}  // namespace ebb::cpu
