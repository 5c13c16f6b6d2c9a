// Fits a line to noisy points of y = 3x + 2 by gradient descent.
#include <ebb/ebb.h>
#include <fmt/core.h>

int main() {
  const ebb::Graph graph;
  // Random ops draw anew in each run, so every step sees fresh points.
  const ebb::Output x = ebb::random_normal(graph, {100});
  const ebb::Output y = 3 * x + 2 + 0.05 * ebb::random_normal(graph, {100});

  const ebb::Variable w = ebb::variable(graph, "w", 0.0F);
  const ebb::Variable b = ebb::variable(graph, "b", 0.0F);
  const ebb::Output loss = ebb::reduce_mean(ebb::square(w * x + b - y));
  const ebb::Operation train = ebb::Sgd({.learning_rate = 0.05}).minimize(loss);

  ebb::Session session(graph);
  session.initialize();
  for (int step = 0; step <= 100; ++step) {
    const float now = session.run({loss, train})[0].item<float>();
    if (step % 20 == 0) fmt::print("step {:3}  loss {:.4f}\n", step, now);
  }
  fmt::print("y = {:.1f} x + {:.1f}\n", session.run(w).item<float>(), session.run(b).item<float>());
}
