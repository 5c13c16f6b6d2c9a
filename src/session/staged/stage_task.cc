// Running a stage on the values of a Frame.
#include <algorithm>
#include <cstring>

#include "plan/cancellation.h"
#include "profile/spans.h"
#include "session/staged/routine.h"
#include "tensor/access.h"

namespace ebb::staged {
namespace {

using From = Handover::From;

// Results up to this size share one chunk, which makes a loop's history dense.
constexpr int64_t kLargestSharedResult = 2048;

class StageTask final : public Task {
 public:
  StageTask(Workspace& workspace, Stage stage) : workspace_(workspace) {
    set_stage(std::move(stage), workspace.stages++);
  }

  int32_t run(Frame& frame) override {
    StageTask* task = this;
    while (task->run_alone(frame)) task = &task->successor(frame);
    const std::optional<Cut>& cut = task->plan_->cut();
    return cut ? cut->next_step : kFinished;
  }

  void leave_loop() override {
    for (StageTask* task = this; task != nullptr; task = task->next_.get()) task->drop_hoisted();
  }

  std::string explain() const override {
    std::string text;
    for (const StageTask* task = this; task != nullptr && task->plan_; task = task->next_.get()) {
      text += task->plan_->explain();
      if (!task->is_blocked()) break;
      text += "Then the host reads a size.\n";
    }
    return text;
  }

  ~StageTask() override {
    while (next_) next_ = std::move(next_->next_);
  }

 private:
  struct Feed {
    int32_t slot;
    const Kind* kind;  // That the plan is for.
  };
  struct Result {
    int32_t slot;
    const Kind* kind;
    int64_t offset;  // In the shared chunk, or -1.
  };
  struct Other {
    int32_t slot;
    const Kind* kind;
    From from;
    int32_t source;  // A slot, or for the last two kinds of Handover::From, its index.
  };

  bool is_blocked() const { return plan_->cut() && plan_->cut()->blocked; }

  // Returns whether the next step waits for a value of this stage.
  bool run_alone(Frame& frame) {
    try {
      if (!bind_feeds(frame)) find_plan(frame);
      if (on_tensors_) {
        run_on_tensors(frame);
      } else {
        run_on_table(frame);
      }
    } catch (const ir::Failure& failure) {
      throw named_error(failure, *stage_->request);
    }
    for (const int32_t slot : dying_) frame[slot].reset();
    return blocked_;
  }

  StageTask& successor(Frame& frame) {
    const Cut& cut = *plan_->cut();
    Stage next{stage_->request, cut.next_step, {}, 0, true, cut.measured};
    if (cut.measures) next.measured.push_back(std::exchange(frame.back(), {}).integer());
    if (!next_) {
      next_ = std::make_unique<StageTask>(workspace_, std::move(next));
    } else if (!next_->stage_->same_as(next)) {
      next_->set_stage(std::move(next), next_->stage_->number);
    }
    return *next_;
  }

  void set_stage(Stage stage, size_t number) {
    stage.number = number;
    find_feeds(stage);
    feeds_.clear();
    for (const Edge feed : stage.feeds) {
      // The first stage is also given the feeds that nothing reads.
      const int32_t slot = stage.request->slot(feed);
      feeds_.push_back({slot >= 0 ? slot : stage.request->slots(), nullptr});
    }
    stage_ = std::make_shared<const Stage>(std::move(stage));
    plan_.reset();
  }

  // Returns whether the plan suits them.
  bool bind_feeds(const Frame& frame) {
    if (!plan_) return false;
    bool suits = true;
    std::byte** entry = table_.data() + plan::kFirstInput;
    for (const Feed& feed : feeds_) {
      const Datum& value = frame[feed.slot];
      suits &= value.kind() == feed.kind;
      *entry++ = value.data();
    }
    for (const Pin& pin : plan_->pins()) {
      suits = suits && TensorAccess::identical(frame[feeds_[pin.feed].slot].borrow(), pin.value);
    }
    return suits;
  }

  std::span<const Tensor> borrow_feeds(const Frame& frame) {
    if (stage_->is_first()) return workspace_.feeds;
    tensors_.clear();
    for (const Feed& feed : feeds_) tensors_.push_back(frame[feed.slot].borrow());
    return tensors_;
  }

  void find_plan(const Frame& frame) {
    Cancellation::check();
    plan_.reset();
    drop_hoisted();
    std::shared_ptr<const Plan> plan = workspace_.session.plan_for(stage_, borrow_feeds(frame));
    plan->expect_initialized();
    for (Feed& feed : feeds_) feed.kind = frame[feed.slot].kind();
    on_tensors_ = !plan->cut() || plan->has_strings();
    blocked_ = plan->cut() && plan->cut()->blocked;
    table_.assign(plan::kFirstInput + feeds_.size(), nullptr);
    table_.insert(table_.end(), plan->cell_memory().begin(), plan->cell_memory().end());
    dying_.clear();
    if (plan->cut()) lay_out(*plan->cut());
    plan_ = std::move(plan);
    bind_feeds(frame);
  }

