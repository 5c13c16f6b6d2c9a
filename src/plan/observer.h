// How back ends report the times of their kernels, while somebody is profiling.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace ebb::plan {

struct Schedule;

struct KernelSummary {
  std::string title;  ///< "fused [128,10]"
  /// The work that each primitive adds, with its origin. Only the proportions matter.
  std::vector<std::pair<int32_t, double>> costs;
};
KernelSummary summarize(const Schedule& schedule, int64_t kernel);

/// An Executable whose kernels can be timed.
class Timed {
 public:
  virtual KernelSummary summary(int64_t kernel) const = 0;
  uint64_t serial() const { return serial_; }  ///< Unlike its address, this is never used again.

 protected:
  Timed();
  ~Timed() = default;

 private:
  uint64_t serial_;
};

using Clock = std::chrono::steady_clock;

struct Lap {
  const Timed* executable;
  int64_t kernel;
  Clock::time_point start, end;
};

/// Nothing here throws, since a run may have begun to write its variables.
class Observer {
 public:
  /// Of the stage that this thread is running, or null.
  static Observer*& current() {
    static constinit thread_local Observer* observer = nullptr;
    return observer;
  }

  /// The kernel has run from `start` until now.
  void add(const Timed& executable, int64_t kernel, Clock::time_point start) noexcept {
    record({&executable, kernel, start, Clock::now()}, 0, 1);
  }
  /// `worker` is one of so many `workers` that were running kernels side by side.
  virtual void record(const Lap& lap, int worker, int workers) noexcept = 0;
  virtual void lose_record() noexcept = 0;  ///< For want of memory.

 protected:
  ~Observer() = default;
};

/// Observes threads that run kernels side by side, if the one that makes it is observed, and passes
/// their laps on when it is destroyed.
class Crew {
  class Log;

 public:
  explicit Crew(int workers);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  /// Makes this thread a worker of the crew, for as long as it lives.
  class Shift {
   public:
    Shift(Crew& crew, int worker);
    Shift(const Shift&) = delete;
    Shift& operator=(const Shift&) = delete;
    ~Shift() { Observer::current() = outer_; }

   private:
    Observer* outer_ = Observer::current();
  };

 private:
  Observer* observer_ = Observer::current();
  std::vector<Log> logs_;  // By worker. Empty unless observed.
};

}  // namespace ebb::plan
