// Strided windows on row-major memory.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace ebb::ir {

using Dims = std::vector<int64_t>;

int64_t product(std::span<const int64_t> dims);

/// The strides of a row-major array, in elements.
Dims dense_strides(const Dims& dims);
/// The position of element `index` in a row-major array.
Dims unravel(int64_t index, const Dims& dims);

/// Element (i, j, ...) is at `offset + i * strides[0] + j * strides[1] + ...`, in elements.
/// A stride of 0 broadcasts, and a negative one reverses.
struct Strided {
  Dims dims;
  Dims strides;
  int64_t offset = 0;

  static Strided dense(const Dims& dims) { return {dims, dense_strides(dims)}; }
  /// Row-major without gaps, from `offset` on.
  bool is_dense() const;
  /// Every element is the same one.
  bool is_uniform() const;
  /// The same elements in the same order, with as few axes as possible: none for one element.
  Strided coalesced() const;
};

/// `outer` indexes the row-major order of `inner`'s elements. Gives the one window that does both,
/// if strides can express it.
std::optional<Strided> compose(const Strided& outer, const Strided& inner);

}  // namespace ebb::ir
