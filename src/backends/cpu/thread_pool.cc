#include "backends/cpu/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "backends/cpu/waiting_room.h"
#include "tensor/memory.h"

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

namespace ebb::cpu {
namespace {

// A thread's rounding and its treatment of subnormal numbers.
#if defined(__SSE2__)
// <cfenv> would also save the x87 unit, which is slow and which no kernel uses.
using FloatMode = unsigned;
FloatMode float_mode() { return _mm_getcsr(); }
void set_float_mode(FloatMode mode) { _mm_setcsr(mode); }
#else
using FloatMode = std::fenv_t;
FloatMode float_mode() {
  FloatMode mode;
  std::fegetenv(&mode);
  return mode;
}
void set_float_mode(const FloatMode& mode) { std::fesetenv(&mode); }
#endif

}  // namespace

// A job is open from its announcement until the caller finds no task left. Workers may join only
// while it is open, and the caller waits only for those who did: one that is asleep, has lost its
// core or never started delays nobody.
struct ThreadPool::Shared {
  /// Each thread starts on tasks of its own, so that from step to step it meets the data that is
  /// in its cache, and then helps the others.
  struct alignas(kAlignment) Queue {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };

  explicit Shared(int threads) : queues(threads) {}

  void start_workers() {
    started = true;
    try {
      for (int worker = 1; worker < std::ssize(queues); ++worker) {
        workers.emplace_back([this, worker] { serve(worker); });
      }
    } catch (const std::exception&) {
      // The system has no more threads to give. Those that run take over the others' tasks.
    }
  }

  void serve(int worker) {
    for (uint64_t served = 0;;) {
      idle.wait([&] { return stopping || open_job > served; });
      if (stopping) return;
      ++joined;
      if (const uint64_t job = open_job; job != 0) {
        served = job;
        set_float_mode(mode);
        take_tasks(worker);
      }
      if (--joined == 0) finished.notify();
    }
  }

  void take_tasks(int worker) {
    for (size_t i = 0; i < queues.size(); ++i) {
      Queue& queue = queues[(worker + i) % queues.size()];
      while (queue.next.load(std::memory_order_relaxed) < queue.end) {
        const int64_t task = queue.next.fetch_add(1, std::memory_order_relaxed);
        if (task < queue.end) call(work, task, worker);
      }
    }
  }

  // Written by the thread that holds `busy`, while no job is open.
  std::vector<Queue> queues;
  const void* work = nullptr;
  void (*call)(const void*, int64_t, int) = nullptr;
  FloatMode mode{};
  uint64_t jobs = 0;
  bool started = false;
  std::vector<std::thread> workers;

  alignas(kAlignment) std::atomic<uint64_t> open_job = 0;  ///< Its number, or 0 for none.
  std::atomic<bool> stopping = false;
  alignas(kAlignment) std::atomic<int> joined = 0;
  std::atomic<bool> busy = false;
  WaitingRoom idle, finished;
};

ThreadPool::ThreadPool(int threads)
    : threads_(std::max(threads, 1)),
      shared_(threads_ > 1 ? std::make_unique<Shared>(threads_) : nullptr) {}

ThreadPool::~ThreadPool() {
  if (!shared_) return;
  shared_->stopping = true;
  shared_->idle.notify();
  for (std::thread& worker : shared_->workers) worker.join();
}

void ThreadPool::share(int64_t tasks, const void* work, void (*call)(const void*, int64_t, int)) {
  Shared& shared = *shared_;
  if (shared.busy.exchange(true, std::memory_order_acquire)) {
    for (int64_t task = 0; task < tasks; ++task) call(work, task, 0);
    return;
  }
  if (!shared.started) shared.start_workers();

  shared.work = work;
  shared.call = call;
  shared.mode = float_mode();
  int64_t dealt = 0;
  for (int worker = 0; worker < threads_; ++worker) {
    shared.queues[worker].next.store(dealt, std::memory_order_relaxed);
    dealt += ceil_div(tasks - dealt, threads_ - worker);
    shared.queues[worker].end = dealt;
  }
  shared.open_job = ++shared.jobs;
  shared.idle.notify();

  shared.take_tasks(0);
  shared.open_job = 0;
  shared.finished.wait([&] { return shared.joined == 0; });
  shared.busy.store(false, std::memory_order_release);
}

}  // namespace ebb::cpu
