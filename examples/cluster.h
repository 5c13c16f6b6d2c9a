// ebb::Cluster, or where Ebb was built without MPI, a stand-in for a cluster of one.
#pragma once

#ifdef EBB_EXAMPLES_HAVE_MPI
#include <ebb/distributed.h>

using Cluster = ebb::Cluster;
#else
#include <ebb/ebb.h>

struct Cluster {
  static int rank() { return 0; }
  static int size() { return 1; }
  static ebb::Output all_reduce_sum(const ebb::Output& x) { return x; }
  static auto average(std::vector<ebb::GradientAndVariable> gradients) { return gradients; }
  static ebb::Operation broadcast_variables(const ebb::Graph& graph) {
    return graph.add("NoOp", {});
  }
};
#endif
