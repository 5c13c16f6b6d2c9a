// A job for launch_test.cc. It counts to ten in a variable, with a checkpoint at each step.
//
//     mpi_job FOLDER [throw | return | kill | own_mpi]
//
// The first three are what rank 1 does after five steps. With the last, the program starts MPI.
#include <ebb/distributed.h>
#include <ebb/ebb.h>
#include <mpi.h>

#include <csignal>
#include <iostream>

namespace {

void count_to_ten(const std::string& folder, const std::string& fate) {
  const ebb::Cluster cluster;
  const ebb::Graph g;
  const ebb::Variable count = ebb::variable(g, "count", 0.0);
  ebb::Sgd sgd({.learning_rate = 1});
  const ebb::Operation train = sgd.apply_gradients(cluster.average(sgd.compute_gradients(-count)));
  const ebb::CheckpointKeeper keeper(folder);
  ebb::Session session(g);
  session.initialize();
  for (int64_t step = keeper.restore_latest(session).value_or(0); step < 10;) {
    if (step == 5 && cluster.rank() == 1) {
      if (fate == "throw") throw std::runtime_error("rank 1 has had enough");
      if (fate == "return") return;
      if (fate == "kill") std::raise(SIGKILL);
    }
    session.run(train);
    ++step;
    if (cluster.rank() == 0) keeper.save(session, step);
  }
  if (cluster.rank() == 0) std::cout << "counted to " << session.run(count).item<double>() << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string fate = argc > 2 ? argv[2] : "";
  if (fate == "own_mpi") MPI_Init(&argc, &argv);
  count_to_ten(argv[1], fate);
  if (fate == "own_mpi") MPI_Finalize();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
