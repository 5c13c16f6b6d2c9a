// This process's place in an MPI job, and the queue in which its exchanges take turns.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "mpi/wire.h"

namespace ebb::mpi {

/// A thread of its own works through the queue, so that a run can compute meanwhile. If the program
/// started MPI without support for threads, an exchange is instead made as it is posted.
class Job final : public Peers {
 public:
  using Exchange = std::function<Tensor(Wire&)>;
  using Ticket = int64_t;

  /// Joins on the first call. Null if the process is alone, and MPI then is not started.
  static Job* join();

  /// Both throw if an earlier exchange has failed. That drops the queue, as on every other rank.
  Ticket post(Exchange exchange);
  Tensor wait(Ticket ticket);
  Tensor make(Exchange exchange) { return wait(post(std::move(exchange))); }

  Tensor transfer(const Transfer& transfer, const Tensor& value) override;
  void abandon(const std::string& why) override;

 private:
  struct Entry {
    Ticket ticket;
    Exchange exchange;
  };

  Job(std::unique_ptr<Wire> wire, bool threaded);
  void enqueue(Exchange exchange, std::unique_lock<std::mutex>& lock);
  void work();
  void make_first(std::unique_lock<std::mutex>& lock);
  void throw_any_failure();
  void leave();

  std::unique_ptr<Wire> wire_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Entry> queue_;  // The first may be under way.
  std::map<Ticket, Tensor> results_;
  Ticket next_ticket_ = 0;
  std::deque<Ticket> reports_;  // Of the failures in the queue. Each ends a run that has thrown.
  std::exception_ptr failure_;  // That the run in progress has yet to see.
  bool all_know_ = false;       // Whether that run has failed on every rank.
  bool left_ = false;
  std::thread worker_;
};

}  // namespace ebb::mpi
