// A physics-informed network. It learns the temperature u(x, t) of a rod whose ends are held at 0,
// from the heat equation u_t = k u_xx and the temperature at t = 0. It never sees the solution.
#include <ebb/ebb.h>
#include <fmt/core.h>

#include <numbers>

namespace {

using ebb::Output;

constexpr double kDiffusivity = 0.1, kPi = std::numbers::pi;
constexpr ebb::DType kDouble = ebb::DType::kFloat64;  // L-BFGS gets much further in it.

struct Points {
  Output x, t;
};

// `side` by `side` points over the unit square, edges included.
Points grid(const ebb::Graph& graph, int side) {
  const Output index = ebb::range(graph, 0, side * side);
  return {cast(floor_mod(index, side), kDouble) / (side - 1),
          cast(floor_div(index, side), kDouble) / (side - 1)};
}

Output at_start(const Output& x) { return sin(kPi * x) + 0.5 * sin(2 * kPi * x); }

// Each sine wave fades at a rate of its own.
Output exact(const Points& at) {
  const Output age = kDiffusivity * kPi * kPi * at.t;
  return exp(-age) * sin(kPi * at.x) + 0.5 * exp(-4 * age) * sin(2 * kPi * at.x);
}

}  // namespace

int main() {
  const ebb::Graph graph;
  const ebb::Dense first(graph, "first", 2, 16, {.dtype = kDouble});
  const ebb::Dense second(graph, "second", 16, 16, {.dtype = kDouble});
  const ebb::Dense last(graph, "last", 16, 1, {.dtype = kDouble});
  // Whatever the network gives, this is right at the start and at both ends.
  const auto temperature = [&](const Points& at) {
    const Output free = last(tanh(second(tanh(first(4 * ebb::stack({at.x, at.t}, 1) - 2)))));
    return at_start(at.x) + at.t * at.x * (1 - at.x) * flatten(free);
  };

  // Each temperature depends only on its own point, so the gradient of their sum has each's slope.
  const Points points = grid(graph, 16);
  const Output u = temperature(points);
  const Output u_t = gradient(u, points.t), u_xx = gradient(gradient(u, points.x), points.x);
  const Output loss = reduce_mean(square(u_t - kDiffusivity * u_xx));

  const Points finer = grid(graph, 50);
  const Output error = reduce_max(abs(temperature(finer) - exact(finer)));

  // Adam finds the valley, and L-BFGS its floor.
  const ebb::Operation train = ebb::Adam({.learning_rate = 0.01}).minimize(loss);
  const ebb::Lbfgs lbfgs(loss, {}, {.iterations = 1000, .history = 50});

  ebb::Session session(graph);
  const auto report = [&](const char* when) {
    const std::vector<ebb::Tensor> now = session.run({loss, error});
    fmt::print("{:12}  loss {:.1e}  largest error {:.1e}\n", when, now[0].item<double>(),
               now[1].item<double>());
  };
  session.initialize();
  report("untrained");
  for (int step = 0; step < 500; ++step) session.run(train);
  report("after Adam");
  lbfgs.minimize(session);
  report("after L-BFGS");
}
