// One thread's share of a matrix product: blocking for the caches, and packing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/simd/gemm.h"

namespace ebb::cpu {

/// The sizes of a [m, k] times b [k, n], and their strides in elements. The product is dense.
struct ProductLayout {
  int64_t m, n, k;
  int64_t a_row, a_step;
  int64_t b_step, b_column;
};

/// How many terms are summed in a register before they are added to the result. It depends on no
/// property of the machine, since it decides how sums are rounded.
inline constexpr int64_t kDepthBlock = 256;

/// Multiplies a block of a's rows, which stays in the second-level cache, by one panel of b after
/// another. A panel is read in place or packed just before its use.
template <class T>
class Multiplier {
 public:
  /// A block of the product, or of one slice of its sum. The pointers are to its first elements.
  struct Block {
    const T* a;
    const T* b;
    T* c;
    int64_t rows, columns, depth;
  };

  /// With `keep_packed`, the scratch has room for all of b, and every block must use all of b.
  Multiplier(const ProductLayout& layout, Isa isa, bool keep_packed);

  int64_t scratch_bytes() const;
  /// Blocks must start at a column that is a multiple of this.
  int64_t panel_width() const { return panel_width_; }
  /// The multiply-adds that a row of the product costs, counting those spent on padding.
  int64_t row_cost() const;

  /// `packed` says that the scratch still holds this b, which needs `keep_packed`.
  void run(const Block& block, T* scratch, bool packed) const;

 private:
  bool packs(int64_t width) const;
  void multiply_panel(Panel<T> panel, int64_t depth, T* slot, bool packed) const;

  ProductLayout layout_;
  const GemmLoops<T>& loops_;
  bool keep_packed_;
  bool by_dots_;  ///< Panels are single columns, and vectors run along the sum.
  bool in_place_;
  int64_t panel_width_, depth_block_;
  std::vector<Offsets> rows_, steps_in_place_, steps_packed_;
};

}  // namespace ebb::cpu
