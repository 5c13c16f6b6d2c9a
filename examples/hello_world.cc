// Builds a graph, adds its derivatives to it, and runs it.
#include <ebb/ebb.h>

#include <iostream>

int main() {
  const ebb::Graph graph;
  const ebb::Output greeting = ebb::constant(graph, std::string("Hello, Ebb!"));
  const ebb::Output x = ebb::placeholder(graph, ebb::DType::kFloat32, {}, "x");
  const ebb::Output y = x * x * x;
  const ebb::Output slope = ebb::gradient(y, x);
  const ebb::Output curvature = ebb::gradient(slope, x);

  // Nothing has been computed so far. A session runs what its fetches need.
  ebb::Session session(graph);
  std::cout << session.run(greeting).item<std::string>() << '\n';
  const std::vector<ebb::Tensor> at_two = session.run({y, slope, curvature}, {{x, 2.0F}});
  std::cout << "At x = 2, x^3 is " << at_two[0].item<float>() << ", its slope "
            << at_two[1].item<float>() << " and its curvature " << at_two[2].item<float>() << ".\n";
}
