// Fits the four rates of a predator-prey model to noisy counts, by differentiating through a solver
// that chooses its own steps.
#include <ebb/ebb.h>
#include <fmt/format.h>

#include <array>
#include <random>

namespace {

using ebb::Output;
using ebb::Outputs;

constexpr double kTolerance = 1e-5, kInterval = 0.25;
constexpr int64_t kObservations = 20;
constexpr std::array kTrueRates{1.5, 1.0, 3.0, 1.0};

// Lotka and Volterra's equations, for y = {prey, predators}.
Output slope(const Output& y, const Output& rates) {
  return y * ebb::stack({rates[0] - rates[1] * y[1], rates[3] * y[0] - rates[2]});
}

// `start` after `duration`, by Bogacki and Shampine's third-order method.
Output advance(const Output& start, const Output& duration, const Output& rates) {
  const auto step = [&](const Outputs& state) -> Outputs {
    const Output &y = state[0], &left = state[1];
    const Output h = minimum(state[2], left);
    const Output k1 = slope(y, rates), k2 = slope(y + h / 2 * k1, rates),
                 k3 = slope(y + 0.75 * h * k2, rates);
    const Output next = y + h / 9 * (2 * k1 + 3 * k2 + 4 * k3);
    const Output error = h / 72 * (-5 * k1 + 6 * k2 + 8 * k3 - 9 * slope(next, rates));
    // The step size is a choice of the solver's, not a part of the model.
    const Output excess = stop_gradient(reduce_max(abs(error)) / kTolerance);
    const Output accepted = excess <= 1;
    return {where(accepted, next, y), where(accepted, left - h, left),
            h * clip(0.9 * pow(excess, -1.0 / 3), 0.2, 5)};
  };
  const auto unfinished = [](const Outputs& state) { return state[1] > 0; };
  return ebb::while_loop(unfinished, step, {start, duration, duration})[0];
}

// The true populations, by many small steps of Euler's method, with 2% of noise.
ebb::Tensor observe() {
  const auto [birth, predation, death, growth] = kTrueRates;
  std::mt19937 random(1);
  std::normal_distribution noise(1.0, 0.02);
  std::vector<double> counts;
  double prey = 1, predators = 1;
  for (int64_t i = 0; i < kObservations; ++i) {
    constexpr int kSteps = 10'000;
    for (int j = 0; j < kSteps; ++j) {
      prey += kInterval / kSteps * prey * (birth - predation * predators);
      predators += kInterval / kSteps * predators * (growth * prey - death);
    }
    counts.insert(counts.end(), {prey * noise(random), predators * noise(random)});
  }
  return {{kObservations, 2}, counts};
}

}  // namespace

int main() {
  const ebb::Graph graph;
  // Fitting their logarithms keeps the rates positive.
  const Output guess = ebb::constant(graph, {1.0, 1.5, 2.0, 1.5});
  const Output rates = exp(ebb::variable(graph, "log_rates", log(guess)));
  const Output path = ebb::scan(
      [&](const Output& y, const Output& duration) { return advance(y, duration, rates); },
      ebb::fill(graph, {kObservations}, kInterval), ebb::constant(graph, {1.0, 1.0}));
  const Output loss = reduce_mean(square(log(path / observe())));
  const ebb::Operation train = ebb::Adam({.learning_rate = 0.03, .beta2 = 0.99}).minimize(loss);

  ebb::Session session(graph);
  session.initialize();
  ebb::Callable step = session.prepare({}, {loss, train});
  for (int i = 0; i <= 500; ++i) {
    const double now = step()[0].item<double>();
    if (i % 100 == 0) fmt::print("step {:3}  loss {:.5f}\n", i, now);
  }
  const std::vector<double> found = session.run(rates).to_vector<double>();
  fmt::print("true rates   {:.3f}\n", fmt::join(kTrueRates, " "));
  fmt::print("fitted rates {:.3f}\n", fmt::join(found, " "));
}
