// The lock on a Session's variables and random streams.
#pragma once

#include <atomic>
#include <mutex>
#include <shared_mutex>

namespace ebb {

/// A shared mutex at which a waiting writer holds back new readers. A plain one may admit readers
/// for as long as their runs overlap, so that a few threads of inference would stop training.
class StateMutex {
 public:
  void lock() {
    if (mutex_.try_lock()) return;
    const std::scoped_lock first_in_line(line_);
    writer_waits_ = true;
    mutex_.lock();
    writer_waits_ = false;
  }
  void unlock() { mutex_.unlock(); }

  void lock_shared() {
    std::unique_lock first_in_line(line_, std::defer_lock);
    if (writer_waits_) first_in_line.lock();
    mutex_.lock_shared();
  }
  void unlock_shared() { mutex_.unlock_shared(); }

 private:
  std::shared_mutex mutex_;
  std::mutex line_;  // Taken only when there is a wait.
  std::atomic<bool> writer_waits_ = false;
};

}  // namespace ebb
