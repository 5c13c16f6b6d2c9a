#include "session/peers.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "backends/cpu/thread_pool.h"
#include "ir/random.h"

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
    const int share =
        static_cast<int>(std::thread::hardware_concurrency()) / peers->on_this_machine;
    options.threads = std::clamp(share, 1, cpu::available_cores());
  }
  return options;
}

}  // namespace ebb