  void lay_out(const Cut& cut) {
    const Request& request = *stage_->request;
    for (const Feed& feed : feeds_) {
      if (feed.slot < request.slots() && request.last_use(feed.slot) < cut.next_step) {
        dying_.push_back(feed.slot);
      }
    }
    if (on_tensors_) return;
    first_hoisted_ = table_.size();
    first_result_ = first_hoisted_ + cut.hoisted_bytes.size();
    table_.resize(first_result_ + cut.result_bytes.size());
    results_.clear();
    others_.clear();
    overwritten_.clear();
    shared_bytes_ = 0;
    for (const Handover& one : cut.handovers) {
      const Kind* kind = workspace_.kind(one.type.dtype, one.type.shape);
      if (one.from == From::kResult && one.index == std::ssize(results_)) {
        results_.push_back({one.slot, kind, place_in_shared_chunk(kind->bytes)});
      } else if (one.from == From::kResult || one.from == From::kFeed) {
        const int32_t source =
            one.from == From::kFeed ? feeds_[one.index].slot : results_[one.index].slot;
        others_.push_back({one.slot, kind, From::kFeed, source});
      } else {
        (one.from == From::kOverFeed ? overwritten_ : others_)
            .push_back({one.slot, kind, one.from, one.index});
      }
    }
  }

  int64_t place_in_shared_chunk(int64_t bytes) {
    if (bytes > kLargestSharedResult) return -1;
    const auto whole = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(bytes)));
    const int64_t offset = round_up(shared_bytes_, std::min(whole, kAlignment));
    shared_bytes_ = offset + bytes;
    return offset;
  }

  void drop_hoisted() {
    hoisted_.clear();
    has_hoisted_ = false;
  }

  void compute_hoisted() {
    hoisted_.clear();
    std::byte** entry = table_.data() + first_hoisted_;
    for (const int64_t bytes : plan_->cut()->hoisted_bytes) {
      *entry++ = hoisted_.emplace_back(workspace_.heap->allocate(bytes, nullptr)).data();
    }
    plan_->hoisted()->run(table_.data());
    has_hoisted_ = true;
  }

  void run_on_table(Frame& frame) {
    const profiling::Kernels kernels(*stage_->request);
    Heap& heap = *workspace_.heap;
    table_[plan::kArena] = workspace_.arena(plan_->arena_bytes());
    if (!has_hoisted_ && plan_->hoisted() != nullptr) compute_hoisted();

    const Datum shared = shared_bytes_ > 0 ? heap.allocate(shared_bytes_, nullptr) : Datum();
    std::byte** entry = table_.data() + first_result_;
    for (const Result& result : results_) {
      Datum& value = frame[result.slot];
      value = result.offset >= 0 ? Datum(shared.chunk(), shared.data() + result.offset, result.kind)
                                 : heap.allocate(result.kind->bytes, result.kind);
      *entry++ = value.data();
    }
    for (const Other& other : others_) frame[other.slot] = value_of(other, frame);
    for (const Other& other : overwritten_) {
      Datum& old = frame[feeds_[other.source].slot];
      if (!old.is_writable()) old = heap.copy(old);
      table_[plan::kFirstInput + other.source] = old.data();
      frame[other.slot] = Datum(old.chunk(), old.data(), other.kind);
    }

    if (plan_->executable() == nullptr) return;
    plan_->executable()->run(table_.data());
    if (Sender* sender = plan_->sender()) {
      for (const Result& result : results_) sender->deliver(frame[result.slot].data());
    }
  }

  Datum value_of(const Other& other, const Frame& frame) const {
    if (other.from == From::kNothing) return Datum::without_elements(other.kind);
    if (other.from == From::kConstant) {
      return workspace_.heap->hold(plan_->cut()->constants[other.source], other.kind);
    }
    const Datum& source = other.from == From::kFeed ? frame[other.source] : hoisted_[other.source];
    return {source.chunk(), source.data(), other.kind};
  }

  // For a run's last stage, and for strings.
  void run_on_tensors(Frame& frame) {
    workspace_.release_arena();
    Cancellation::check();
    std::vector<Tensor> own;
    plan_->run(borrow_feeds(frame), plan_->cut() ? own : *workspace_.results, buffers_,
               workspace_.session.arenas());
    if (!plan_->cut()) return;
    for (const Handover& one : plan_->cut()->handovers) {
      const Kind* kind = workspace_.kind(one.type.dtype, one.type.shape);
      frame[one.slot] = one.from == From::kNothing ? Datum::without_elements(kind)
                                                   : workspace_.heap->hold(own[one.index], kind);
    }
  }

  Workspace& workspace_;
  std::shared_ptr<const Stage> stage_;
  std::vector<Feed> feeds_;
  std::unique_ptr<StageTask> next_;  // If the plan was blocked.

  // For the shapes last seen:
  std::shared_ptr<const Plan> plan_;
  bool on_tensors_ = false, blocked_ = false;
  std::vector<std::byte*> table_;
  size_t first_hoisted_ = 0, first_result_ = 0;
  std::vector<Result> results_;
  int64_t shared_bytes_ = 0;
  std::vector<Other> others_, overwritten_;
  std::vector<int32_t> dying_;

  std::vector<Datum> hoisted_;
  bool has_hoisted_ = false;

  // Kept for their memory.
  std::vector<Tensor> tensors_;
  std::vector<std::byte*> buffers_;
};

}  // namespace

std::unique_ptr<Task> make_stage_task(Workspace& workspace, Stage stage) {
  return std::make_unique<StageTask>(workspace, std::move(stage));
}

}  // namespace ebb::staged
