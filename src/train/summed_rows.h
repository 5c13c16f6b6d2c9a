// A sparse gradient with its repeats summed, which anything that is not linear in it needs.
#pragma once

#include "ebb/gradients.h"

namespace ebb::train {

/// Sorting finds the repeats at the cost of the rows given, where the dense form would cost the
/// whole table. They stay in the list, so that no shape depends on how many there are.
class SummedRows {
 public:
  explicit SummedRows(const IndexedSlices& slices);

  const Output& indices() const { return indices_; }  ///< Sorted.
  const Output& sums() const { return sums_; }        ///< For each index, the whole of its row.

  /// `rows`, one for each index, with zeros in place of the repeats.
  Output once(const Output& rows) const;
  Output of(const Variable& table) const;  ///< Its row for each index.
  /// Adds `changes`, one for each index, to each distinct row once.
  Operation add_to(const Variable& table, const Output& changes) const;

 private:
  Output indices_, sums_;
  Output first_;  // [n, 1, ...]: whether an index differs from the one before.
};

}  // namespace ebb::train
