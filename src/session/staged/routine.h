// Running a request of several stages, or a function, one task after another.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "session/request.h"
#include "session/staged/workspace.h"

namespace ebb::staged {

/// A request's values, by slot. Each is dropped after its last use, so a list or a large tensor
/// that nothing else holds can be changed in place.
using Frame = std::vector<Datum>;

/// A stage, or a step on the host. It remembers what it needs for the shapes that it last saw.
class Task {
 public:
  virtual ~Task() = default;
  /// Returns the position of the next step, or kFinished after a run's last stage.
  virtual int32_t run(Frame& frame) = 0;
  static constexpr int32_t kFinished = INT32_MAX;

  /// Drops the values that it holds for the loop that it is in.
  virtual void leave_loop() {}
  /// The same for any that a failure has left it with.
  virtual void abandon() { leave_loop(); }
  virtual std::string explain() const = 0;
};

/// A step on the host: which slots it reads and writes.
class HostTask : public Task {
 public:
  HostTask(Workspace& workspace, const Request& request, int32_t position);
  int32_t run(Frame& frame) final;
  void abandon() override;
  std::string explain() const override;

 protected:
  /// From registers_, which hold the needed inputs, to those after them, for the outputs.
  virtual void compute() = 0;
  Datum& output(int index) { return registers_[node_.inputs.size() + index]; }

  Workspace& workspace_;
  const Node& node_;
  std::vector<Datum> registers_;

 private:
  struct Link {
    int32_t slot;
    int place;
    bool last_use;
  };

  int32_t position_;
  std::vector<Link> inputs_, outputs_;
  std::vector<int> touched_;  // The registers to empty afterwards.
};

class Routine {
 public:
  Routine(Workspace& workspace, std::shared_ptr<const Request> request);

  /// The caller fills the slots of the feeds that are read, and empties those of the fetches.
  Frame& frame() { return frame_; }
  void run() {
    for (int32_t at = start_; at < end_;) {
      if (!tasks_[at]) make_task(at);
      at = tasks_[at]->run(frame_);
    }
  }

  void leave_loop();
  void abandon();
  std::string explain() const;

 private:
  void make_task(int32_t position);

  Workspace& workspace_;
  std::shared_ptr<const Request> request_;
  int32_t start_ = 0, end_;
  Frame frame_;
  std::vector<std::unique_ptr<Task>> tasks_;  // By the position of their first step.
  std::vector<Task*> made_;
};

std::unique_ptr<Task> make_stage_task(Workspace& workspace, Stage stage);
std::unique_ptr<Task> make_list_task(Workspace& workspace, const Request& request,
                                     int32_t position);
std::unique_ptr<Task> make_control_task(Workspace& workspace, const Request& request,
                                        int32_t position);

}  // namespace ebb::staged
