// The limits that a container sets, through Linux's control groups of version 1 or 2.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ebb {

// Each is the tightest on this process's group and those above it. `root` is put before /proc and
// /sys.

std::optional<int> cpu_quota(const std::string& root = "");         ///< In cores, rounded up.
std::optional<int64_t> memory_quota(const std::string& root = "");  ///< In bytes.

}  // namespace ebb
