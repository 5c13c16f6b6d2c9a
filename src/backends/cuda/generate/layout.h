// Where a schedule's values lie on the device, and where its feeds and results cross to it.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "backends/cuda/generate/step.h"
#include "plan/planner.h"

namespace ebb::cuda {

/// Part of the pinned memory that stands for one of a run's buffers (see plan::Buffer).
struct Transfer {
  int32_t buffer;
  int64_t offset, bytes;
};

/// What a run needs of each Space.
struct Footprint {
  std::vector<Transfer> feeds, results;  ///< A feed has the same offset in kFeeds as in kPinned.
  int64_t feeds_end = 0, pinned_bytes = 0, arena_bytes = 0, constant_bytes = 0;
  std::vector<std::pair<int64_t, Tensor>> constants;  ///< By offset.

  /// A few bytes arrive soonest if the first kernel reads them from the host. More are better left
  /// to the copy engine, which works while the last run ends.
  bool uploads_feeds() const { return feeds_end > (int64_t{32} << 10); }
};

class Layout {
 public:
  /// The first `feeds` Inputs come from the host.
  Layout(const plan::Schedule& schedule, int feeds);

  bool is_stored(ir::Id id) const { return schedule_.places[id].has_value(); }
  /// Of the first element of a stored value, a Constant, or a View of either.
  Pointer pointer(ir::Id id);
  Pointer state(int input, int64_t bytes) const;
  Pointer verdict() const { return verdict_; }

  /// Memory that lasts until the next call of release_scratch().
  Pointer scratch(int64_t bytes);
  void release_scratch();

  const Footprint& footprint() const { return footprint_; }

 private:
  Pointer in_arena(int64_t bytes);
  Pointer whole(ir::Id base);

  const plan::Schedule& schedule_;
  int feeds_;
  Footprint footprint_;
  std::map<ir::Id, Pointer> placed_;  // Feeds, results and constants.
  Pointer verdict_;
  int64_t scratch_start_ = 0, top_ = 0;
};

}  // namespace ebb::cuda
