// The exchanges between ranks, each of which returns when it is done. For one thread at a time.
#pragma once

#include <mpi.h>

#include <atomic>
#include <string>
#include <vector>

#include "session/peers.h"

namespace ebb::mpi {

/// Each exchange starts with a round in which all ranks say what they are about to do. If they
/// differ, all throw there and nothing more is sent, so they are still in step afterwards.
class Wire {
 public:
  Wire();  ///< On a communicator of its own, with all the ranks of the job.

  int rank() const { return rank_; }
  int size() const { return size_; }
  int ranks_on_this_machine() const;

  // `what` must be the same on every rank. It is also for messages, which show only the first of
  // its items, separated by "; ", that differs.

  Tensor all_reduce_sum(const Tensor& x, const std::string& what);
  Tensor all_gather(const Tensor& x, const std::string& what);
  Tensor broadcast(const Tensor& x, int root, const std::string& what);
  Tensor transfer(const Peers::Transfer& transfer, const Tensor& value);

  /// Stands in for the exchange that a failed run would have made next.
  void report_failure(const std::string& why);
  /// Answers the others' exchanges until all are leaving.
  void leave();

  /// Whether a run is waiting. If not, an exchange naps between polls, to leave that run the core.
  std::atomic<bool> awaited = true;

 private:
  struct Header {
    uint64_t signature;
    int64_t number;
  };

  /// Gives each rank's `number`.
  std::vector<int64_t> agree(const std::string& what, int64_t number = 0);
  /// If it throws, it has told the others, in place of the agree() that must follow it.
  Tensor allocate(DType dtype, const Shape& shape);
  std::vector<Header> all_headers(Header own);
  std::vector<std::string> all_texts(const std::string& own);
  void complete(std::vector<MPI_Request> requests) const;

  MPI_Comm ranks_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 1;
};

}  // namespace ebb::mpi
