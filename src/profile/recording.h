// What a profile holds.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ebb/profile.h"

namespace ebb::detail {

struct Recording {
  /// An operation's part in an activity.
  struct Part {
    std::string name, type;
    double share = 1;
  };
  /// A kernel, a step on the host, or the Session's own work.
  struct Activity {
    std::string title;
    std::vector<Part> parts;  ///< Largest first, and never empty. Their shares add up to 1.
    int64_t calls = 0;
    double seconds = 0;  ///< Without the activities inside it.
  };
  struct Event {
    int32_t activity, thread;
    int64_t start, duration;  ///< Nanoseconds.
  };
  /// The first two activities.
  static constexpr int32_t kRun = 0, kPlanning = 1;

  std::vector<Activity> activities{{"run", {{"(between kernels)"}}},
                                   {"planning", {{"(planning)"}}}};
  std::vector<Event> events;
  int64_t events_left_out = 0;
};

}  // namespace ebb::detail
