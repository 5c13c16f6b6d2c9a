#include "session/caller.h"

#include <algorithm>
#include <new>

#include "plan/cancellation.h"
#include "profile/spans.h"
#include "session/staged/runner.h"
#include "session/task_part.h"
#include "tensor/access.h"
#include "tensor/elements.h"
#include "tensor/fail.h"
#include "tensor/literal.h"

namespace ebb::detail {
namespace {

Tensor converted_feed(const Tensor& value, Edge to) {
  const DType dtype = to.type().dtype;
  if (!value.has_value()) fail("The Tensor fed to {} holds nothing.", to_string(to));
  if (value.dtype() == dtype) return value;
  if (value.shape().rank() > 0) {
    fail("Cannot feed {} to {}: the dtypes differ. Convert it with Tensor::cast().",
         type_name(value.dtype(), value.shape()), to_string(to));
  }
  std::optional<Tensor> result = convert_literal(value, dtype);
  if (!result) fail("Cannot feed {} to {}: {} has no such value.", value, to_string(to), dtype);
  return std::move(*result);
}

// Holds a Session's state as a request needs it: exclusively, shared, or not at all.
class StateLock {
 public:
  StateLock(StateMutex& mutex, const Request& request) {
    if (request.writes_state()) {
      exclusive_ = std::unique_lock(mutex);
    } else if (request.reads_state()) {
      shared_ = std::shared_lock(mutex);
    }
  }

 private:
  std::unique_lock<StateMutex> exclusive_;
  std::shared_lock<StateMutex> shared_;
};

}  // namespace

Caller::Caller(std::shared_ptr<SessionState> session, std::shared_ptr<const Stage> stage)
    : session_(std::move(session)), stage_(std::move(stage)), addresses_(stage_->feeds.size()) {
  for (const Edge feed : stage_->feeds) dtypes_.push_back(feed.type().dtype);
}

Caller::~Caller() = default;

std::span<Tensor> Caller::run(std::span<const Tensor> feeds) {
  const Request& request = *stage_->request;
  try {
    run_converted(feeds);
  } catch (const std::exception& error) {
    Peers* peers = current_peers();
    if (peers != nullptr && request.communicates()) peers->abandon(error.what());
    throw;
  }
  if (const TaskPart* part = request.key().part.get()) {
    for (const Node* node : part->assigned_elsewhere)
      session_->cells().initialized_elsewhere(*node);
  }
  return results_;
}

void Caller::run_converted(std::span<const Tensor> feeds) {
  if (feeds.size() != dtypes_.size()) {
    fail("This Callable was prepared with {} feeds, but was given {}.", dtypes_.size(),
         feeds.size());
  }
  if (reads_results(feeds)) results_.swap(spare_results_);
  if (!needs_conversion(feeds)) return run_checked(feeds);
  converted_.clear();
  for (size_t i = 0; i < feeds.size(); ++i) {
    converted_.push_back(converted_feed(feeds[i], stage_->feeds[i]));
  }
  run_checked(converted_);
  converted_.clear();  // A share left here would make the caller's next write copy.
}

bool Caller::needs_conversion(std::span<const Tensor> feeds) const {
  for (size_t i = 0; i < feeds.size(); ++i) {
    if (feeds[i].dtype() != dtypes_[i] || !feeds[i].has_value()) return true;
  }
  return false;
}

void Caller::check_shapes(std::span<const Tensor> feeds) const {
  for (size_t i = 0; i < feeds.size(); ++i) {
    const Edge to = stage_->feeds[i];
    if (feeds[i].shape().compatible_with(to.type().shape)) continue;
    fail(
        "Cannot feed {} to {}: the shapes differ. Reshape the value, or declare a size that "
        "varies as -1.",
        type_name(feeds[i].dtype(), feeds[i].shape()), to_string(to));
  }
}

// Whether a feed is, or borrows from, a result of the last run.
bool Caller::reads_results(std::span<const Tensor> feeds) {
  const auto address = [](const Tensor& tensor) {
    return reinterpret_cast<uintptr_t>(TensorAccess::address(tensor));
  };
  std::transform(feeds.begin(), feeds.end(), addresses_.begin(), address);
  std::sort(addresses_.begin(), addresses_.end());
  return std::any_of(results_.begin(), results_.end(), [&](const Tensor& result) {
    const uintptr_t begin = address(result);
    const auto feed = std::lower_bound(addresses_.begin(), addresses_.end(), begin);
    if (feed == addresses_.end()) return false;
    return *feed == begin || *feed < begin + result.size() * size_of(result.dtype());
  });
}

void Caller::run_checked(std::span<const Tensor> feeds) {
  const Request& request = *stage_->request;
  const profiling::Span span(profiling::Span::kRun);
  const Cancellation cancellation(session_->cancels());
  try {
    if (!plan_ || !plan_->accepts(*stage_, feeds)) {
      check_shapes(feeds);
      if (!request.has_host_steps()) plan_ = session_->plan_for(stage_, feeds);
    }
    staged_ = !plan_ || plan_->cut();
    const StateLock lock(session_->state_mutex(), request);
    if (cancellation.requested()) Cancellation::throw_cancelled();
    if (!staged_) return plan_->run(feeds, results_, buffers_, session_->arenas());
    if (!runner_ || runner_->is_bloated()) {
      runner_ = std::make_unique<staged::Runner>(*session_, stage_->request);
    }
    runner_->run(feeds, results_);
  } catch (const ir::Failure& failure) {
    throw named_error(failure, request);
  } catch (const std::bad_alloc&) {
    runner_.reset();  // One of its tasks may be half made.
    throw;
  }
}

std::string Caller::explain() const {
  if (staged_ && runner_) return runner_->explain();
  if (!plan_) {
    fail(Error::Code::kFailedPrecondition,
         "This Callable has no plan to explain yet, since that depends on its feeds. Call it "
         "first.");
  }
  return plan_->explain();
}

}  // namespace ebb::detail
