// Skipping the columns that a mask hides from a whole block, as a causal one does the later keys.
//
// Where a select is sure to choose a value that is the same along each row, so is what follows from
// it. One column can then stand for the whole tail of the rows: a product takes it times the sum of
// the other operand's tail. That differs only by rounding, unless the column is infinite or the sum
// overflows. Nothing is assumed to be zero, so a hidden NaN spreads as it otherwise would.
#pragma once

#include <set>

#include "ir/builder.h"
#include "plan/sweeps.h"

namespace ebb::plan {

/// A block computes `kept` of its `columns`. The last of those stands for the rest too.
struct Tail {
  int64_t columns = 0, kept = 0;
  std::set<ir::Id> summed = {};    ///< Wide products whose last column must be their tail's sum.
  std::set<ir::Id> weighted = {};  ///< Sums that must count the last column once for each.

  bool is_skipped() const { return kept < columns; }

  /// A window on whole rows of a wide value, made to fit the columns that are kept.
  ir::Strided shorten(ir::Strided window) const;
  /// A wide value, made ready for one of the `weighted` sums.
  ir::Value weigh(ir::Value x) const;
  /// The block's share of the product `id`, whose wide operands have been shortened. Any axis of
  /// the result that runs along the columns is short too.
  ir::Value multiply(ir::Id id, BlockRole role, ir::Value a, ir::Value b) const;
};

/// Repeats the last entry along each axis of `x` that is shorter than in `dims`.
ir::Value stretch_tails(ir::Value x, const ir::Dims& dims);

/// For the `nodes` that a sweep computes. `kept` is all the columns, or a multiple of `step`.
Tail find_tail(const ir::Program& program, const std::vector<BlockRole>& roles,
               const std::set<ir::Id>& nodes, const Block& block, int64_t step);

}  // namespace ebb::plan
