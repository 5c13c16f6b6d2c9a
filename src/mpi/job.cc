#include "mpi/job.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "plan/cancellation.h"
#include "tensor/fail.h"
#include "tensor/signals.h"

namespace ebb::mpi {
namespace {

// Starting MPI by itself takes a launcher's daemon and a third of a second, for nothing.
bool was_launched() {
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMI_RANK", "PMIX_RANK"}, is_set);
}

bool mpi_says(int (*query)(int*)) {
  int answer = 0;
  query(&answer);
  return answer != 0;
}

}  // namespace

Job* Job::join() {
  static Job* const job = []() -> Job* {
    if (mpi_says(MPI_Finalized)) {
      fail(Error::Code::kFailedPrecondition, "Cannot make a Cluster after MPI_Finalize().");
    }
    const SignalsBlocked inherited;        // By MPI's threads and the Job's.
    static const pid_t member = getpid();  // The child of a fork() must not leave in its place.
    int threading = MPI_THREAD_SINGLE;
    if (mpi_says(MPI_Initialized)) {
      MPI_Query_thread(&threading);
    } else if (was_launched()) {
      MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &threading);
      std::atexit([] {
        if (getpid() == member && !mpi_says(MPI_Finalized)) MPI_Finalize();
      });
    } else {
      return nullptr;
    }
    // Never destroyed: a static Session may outlast any other static object.
    auto* joined = new Job(std::make_unique<Wire>(), threading == MPI_THREAD_MULTIPLE);
    // MPI_Finalize() first deletes this communicator's attributes, whoever calls it.
    const auto on_finalize = [](MPI_Comm, int, void* self, void*) {
      if (getpid() == member) static_cast<Job*>(self)->leave();
      return MPI_SUCCESS;
    };
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, joined);
    return joined;
  }();
  return job;
}

Job::Job(std::unique_ptr<Wire> wire, bool threaded)
    : Peers(wire->rank(), wire->size(), wire->ranks_on_this_machine()), wire_(std::move(wire)) {
  if (!threaded || size == 1) return;
  wire_->awaited = false;
  try {
    worker_ = std::thread([this] { work(); });
  } catch (const std::exception&) {
    wire_->awaited = true;  // Without a thread to spare, callers make the exchanges themselves.
  }
}

void Job::throw_any_failure() {
  all_know_ = failure_ != nullptr;
  if (!failure_) return;
  results_.clear();
  std::rethrow_exception(std::exchange(failure_, nullptr));
}

Job::Ticket Job::post(Exchange exchange) {
  std::unique_lock lock(mutex_);
  if (left_) fail(Error::Code::kFailedPrecondition, "this rank has left the job.");
  throw_any_failure();
  const Ticket ticket = next_ticket_;
  enqueue(std::move(exchange), lock);
  return ticket;
}

void Job::enqueue(Exchange exchange, std::unique_lock<std::mutex>& lock) {
  queue_.push_back({next_ticket_++, std::move(exchange)});
  if (!worker_.joinable()) return make_first(lock);
  changed_.notify_all();
}

Tensor Job::wait(Ticket ticket) {
  using namespace std::chrono_literals;
  std::unique_lock lock(mutex_);
  while (!queue_.empty() && queue_.front().ticket <= ticket) {
    Cancellation::check();
    wire_->awaited = true;
    changed_.wait_for(lock, 20ms);
    wire_->awaited = false;
  }
  throw_any_failure();
  auto result = results_.extract(ticket);
  if (result.empty()) {
    fail(Error::Code::kFailedPrecondition,
         "its exchange was dropped. Only one thread at a time may make runs that need every rank.");
  }
  return std::move(result.mapped());
}

void Job::work() {
#if defined(__linux__)
  pthread_setname_np(pthread_self(), "ebb-mpi");
#endif
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return left_ || !queue_.empty(); });
    if (queue_.empty()) return;
    make_first(lock);
    changed_.notify_all();
  }
}

void Job::make_first(std::unique_lock<std::mutex>& lock) {
  const Entry entry = std::move(queue_.front());
  Tensor result;
  std::exception_ptr failure;
  lock.unlock();
  try {
    result = entry.exchange(*wire_);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  lock.lock();

  queue_.pop_front();
  if (reports_.empty()) {
    failure_ = failure;
    if (failure) return queue_.clear();
    results_[entry.ticket] = std::move(result);
  } else if (failure || entry.ticket == reports_.front()) {
    // It is of a run that has thrown here, and that now throws on the other ranks.
    std::erase_if(queue_, [&](const Entry& one) { return one.ticket <= reports_.front(); });
    reports_.pop_front();
  }
}

Tensor Job::transfer(const Transfer& transfer, const Tensor& value) {
  return make([transfer, value](Wire& wire) { return wire.transfer(transfer, value); });
}

void Job::abandon(const std::string& why) {
  std::unique_lock lock(mutex_);
  results_.clear();
  if (std::exchange(all_know_, false) || std::exchange(failure_, nullptr) || left_ || size == 1)
    return;
  reports_.push_back(next_ticket_);
  enqueue(
      [why](Wire& wire) {
        wire.report_failure(why);
        return Tensor();
      },
      lock);
}

void Job::leave() {
  {
    const std::scoped_lock lock(mutex_);
    left_ = true;
  }
  changed_.notify_all();
  if (worker_.joinable()) worker_.join();
  wire_->leave();
}

}  // namespace ebb::mpi
