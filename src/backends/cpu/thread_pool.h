// The threads that large kernels share their work among.
#pragma once

#include <cstdint>
#include <memory>

namespace ebb::cpu {

/// The cores that this process may use: its affinity mask, capped by its container's CPU quota.
int available_cores();

/// Workers start when first needed, spin briefly after a job, and then sleep.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);  ///< Counting the caller's.
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int threads() const { return threads_; }

  /// Calls `work(task, worker)` for each task in [0, tasks), and returns when all have finished.
  /// Calls with the same worker, which is below threads(), never overlap. `work` must not throw.
  /// If another thread is using the pool, the caller does it all. Allocates only to start workers.
  template <class Work>
  void run(int64_t tasks, const Work& work) {
    if (tasks > 1 && threads_ > 1) {
      share(tasks, &work, [](const void* erased, int64_t task, int worker) {
        (*static_cast<const Work*>(erased))(task, worker);
      });
    } else {
      for (int64_t task = 0; task < tasks; ++task) work(task, 0);
    }
  }

 private:
  struct Shared;
  void share(int64_t tasks, const void* work, void (*call)(const void*, int64_t, int));

  int threads_;
  std::unique_ptr<Shared> shared_;
};

}  // namespace ebb::cpu
