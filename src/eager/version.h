// The values that a variable has had.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "graph/roster.h"

namespace ebb::eager {

/// One value of a variable, which lasts as long as some operation has read or given it. An update
/// of a few rows moves the elements to the next version and changes them there, so it costs those
/// rows. The earlier version keeps only what they were, and puts itself together if it is wanted.
///
/// Use it, and let go of it, under the graph's lock.
class Version {
 public:
  explicit Version(Tensor whole) : whole_(std::move(whole)) {}
  Version(const Version&) = delete;
  Version& operator=(const Version&) = delete;
  ~Version();

  const Tensor& tensor() {
    if (next_) restore();
    return whole_;
  }
  /// The rows with these numbers, which must be in range.
  Tensor rows(std::span<const int64_t> numbers);
  /// The version in which row `numbers[i]`, which is `before[i]`, becomes `after[i]`. No number may
  /// repeat. `before` and `after` may have more rows.
  std::shared_ptr<Version> with_rows(std::vector<int64_t> numbers, Tensor before,
                                     const Tensor& after);

  std::weak_ptr<detail::CountedNode> snapshot;  ///< The read that operations on it share.

 private:
  void restore();
  void leave_chain();

  Tensor whole_;  // Unless there is a next one.
  std::shared_ptr<Version> next_;
  std::vector<int64_t> numbers_;
  Tensor rows_;
  int64_t bytes_ = 0;                     // Of those two, and of this.
  std::shared_ptr<int64_t> chain_bytes_;  // The same, summed over all that lead to one whole.
};

}  // namespace ebb::eager
