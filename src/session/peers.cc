#include "session/peers.h"

#include <algorithm>
#include <atomic>
#include <climits>
#include <thread>

#include "backends/cpu/thread_pool.h"
#include "ir/random.h"
#include "tensor/control_groups.h"

namespace ebb {
namespace {

std::atomic<Peers*> joined_peers = nullptr;

}  // namespace

Peers* current_peers() { return joined_peers; }
void set_current_peers(Peers& peers) { joined_peers = &peers; }

SessionOptions for_this_rank(SessionOptions options, bool own_draws) {
  const Peers* peers = current_peers();
  if (peers == nullptr) return options;
  if (own_draws && peers->rank != 0)
    options.seed = ir::draw_key(ir::mix(options.seed), peers->rank);
  if (options.threads == 0 && peers->on_this_machine > 1) {
    // A launcher may give each rank an affinity mask of its own, but they share a container.
    static const int kCores = std::min(static_cast<int>(std::thread::hardware_concurrency()),
                                       cpu_quota().value_or(INT_MAX));
    options.threads = std::clamp(kCores / peers->on_this_machine, 1, cpu::available_cores());
  }
  return options;
}

}  // namespace ebb
