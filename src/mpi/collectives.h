// The op types in which every rank takes part. They are custom ops, so each is a step on the host.
#pragma once

#include <string>
#include <vector>

#include "ebb/graph.h"

namespace ebb::mpi {

class Job;

void register_collectives(Job& job);  ///< Once, for a job of several ranks.

Output all_reduce_sum(const Output& x);
Output all_gather(const Output& x);
Output broadcast(const Output& x, int root);

/// Starts to sum `x` and gives a ticket. `contents` is the `what` of Wire::all_reduce_sum().
Output start_sum(const Output& x, const std::string& contents);
/// The sums that `tickets` stand for.
Outputs finish_sums(const Outputs& tickets);

}  // namespace ebb::mpi
