#include "session/staged/routine.h"

#include <algorithm>
#include <set>

#include "plan/cancellation.h"
#include "profile/spans.h"
#include "session/calls.h"
#include "session/custom_call.h"

namespace ebb::staged {
namespace {

class CustomTask final : public HostTask {
 public:
  using HostTask::HostTask;

 private:
  void compute() override {
    std::vector<Tensor> inputs;
    inputs.reserve(node_.inputs.size());
    for (size_t i = 0; i < node_.inputs.size(); ++i) inputs.push_back(registers_[i].borrow());
    int index = 0;
    for (const Tensor& result : call_custom_op(node_, inputs)) {
      output(index++) =
          workspace_.heap->hold(result, workspace_.kind(result.dtype(), result.shape()));
    }
  }
};

}  // namespace

HostTask::HostTask(Workspace& workspace, const Request& request, int32_t position)
    : workspace_(workspace),
      node_(*request.steps()[position].node),
      registers_(node_.inputs.size() + node_.outputs.size() + 1),
      position_(position) {
  const int inputs = static_cast<int>(node_.inputs.size());
  std::set<int32_t> later;
  for (int i = inputs - 1; i >= 0; --i) {
    if (request.need(node_, i) == Need::kNothing) continue;
    const int32_t slot = request.slot(node_.inputs[i]);
    inputs_.push_back({slot, i, later.insert(slot).second && request.last_use(slot) == position});
    touched_.push_back(i);
  }
  std::ranges::reverse(inputs_);
  // Histories are many, and only those that are used are written.
  const int written = node_.role() == Role::kControl ? request.call(node_).layout.parts[0].histories
                                                     : static_cast<int>(node_.outputs.size());
  for (int i = 0; i < std::ssize(node_.outputs); ++i) {
    const Edge edge{request.steps()[position].node, i};
    const int32_t slot = request.slot(edge);
    if (request.last_use(slot) >= 0 && !request.is_fed(edge)) {
      outputs_.push_back({slot, inputs + i, true});
    } else if (i < written) {
      touched_.push_back(inputs + i);
    }
  }
}

int32_t HostTask::run(Frame& frame) {
  const profiling::Span span(node_);
  Cancellation::check();
  for (const Link& link : inputs_) {
    registers_[link.place] = link.last_use ? std::move(frame[link.slot]) : Datum(frame[link.slot]);
  }
  compute();
  for (const Link& link : outputs_) frame[link.slot] = std::move(registers_[link.place]);
  for (const int place : touched_) registers_[place].reset();
  return position_ + 1;
}

void HostTask::abandon() {
  for (Datum& value : registers_) value.reset();
}

std::string HostTask::explain() const {
  return fmt::format("Then {} runs on the host.\n", node_.label());
}

Routine::Routine(Workspace& workspace, std::shared_ptr<const Request> request)
    : workspace_(workspace),
      request_(std::move(request)),
      end_(request_->step_count()),
      frame_(request_->slots() + 1),
      tasks_(end_ + 1) {
  if (request_->key().function == nullptr) {
    end_ = Task::kFinished;
  } else {
    while (start_ < end_ && !request_->steps()[start_].runs) ++start_;
  }
}

void Routine::make_task(int32_t position) {
  std::unique_ptr<Task>& task = tasks_[position];
  if (position == request_->step_count() || !request_->steps()[position].on_host()) {
    task = make_stage_task(workspace_, {request_, position});
  } else if (const Role role = request_->steps()[position].node->role(); role == Role::kCustom) {
    task = std::make_unique<CustomTask>(workspace_, *request_, position);
  } else if (role == Role::kControl) {
    task = make_control_task(workspace_, *request_, position);
  } else {
    task = make_list_task(workspace_, *request_, position);
  }
  made_.push_back(task.get());
}

void Routine::leave_loop() {
  for (Task* task : made_) task->leave_loop();
}

void Routine::abandon() {
  for (Datum& value : frame_) value.reset();
  for (Task* task : made_) task->abandon();
}

std::string Routine::explain() const {
  std::string text;
  for (const Task* task : made_) text += task->explain();
  return text;
}

}  // namespace ebb::staged
