// Making a Recording.
#include <algorithm>
#include <map>
#include <new>
#include <unordered_map>

#include "plan/observer.h"
#include "profile/recording.h"
#include "profile/spans.h"
#include "session/request.h"
#include "tensor/fail.h"

namespace ebb {
namespace profiling {

using detail::Recording;
using plan::Clock;

class Recorder final : public plan::Observer {
 public:
  explicit Recorder(const ProfileOptions& options) : most_events_(options.most_events) {
    recorder() = this;
  }
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() { recorder() = nullptr; }

  Recording finish() {
    if (lost_) fail(Error::Code::kResourceExhausted, "profile: its records do not fit in memory.");
    return std::move(recording_);
  }

  void open(int32_t activity) {
    open_.push_back({activity});
    open_.back().start = Clock::now();
  }

  void close() noexcept {
    const Clock::time_point end = Clock::now();
    const Open span = open_.back();
    open_.pop_back();
    recording_.activities[span.activity].seconds -= span.inner_seconds;
    try {
      count(span.activity, span.start, end, 0, 1);
    } catch (const std::bad_alloc&) {
      lose_record();
    }
  }

  void record(const plan::Lap& lap, int worker, int workers) noexcept override {
    try {
      count(activity_of(lap), lap.start, lap.end, worker, workers);
    } catch (const std::bad_alloc&) {
      lose_record();
    }
  }
  void lose_record() noexcept override { lost_ = true; }

  int32_t activity_of(const Node& node) {
    // An eager graph's operations come and go, and most have no name.
    const bool by_type = node.graph->is_eager();
    const void* key = by_type ? static_cast<const void*>(node.def) : &node;
    if (const auto found = by_node_.find(key); found != by_node_.end()) return found->second;
    if (!by_type) kept_.push_back(Access::graph(*node.graph));
    return by_node_[key] = add_activity({std::string(node.def->type), {part_of(node, 1)}});
  }

  const Request* request = nullptr;  // Of the stage that is running.

 private:
  struct Open {
    int32_t activity;
    Clock::time_point start;
    double inner_seconds = 0;
  };

  static Recording::Part part_of(const Node& node, double share) {
    const std::string type(node.def->type);
    return {node.graph->is_eager() ? type : name_of(node), type, share};
  }

  int32_t add_activity(Recording::Activity activity) {
    recording_.activities.push_back(std::move(activity));
    return static_cast<int32_t>(recording_.activities.size() - 1);
  }

  int32_t activity_of(const plan::Lap& lap) {
    std::vector<int32_t>& known = by_kernel_[lap.executable->serial()];
    if (lap.kernel >= std::ssize(known)) known.resize(lap.kernel + 1, -1);
    int32_t& activity = known[lap.kernel];
    if (activity < 0) activity = add_activity(describe(lap.executable->summary(lap.kernel)));
    return activity;
  }

  Recording::Activity describe(const plan::KernelSummary& kernel) const {
    std::map<int32_t, double> costs;
    double total = 0;
    for (const auto& [origin, cost] : kernel.costs) {
      if (origin < 0) continue;
      costs[origin] += cost;
      total += cost;
    }
    Recording::Activity activity{kernel.title};
    for (const auto& [origin, cost] : costs) {
      activity.parts.push_back(part_of(*request->steps()[origin].node, cost / total));
    }
    std::ranges::stable_sort(activity.parts, std::greater(), &Recording::Part::share);
    if (costs.empty()) activity.parts.push_back({'(' + kernel.title + ')'});
    return activity;
  }

  // Workers that run side by side share the time that passes.
  void count(int32_t activity, Clock::time_point start, Clock::time_point end, int worker,
             int workers) {
    const double seconds = std::chrono::duration<double>(end - start).count() / workers;
    ++recording_.activities[activity].calls;
    recording_.activities[activity].seconds += seconds;
    if (!open_.empty()) open_.back().inner_seconds += seconds;
    if (std::ssize(recording_.events) < most_events_) {
      using std::chrono::nanoseconds;
      recording_.events.push_back({activity, worker, nanoseconds(start - began_).count(),
                                   nanoseconds(end - start).count()});
    } else {
      ++recording_.events_left_out;
    }
  }

  Recording recording_;
  int64_t most_events_;
  Clock::time_point began_ = Clock::now();
  std::vector<Open> open_;
  std::unordered_map<uint64_t, std::vector<int32_t>> by_kernel_;
  std::unordered_map<const void*, int32_t> by_node_;
  std::vector<Graph> kept_;  // So that no later node has the address of one of those.
  bool lost_ = false;
};

void Span::begin(Kind kind) {
  recorder_->open(kind == kRun ? Recording::kRun : Recording::kPlanning);
}
void Span::begin(const Node& node) { recorder_->open(recorder_->activity_of(node)); }
void Span::end() noexcept { recorder_->close(); }

void Kernels::observe(const Request* request) noexcept {
  recorder_->request = request;
  plan::Observer::current() = request != nullptr ? recorder_ : nullptr;
}

}  // namespace profiling

Profile profile(const std::function<void()>& work, const ProfileOptions& options) {
  if (!work) fail("profile: the function to call is empty.");
  if (options.most_events < 0) {
    fail("profile: most_events must not be negative, but is {}.", options.most_events);
  }
  if (profiling::recorder() != nullptr) {
    fail(Error::Code::kFailedPrecondition, "profile: this thread is being profiled already.");
  }
  profiling::Recorder recorder(options);
  work();
  return Profile(std::make_shared<const detail::Recording>(recorder.finish()));
}

}  // namespace ebb
