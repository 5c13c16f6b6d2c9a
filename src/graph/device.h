// Names of devices: "/job:worker/replica:0/task:1/device:GPU:0", of which any part may be missing.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ebb {

struct DeviceName {
  std::optional<std::string> job;
  std::optional<int> replica, task;
  std::optional<std::string> type;  ///< "CPU", "GPU"
  std::optional<int> index;

  /// Also takes the short forms "/gpu:0" and "GPU:0", and "*" for a missing number. Throws.
  static DeviceName parse(std::string_view text);
  /// This name, with its missing parts taken from `outer`.
  DeviceName within(const DeviceName& outer) const;
  /// Whether every part that this name gives is the same in `device`.
  bool matches(const DeviceName& device) const;
  std::string str() const;
};

}  // namespace ebb
