#include "backends/cpu/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <thread>
#include <vector>

#include "backends/cpu/thread_pool.h"

namespace ebb::cpu {
namespace {

int cores_in_affinity_mask() {
#if defined(__linux__)
  std::vector<cpu_set_t> mask(16);  // One set holds only 1024 cores.
  const size_t bytes = mask.size() * sizeof(cpu_set_t);
  if (sched_getaffinity(0, bytes, mask.data()) == 0) return CPU_COUNT_S(bytes, mask.data());
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

/// "No limit" is written as "max" in version 2 and as -1 in version 1.
std::optional<int> quota_of_group(const std::string& folder) {
  int64_t quota = 0, period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  const int64_t cores = (quota - 1) / period + 1;
  return static_cast<int>(std::min<int64_t>(cores, std::numeric_limits<int>::max()));
}

}  // namespace

const Caches& caches() {
  static const Caches found = [] {
    Caches sizes{.level1 = 32 << 10, .level2 = 512 << 10};
#if defined(_SC_LEVEL1_DCACHE_SIZE)
    // Virtual machines report zeros, and worse.
    const int64_t level1 = sysconf(_SC_LEVEL1_DCACHE_SIZE), level2 = sysconf(_SC_LEVEL2_CACHE_SIZE);
    if (level1 >= 16 << 10 && level1 <= 256 << 10) sizes.level1 = level1;
    if (level2 >= 256 << 10) sizes.level2 = std::min<int64_t>(level2, 4 << 20);
#endif
    return sizes;
  }();
  return found;
}

std::optional<int> cpu_quota(const std::string& root) {
  std::optional<int> tightest;
  std::ifstream groups(root + "/proc/self/cgroup");
  // Each line is "number:controllers:path". Version 2 names no controllers.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    const std::string mount = root + "/sys/fs/cgroup" + (controllers.empty() ? "" : "/cpu");
    // Going all the way up also finds a container's own group, which is mounted as the top one.
    for (size_t end = path.size(); end != std::string::npos; end = path.rfind('/')) {
      path.resize(end);
      const std::optional<int> quota = quota_of_group(mount + path);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
    }
  }
  return tightest;
}

int available_cores() {
  static const std::optional<int> quota = cpu_quota();
  const int cores = std::max(cores_in_affinity_mask(), 1);
  return std::min(cores, quota.value_or(cores));
}

}  // namespace ebb::cpu
