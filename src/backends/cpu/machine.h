// What the operating system says about the processor.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ebb::cpu {

/// The data caches of one core, in bytes; typical sizes where the system does not say.
struct Caches {
  int64_t level1, level2;
};
const Caches& caches();

/// The tightest CPU quota, in cores rounded up, on this process's control group (version 1 or 2)
/// and those above it. `root` is put before /proc and /sys.
std::optional<int> cpu_quota(const std::string& root = "");

}  // namespace ebb::cpu
