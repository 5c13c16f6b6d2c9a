#include "backends/cpu/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <thread>
#include <vector>

#include "backends/cpu/thread_pool.h"
#include "tensor/control_groups.h"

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

int available_cores() {
  static const std::optional<int> quota = cpu_quota();
  const int cores = std::max(cores_in_affinity_mask(), 1);
  return std::min(cores, quota.value_or(cores));
}

}  // namespace ebb::cpu
