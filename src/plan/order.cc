// Ordering kernels so that a run is a transaction without paying for copies.
//
// A kernel that assigns waits until nothing else can read the old value or fail. If everything left
// is waiting, the first goes ahead and writes to the arena, to be committed at the end.
//
// Of the kernels that are ready, those that store much less than they read go first: an update, a
// weight's gradient, a check. They find their operands still in cache, and free them sooner.
#include <algorithm>
#include <functional>
#include <set>

#include "plan/passes.h"

namespace ebb::plan {
namespace {

class Orderer {
 public:
  explicit Orderer(Schedule& schedule)
      : schedule_(schedule),
        program_(schedule.program),
        tasks_(schedule.kernels.size()),
        variables_(program_.inputs) {
    std::vector<int> kernel_of(program_.nodes.size(), -1);
    std::vector<bool> stored(program_.nodes.size());
    int last_to_fail = -1;
    for (int kernel = 0; kernel < static_cast<int>(tasks_.size()); ++kernel) {
      Task& task = tasks_[kernel];
      for (const ir::Id id : schedule.kernels[kernel].nodes) {
        kernel_of[id] = kernel;
        task.can_fail |= program_[id].can_fail();
        for (const ir::Id operand : program_[id].operands) {
          const ir::Id source = program_.base(operand);
          if (program_[source].is<ir::Input>()) note_read(kernel, source);
          if (kernel_of[source] == kernel) continue;
          const int64_t bytes = program_[source].bytes();
          task.bytes_read += std::min(bytes, program_[operand].bytes());
          if (kernel_of[source] < 0) continue;
          add_dependency(kernel_of[source], kernel);
          if (!stored[source]) tasks_[kernel_of[source]].bytes_stored += bytes;
          stored[source] = true;
        }
      }
      if (!task.can_fail) continue;
      ++failures_left_;
      if (last_to_fail >= 0) add_dependency(last_to_fail, kernel);
      last_to_fail = kernel;
    }
    for (const ir::Assignment& assignment : program_.assignments) {
      const int writer = kernel_of[assignment.value];
      if (writer < 0) continue;  // It is empty.
      tasks_[writer].assignments.push_back(assignment);
      Variable& variable = variables_[assignment.input];
      variable.writer = writer;
      variable.readers -= static_cast<int>(std::erase(tasks_[writer].reads, assignment.input));
    }
  }

  void run() {
    for (int kernel = 0; kernel < static_cast<int>(tasks_.size()); ++kernel) {
      if (tasks_[kernel].dependencies == 0) offer(kernel);
    }
    std::vector<Group> ordered;
    ordered.reserve(tasks_.size());
    while (ordered.size() < tasks_.size()) {
      std::set<int>& from = !urgent_.empty() ? urgent_ : !ready_.empty() ? ready_ : waiting_;
      const int kernel = from.extract(from.begin()).value();
      decide_assignments(kernel);
      ordered.push_back(std::move(schedule_.kernels[kernel]));
      release(tasks_[kernel]);
    }
    schedule_.kernels = std::move(ordered);
  }

 private:
  struct Task {
    int dependencies = 0;
    std::vector<int> dependents;
    std::vector<int> reads;  // Inputs, other than those it assigns.
    std::vector<ir::Assignment> assignments;
    bool can_fail = false;
    int64_t bytes_read = 0, bytes_stored = 0;  // The latter for other kernels to read.
  };
  struct Variable {
    ir::Id node = -1;
    int readers = 0;  // Kernels yet to run, apart from the writer.
    int writer = -1;
    int last_reader = -1;
  };

  void note_read(int kernel, ir::Id node) {
    const int input = program_[node].as<ir::Input>()->index;
    Variable& variable = variables_[input];
    if (std::exchange(variable.last_reader, kernel) == kernel) return;
    variable.node = node;
    ++variable.readers;
    tasks_[kernel].reads.push_back(input);
  }

  void add_dependency(int before, int after) {
    std::vector<int>& dependents = tasks_[before].dependents;
    if (!dependents.empty() && dependents.back() == after) return;
    dependents.push_back(after);
    ++tasks_[after].dependencies;
  }

  bool is_safe(const ir::Assignment& assignment) const {
    return failures_left_ == 0 && variables_[assignment.input].readers == 0;
  }

  static bool shrinks(const Task& task) {
    constexpr int64_t kFewBytes = 64;
    return task.bytes_stored <= std::max(task.bytes_read / 4, kFewBytes);
  }

  void offer(int kernel) {
    const std::vector<ir::Assignment>& assignments = tasks_[kernel].assignments;
    const bool safe = std::all_of(assignments.begin(), assignments.end(),
                                  [&](const ir::Assignment& one) { return is_safe(one); });
    (!safe ? waiting_ : shrinks(tasks_[kernel]) ? urgent_ : ready_).insert(kernel);
  }

  void decide_assignments(int kernel) {
    for (const ir::Assignment& assignment : tasks_[kernel].assignments) {
      const ir::Id old = variables_[assignment.input].node;
      if (is_safe(assignment) &&
          (old < 0 || can_overwrite(program_, schedule_.kernels[kernel], assignment.value, old))) {
        schedule_.places[assignment.value] = Place{kFirstInput + assignment.input, 0};
      } else {
        schedule_.commits.push_back(assignment);
      }
    }
  }

  void release(const Task& done) {
    for (const int input : done.reads) {
      Variable& variable = variables_[input];
      if (--variable.readers == 0 && waiting_.erase(variable.writer) > 0) offer(variable.writer);
    }
    if (done.can_fail && --failures_left_ == 0) {
      for (const int kernel : std::exchange(waiting_, {})) offer(kernel);
    }
    for (const int kernel : done.dependents) {
      if (--tasks_[kernel].dependencies == 0) offer(kernel);
    }
  }

  Schedule& schedule_;
  const ir::Program& program_;
  std::vector<Task> tasks_;
  std::vector<Variable> variables_;  // By Input.
  int failures_left_ = 0;
  std::set<int> urgent_, ready_, waiting_;
};

}  // namespace

void order(Schedule& schedule) { Orderer(schedule).run(); }

}  // namespace ebb::plan
