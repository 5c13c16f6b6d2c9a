#include "plan/observer.h"

#include <algorithm>
#include <atomic>
#include <new>

namespace ebb::plan {

Timed::Timed() {
  static constinit std::atomic<uint64_t> made = 0;
  serial_ = made.fetch_add(1, std::memory_order_relaxed);
}

// Each has cache lines of its own.
class alignas(128) Crew::Log final : public Observer {
 public:
  void record(const Lap& lap, int /*worker*/, int /*workers*/) noexcept override {
    try {
      laps.push_back(lap);
    } catch (const std::bad_alloc&) {
      lose_record();
    }
  }
  void lose_record() noexcept override { lost = true; }

  std::vector<Lap> laps;
  bool lost = false;
};

Crew::Crew(int workers) : logs_(observer_ != nullptr ? workers : 0) {}

Crew::~Crew() {
  const auto busy = std::ranges::count_if(logs_, [](const Log& log) { return !log.laps.empty(); });
  for (int worker = 0; worker < std::ssize(logs_); ++worker) {
    for (const Lap& lap : logs_[worker].laps)
      observer_->record(lap, worker, static_cast<int>(busy));
    if (logs_[worker].lost) observer_->lose_record();
  }
}

Crew::Shift::Shift(Crew& crew, int worker) {
  if (crew.observer_ != nullptr) Observer::current() = &crew.logs_[worker];
}

}  // namespace ebb::plan
