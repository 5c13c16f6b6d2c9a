// One thread's share of a matrix product: blocking for the caches, and packing.
#pragma once

#include <cstdint>

#include <vector>

#include "backends/cpu/simd/gemm.h"
#include "tensor/memory.h"

namespace ebb::cpu {

/// The sizes of a [m, k] times b [k, n], and their strides in elements. The product is dense.
struct ProductLayout {
  int64_t m, n, k;
  int64_t a_row, a_step;
  int64_t b_step, b_column;
};

/// The most terms that are summed in one lane of a register before they are added to the result.
/// It does not depend on the caches, since it decides how sums are rounded.
inline constexpr int64_t kDepthBlock = 256;

/// The largest piece, when `total` is cut into equal pieces of at most `most`.
constexpr int64_t even_share(int64_t total, int64_t most) {
  return ceil_div(total, ceil_div(total, most));
}

/// Multiplies a block of a's rows, which stays in the second-level cache, by one panel of b after
/// another. A panel is read in place or packed just before its use. So is a block of a.
template <class T>
class Multiplier {
 public:
  /// A block of the product, or of one slice of its sum. The pointers are to its first elements.
  struct Block {
    const T* a;
    const T* b;
    T* c;
    int64_t rows, columns, depth;
    const Block* next = nullptr;  ///< The block that is likely to follow, if known.
    bool c_is_cached = false;
    /// What else to fetch meanwhile. Without it, the block's own operands are not fetched either.
    Streams* streams = nullptr;
  };

  /// With `keep_packed`, the scratch has room for all of b, and every block must use all of b.
  Multiplier(const ProductLayout& layout, Isa isa, bool keep_packed);

  int64_t scratch_bytes() const;
  /// Blocks must start at a column that is a multiple of this.
  int64_t panel_width() const { return panel_width_; }
  /// The multiply-adds that a row of the product costs, counting those spent on padding.
  int64_t row_cost() const;

  /// Whether tiles last long enough to fetch anything meanwhile.
  bool can_fetch() const { return !by_dots_ && layout_.m >= kTileRows && layout_.k >= 16; }

  /// Adds what the first `rows` rows read first: with `keep_packed`, all of b.
  void list_start(const T* a, const T* b, int64_t rows, Streams& streams) const;

  /// `packed` says that the scratch still holds this b, which needs `keep_packed`.
  void run(const Block& block, T* scratch, bool packed) const;

 private:
  /// The first row, step and column of a panel, within its block.
  struct Corner {
    int64_t i, k, j;
  };

  int64_t choose_depth_block() const;
  bool reads_in_place() const;
  bool is_a_worth_packing() const;
  int64_t packed_a_size() const { return round_up(row_block_ * packed_a_row_, kAlignment); }
  bool packs(int64_t width) const;
  Corner next_panel(const Block& block, Corner at) const;
  Corner extent(const Block& block, Corner at) const;
  void look_ahead(const Block& block, Corner at, bool packed) const;
  void multiply_panel(const Block& block, Corner at, T* packed_a, T* slot, bool packed) const;

  ProductLayout layout_;
  const GemmLoops<T>& loops_;
  bool keep_packed_;
  bool by_dots_;  ///< Panels are single columns, and vectors run along the sum.
  int64_t panel_width_, depth_block_, row_block_;
  bool in_place_;
  int64_t packed_a_row_;  ///< The stride of a block of a that is made row-major first, or 0.
  bool one_panel_;
  std::vector<Offsets> rows_, steps_in_place_, steps_packed_;
};

}  // namespace ebb::cpu
