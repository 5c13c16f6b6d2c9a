// Asking runs in progress to stop.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace ebb {

/// Marks the run on this thread, for as long as it lives.
class Cancellation {
 public:
  /// The run is cancelled when `requests` changes.
  explicit Cancellation(const std::atomic<uint64_t>& requests)
      : requests_(&requests), seen_(requests.load(std::memory_order_relaxed)) {}
  /// Hides the enclosing one, for work that must not stop halfway.
  Cancellation() = default;
  Cancellation(const Cancellation&) = delete;
  Cancellation& operator=(const Cancellation&) = delete;
  ~Cancellation() { innermost() = outer_; }

  /// Of this thread, or null.
  static const Cancellation* current() { return innermost(); }
  /// Throws kCancelled if this thread has a run that is.
  static void check() {
    if (current() != nullptr && current()->requested()) throw_cancelled();
  }

  /// From any thread.
  bool requested() const {
    return requests_ != nullptr && requests_->load(std::memory_order_relaxed) != seen_;
  }
  [[noreturn]] static void throw_cancelled();

 private:
  static const Cancellation*& innermost() {
    static constinit thread_local const Cancellation* innermost = nullptr;
    return innermost;
  }

  const std::atomic<uint64_t>* requests_ = nullptr;
  uint64_t seen_ = 0;
  const Cancellation* outer_ = std::exchange(innermost(), this);
};

}  // namespace ebb
