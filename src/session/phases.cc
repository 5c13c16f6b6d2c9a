#include "session/phases.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace ebb {
namespace {

// A step, or the control dependencies that several share.
struct Job {
  bool on_host = false;
  std::vector<int32_t> after;  // Earlier jobs.
  int32_t phase = 0;
};

class Jobs {
 public:
  explicit Jobs(const Request& request) : request_(request) {
    for (const Request::Step& step : request.steps()) {
      Job job{step.on_host(), step.runs ? predecessors(*step.node) : std::vector<int32_t>()};
      by_step_.push_back(add(std::move(job)));
    }
    put_off();
  }

  int32_t phase(size_t step) const { return jobs_[by_step_[step]].phase; }

 private:
  int32_t job_of(const Node& node) const { return by_step_[request_.position(node)]; }

  int32_t add(Job job) {
    for (const int32_t earlier : job.after) {
      const Job& other = jobs_[earlier];
      job.phase = std::max(job.phase, other.phase + (other.on_host && !job.on_host ? 1 : 0));
    }
    jobs_.push_back(std::move(job));
    return static_cast<int32_t>(jobs_.size() - 1);
  }

  std::vector<int32_t> predecessors(const Node& node) {
    std::vector<int32_t> after;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (request_.need(node, i) == Need::kNothing || request_.is_fed(node.inputs[i])) continue;
      after.push_back(job_of(*node.inputs[i].node));
    }
    if (!node.context->controls.empty()) after.push_back(controls_of(node));
    if (const Node* seen = request_.seen_by(node)) after.push_back(job_of(*seen));
    if (node.role() == Role::kAssign) {
      const Node* last = std::exchange(last_assignment_[node.inputs[0].node], &node);
      if (last != nullptr) after.push_back(job_of(*last));
    }
    return after;
  }

  int32_t controls_of(const Node& node) {
    const auto [entry, added] = by_context_.try_emplace(node.context.get());
    if (!added) return entry->second;
    Job job;
    for (const Node* control : node.context->controls) {
      if (request_.position(*control) >= 0) job.after.push_back(job_of(*control));
    }
    return entry->second = add(std::move(job));
  }

  void put_off() {
    // A whole run ends with a stage, which gives its results and assigns.
    const bool whole = request_.key().function == nullptr;
    int32_t last = 0;
    for (const Job& job : jobs_) last = std::max(last, job.phase + (job.on_host && whole ? 1 : 0));
    std::vector<int32_t> latest(jobs_.size(), last);
    for (size_t at = jobs_.size(); at-- > 0;) {
      Job& job = jobs_[at];
      if (!job.on_host) job.phase = latest[at];
      for (const int32_t earlier : job.after)
        latest[earlier] = std::min(latest[earlier], job.phase);
    }
  }

  const Request& request_;
  std::vector<Job> jobs_;
  std::vector<int32_t> by_step_;
  std::unordered_map<const Context*, int32_t> by_context_;
  std::unordered_map<const Node*, const Node*> last_assignment_;  // By variable.
};

}  // namespace

std::vector<Request::Step> order_in_phases(const Request& request) {
  const std::vector<Request::Step>& steps = request.steps();
  const Jobs jobs(request);
  std::vector<size_t> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t at) {
    return steps[at].runs ? 2 * jobs.phase(at) + (steps[at].on_host() ? 1 : 0) : -1;
  });
  std::vector<Request::Step> ordered;
  ordered.reserve(steps.size());
  for (const size_t at : order) ordered.push_back(steps[at]);
  return ordered;
}

}  // namespace ebb
