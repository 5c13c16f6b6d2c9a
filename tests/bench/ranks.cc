// What averaging the gradients adds to a workload's step. Each rank has one thread and a whole
// batch. Blocks of steps with and without communication take turns, and rank 0 prints the medians.
//
//     mpirun -n 2 bench_ranks WORKLOAD [BUCKET_BYTES]
#include <ebb/distributed.h>

#include <algorithm>
#include <chrono>
#include <iostream>

#include "workloads.h"

int main(int argc, char** argv) try {
  constexpr int kBlocks = 31, kSteps = 5;
  if (argc < 2) throw std::runtime_error("name a workload.");
  const ebb::Cluster cluster;
  const ebb::bench::Workload workload = ebb::bench::make_workload(argv[1], 1);
  ebb::AverageOptions options;
  if (argc > 2) options.bucket_bytes = std::stoll(argv[2]);

  ebb::Adam adam({.learning_rate = 1e-5});
  const auto gradients = adam.compute_gradients(workload.loss);
  const ebb::Operation trains[] = {adam.apply_gradients(gradients),
                                   adam.apply_gradients(cluster.average(gradients, options))};
  const ebb::Output barrier = cluster.all_reduce_sum(ebb::constant(workload.graph, 0));
  ebb::Session session(workload.graph, {.threads = 1});
  session.initialize();

  std::vector<double> times[2];
  for (int block = 0; block < 2 * kBlocks; ++block) {
    ebb::Callable step = session.prepare(workload.inputs, {workload.loss, trains[block % 2]});
    step.run(workload.data);
    session.run(barrier);
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kSteps; ++i) step.run(workload.data);
    session.run(barrier);  // So that both kinds of block last until the slower rank is done.
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    times[block % 2].push_back(time.count() / kSteps);
  }
  for (std::vector<double>& all : times) std::ranges::sort(all);
  const double apart = times[0][kBlocks / 2], together = times[1][kBlocks / 2];
  if (cluster.rank() != 0) return 0;
  fmt::print("{} on {} ranks: {:.2f} ms apart, {:.2f} ms together, {:.3f} times as long\n", argv[1],
             cluster.size(), apart, together, together / apart);
} catch (const std::exception& error) {
  std::cerr << "bench_ranks: " << error.what() << '\n';
  return 1;
}
