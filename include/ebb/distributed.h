// Training across processes, on MPI. Link ebb::mpi and start the program with mpirun.
//
//     const ebb::Cluster cluster;
//     const ebb::Operation train =
//         adam.apply_gradients(cluster.average(adam.compute_gradients(loss)));
//     ebb::Session session(graph);
//     session.initialize();
//     session.run(cluster.broadcast_variables(graph));
#pragma once

#include <cstdint>
#include <vector>

#include "ebb/optimizers.h"

namespace ebb {

struct AverageOptions {
  /// A bucket is sent once it holds this much. Smaller ones overlap more with the backward pass,
  /// but cut it into more stages.
  int64_t bucket_bytes = int64_t{16} << 20;
};

/// A handle to the job that this process is one rank of. Without mpirun, a cluster of one.
///
/// The first Cluster joins the job, unless the program has called MPI_Init(), and the process
/// leaves it when it ends. Sessions made from then on draw other random numbers on each rank, and
/// run an operation that is placed on "/task:n" on rank n.
///
/// Every rank must make the runs that hold the operations below, in one order and from one thread
/// at a time. If the ranks differ in an operation or a shape, all throw kInvalidArgument. If one's
/// run fails, or it ends, the others throw kUnavailable.
class Cluster {
 public:
  Cluster();
  int rank() const { return rank_; }  ///< From 0 to size() - 1.
  int size() const { return size_; }

  // These differentiate to any order. A gradient is that of the sum of all the ranks' ys.

  /// The sum of every rank's `x`, with the same bits on each. For float32, float64, int32 and
  /// int64.
  Output all_reduce_sum(const Output& x) const;
  /// Every rank's `x`, joined along axis 0 in the order of ranks. They may differ in that size.
  Output all_gather(const Output& x) const;
  /// Rank `root`'s `x`. The others' must have the same dtype and shape.
  Output broadcast(const Output& x, int root = 0) const;

  /// Each gradient averaged over the ranks, ready for Optimizer::apply_gradients(). Dense ones go
  /// in buckets, each of which travels while the backward pass goes on. Sparse ones stay sparse,
  /// and travel as rows. No gradient flows back through the results.
  std::vector<GradientAndVariable> average(const std::vector<GradientAndVariable>& gradients,
                                           const AverageOptions& options = {}) const;
  /// Gives each variable made so far rank `root`'s value, except those that are placed on a task.
  /// Run it after Session::initialize().
  Operation broadcast_variables(const Graph& graph, int root = 0) const;

 private:
  int rank_, size_;
};

}  // namespace ebb
