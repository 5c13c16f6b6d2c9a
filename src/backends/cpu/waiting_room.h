// Waiting for another thread: spinning at first, then asleep.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

namespace ebb::cpu {

/// Longer than the serial stretches of a step, so that workers stay awake through a training loop.
inline constexpr std::chrono::microseconds kSpinTime(500);

/// Polls `ready` for a microsecond or two.
template <class Ready>
bool poll(const Ready& ready) {
  for (int i = 0; i < 64; ++i) {
    if (ready()) return true;
#if defined(__SSE2__)
    _mm_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }
  return false;
}

/// A place to wait for a condition on atomics that costs the notifier nothing while nobody sleeps.
/// Those atomics must be read and written in sequentially consistent order.
class WaitingRoom {
 public:
  template <class Ready>
  void wait(const Ready& ready) {
    if (poll(ready)) return;
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    while (std::chrono::steady_clock::now() < deadline) {
      std::this_thread::yield();  // The thread that we wait for may need this core.
      if (poll(ready)) return;
    }
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wakeup_.wait(lock, ready);
    --sleepers_;
  }

  void notify() {
    if (sleepers_ == 0) return;
    // A sleeper holds the lock from its last look at the condition until it is asleep.
    mutex_.lock();
    mutex_.unlock();
    wakeup_.notify_all();
  }

 private:
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable wakeup_;
};

}  // namespace ebb::cpu
