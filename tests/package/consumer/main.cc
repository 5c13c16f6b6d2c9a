// Touches each of Ebb's dependencies, so that one missing from the package fails the build.
#include <ebb/ebb.h>
#include <ebb/eigen.h>
#include <fmt/core.h>

int main(int argc, char** argv) {
  const ebb::Graph graph;
  const ebb::Output x = ebb::constant(graph, argc > 1 ? ebb::read_idx(argv[1]) : ebb::Tensor(3.0F));
  const ebb::Tensor slope = ebb::Session(graph).run(ebb::gradient(x * x, x));
  fmt::print("the slope is {}\n", slope);
  return slope.item<float>() == 6 ? 0 : 1;
}
