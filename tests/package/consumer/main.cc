// Fits a slope. It touches each of Ebb's dependencies, so one missing from the package fails it.
#include <ebb/ebb.h>
#include <ebb/eigen.h>
#include <fmt/core.h>

#include <cmath>

int main(int argc, char** argv) {
  const ebb::Graph graph;
  const ebb::Output x = ebb::constant(graph, argc > 1 ? ebb::read_idx(argv[1]) : ebb::Tensor(1.0F));
  const ebb::Variable slope = ebb::variable(graph, "slope", 0.0F);
  const ebb::Operation train = ebb::Sgd({.learning_rate = 0.1}).minimize(square(slope * x - 3 * x));

  ebb::Session session(graph);
  session.initialize();
  for (int step = 0; step < 100; ++step) session.run(train);
  const ebb::Tensor learnt = session.run(slope);
  fmt::print("the slope is {}\n", learnt);
  const bool sees_nan = session.run(is_nan(log(-slope))).item<bool>();  // Not with -ffast-math.
  return std::abs(learnt.item<float>() - 3) < 1e-4 && sees_nan ? 0 : 1;
}
