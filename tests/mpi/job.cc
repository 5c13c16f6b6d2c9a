// A job for launch_test.cc. It counts to ten in a variable, with a checkpoint at each step.
//
//     mpi_job FOLDER [throw | return | kill | fork | own_mpi | host]
//
// The first four are what rank 1 does after five steps. With own_mpi, the program starts MPI. With
// host, it has a floating-point mode and a signal of its own.
#include <ebb/distributed.h>
#include <ebb/ebb.h>
#include <mpi.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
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
      if (fate == "fork") fork() == 0 ? std::exit(0) : static_cast<void>(wait(nullptr));
    }
    session.run(train);
    ++step;
    if (cluster.rank() == 0) keeper.save(session, step);
  }
  if (cluster.rank() == 0) std::cout << "counted to " << session.run(count).item<double>() << '\n';
}

void be_a_particular_host() {
  std::fesetround(FE_UPWARD);
  const ebb::Cluster cluster;
  const ebb::Graph g;
  const ebb::Output sum = cluster.all_reduce_sum(constant(g, cluster.rank() == 0 ? 1.0F : 1e-10F));
  if (ebb::Session(g).run(sum).item<float>() == 1) std::cout << "rounded to nearest\n";

  // Any other thread that took the signal would end the process.
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &own, nullptr);
  kill(getpid(), SIGTERM);
  if (int got = 0; sigwait(&own, &got) == 0) std::cout << "kept its signal\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string fate = argc > 2 ? argv[2] : "";
  if (fate == "own_mpi") MPI_Init(&argc, &argv);
  if (fate == "host") be_a_particular_host();
  count_to_ten(argv[1], fate);
  if (fate == "own_mpi") MPI_Finalize();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
