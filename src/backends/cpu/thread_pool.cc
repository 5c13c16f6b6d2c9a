#include "backends/cpu/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <new>
#include <thread>
#include <vector>

#include "backends/cpu/waiting_room.h"
#include "tensor/float_mode.h"
#include "tensor/memory.h"
#include "tensor/signals.h"

namespace ebb::cpu {
namespace {

using Call = void (*)(const void* work, int64_t task, int worker);

// It changes in the child of a fork(), which has none of its parent's workers.
uint64_t process_generation() {
  static constinit std::atomic<uint64_t> forks = 0;
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks.load(std::memory_order_relaxed);
}

// A job is open from its announcement until the caller finds no task left. Workers may join only
// while it is open, and the caller waits only for those who did: one that is asleep, has lost its
// core or never started delays nobody.
class Workers {
 public:
  explicit Workers(int threads) : queues_(threads) {
    const SignalsBlocked inherited;
    try {
      for (int worker = 1; worker < threads; ++worker) {
        threads_.emplace_back([this, worker] { serve(worker); });
      }
    } catch (const std::exception&) {
      // The system has no more threads to give. Those that run take over the others' tasks.
    }
  }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() {
    stopping_ = true;
    idle_.notify();
    for (std::thread& thread : threads_) thread.join();
  }

  /// Such ones cannot be used or destroyed: their threads are gone, perhaps holding a lock.
  bool are_of_parent() const { return generation_ != process_generation(); }

  /// For one thread at a time.
  void run(int64_t tasks, const void* work, Call call) {
    work_ = work;
    call_ = call;
    int64_t dealt = 0, left = std::ssize(queues_);
    for (Queue& queue : queues_) {
      queue.next.store(dealt, std::memory_order_relaxed);
      dealt += ceil_div(tasks - dealt, left--);
      queue.end = dealt;
    }
    open_job_ = ++jobs_;
    idle_.notify();

    take_tasks(0);
    open_job_ = 0;
    finished_.wait([&] { return joined_ == 0; });
  }

 private:
  // Each thread starts on tasks of its own, so that from step to step it meets the data that is in
  // its cache, and then helps the others.
  struct alignas(kAlignment) Queue {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };

  void serve(int worker) {
#if defined(__linux__)
    pthread_setname_np(pthread_self(), "ebb-worker");
#endif
    const DefaultFloatMode float_mode;
    for (uint64_t served = 0;;) {
      idle_.wait([&] { return stopping_ || open_job_ > served; });
      if (stopping_) return;
      ++joined_;
      if (const uint64_t job = open_job_; job != 0) {
        served = job;
        take_tasks(worker);
      }
      if (--joined_ == 0) finished_.notify();
    }
  }

  void take_tasks(int worker) {
    for (size_t i = 0; i < queues_.size(); ++i) {
      Queue& queue = queues_[(worker + i) % queues_.size()];
      while (queue.next.load(std::memory_order_relaxed) < queue.end) {
        const int64_t task = queue.next.fetch_add(1, std::memory_order_relaxed);
        if (task < queue.end) call_(work_, task, worker);
      }
    }
  }

  // Written by the caller of run(), while no job is open.
  std::vector<Queue> queues_;
  const void* work_ = nullptr;
  Call call_ = nullptr;
  uint64_t jobs_ = 0;
  const uint64_t generation_ = process_generation();
  std::vector<std::thread> threads_;

  alignas(kAlignment) std::atomic<uint64_t> open_job_ = 0;  // Its number, or 0 for none.
  std::atomic<bool> stopping_ = false;
  alignas(kAlignment) std::atomic<int> joined_ = 0;
  WaitingRoom idle_, finished_;
};

}  // namespace

struct ThreadPool::Shared {
  ~Shared() { abandon_parents_workers(); }

  // Null if there is no memory for new ones.
  Workers* own_workers(int threads) noexcept {
    abandon_parents_workers();
    try {
      if (!workers) workers = std::make_unique<Workers>(threads);
      return workers.get();
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  }

  void abandon_parents_workers() {
    if (workers && workers->are_of_parent()) static_cast<void>(workers.release());
  }

  std::atomic<bool> busy = false;
  std::unique_ptr<Workers> workers;  // For the thread that holds `busy`.
};

ThreadPool::ThreadPool(int threads)
    : threads_(std::max(threads, 1)),
      shared_(threads_ > 1 ? std::make_unique<Shared>() : nullptr) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::share(int64_t tasks, const void* work, Call call) {
  const bool ours = !shared_->busy.exchange(true, std::memory_order_acquire);
  if (Workers* workers = ours ? shared_->own_workers(threads_) : nullptr) {
    workers->run(tasks, work, call);
  } else {
    for (int64_t task = 0; task < tasks; ++task) call(work, task, 0);
  }
  if (ours) shared_->busy.store(false, std::memory_order_release);
}

}  // namespace ebb::cpu
