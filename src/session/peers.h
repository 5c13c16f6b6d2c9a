// The other processes of a job, as a Session sees them. The library ebb::mpi provides them.
#pragma once

#include <string>
#include <vector>

#include "ebb/session.h"

namespace ebb {

/// The attribute that marks a custom operation in which every rank takes part.
inline constexpr char kCollectiveAttr[] = "_collective";

/// Every rank must make the same transfers and collective operations, in the same order.
class Peers {
 public:
  struct Transfer {
    std::string what;  ///< The same on every rank, and for messages.
    DType dtype;
    int from;
    std::vector<int> to;  ///< Ascending, and without `from`.
  };

  Peers(int own_rank, int ranks, int ranks_here)
      : rank(own_rank), size(ranks), on_this_machine(ranks_here) {}
  virtual ~Peers() = default;

  /// Takes the sender's `value`, and gives it to the receivers. The others give and get nothing.
  virtual Tensor transfer(const Transfer& transfer, const Tensor& value) = 0;
  /// Says that this rank's run has failed, so that the others throw rather than wait for it.
  virtual void abandon(const std::string& why) = 0;

  const int rank, size, on_this_machine;
};

/// Null until the process has made a Cluster. They then last until it ends.
Peers* current_peers();
void set_current_peers(Peers& peers);

/// With this rank's share of the machine's cores, and if `own_draws`, a seed of its own. Rank 0
/// keeps the seed.
SessionOptions for_this_rank(SessionOptions options, bool own_draws);

}  // namespace ebb
