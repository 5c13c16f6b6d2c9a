// Teaches a small network to balance a pole on a cart, by differentiating through the simulator.
#include <ebb/ebb.h>
#include <fmt/core.h>

namespace {

using ebb::Output;
using ebb::Outputs;

constexpr int64_t kCarts = 64, kHidden = 16;
constexpr double kGravity = 9.8, kCartMass = 1, kPoleMass = 0.1, kHalfLength = 0.5;
constexpr double kMostForce = 15, kTimeStep = 0.04, kTrackEnd = 2.4, kFallenAngle = 0.8;

// Each is [kCarts, 1].
struct Carts {
  Output x, speed, angle, spin;
};

Carts move(const Carts& c, const Output& force) {
  constexpr double kMass = kCartMass + kPoleMass, kMoment = kPoleMass * kHalfLength / kMass;
  const Output push = force / kMass + kMoment * square(c.spin) * sin(c.angle);
  const Output swing = (kGravity * sin(c.angle) - cos(c.angle) * push) /
                       (kHalfLength * 4 / 3 - kMoment * square(cos(c.angle)));
  const Output speed = c.speed + kTimeStep * (push - kMoment * swing * cos(c.angle));
  const Output spin = c.spin + kTimeStep * swing;
  return {c.x + kTimeStep * speed, speed, c.angle + kTimeStep * spin, spin};
}

struct Controller {
  ebb::Variable w1, w2;

  Output force(const Carts& c) const {
    const Output senses = ebb::concat({c.x, c.speed, c.angle, c.spin}, 1);
    return kMostForce * tanh(matmul(tanh(matmul(senses, w1)), w2));
  }
};

struct Episode {
  Output cost, share_standing;
};

// From random starts, for a number of `steps` that each run may choose.
Episode simulate(const Controller& controller, const Output& steps) {
  const ebb::Graph graph = steps.graph();
  const auto near_zero = [&] { return 0.5 * ebb::random_uniform(graph, {kCarts, 1}) - 0.25; };
  const auto tick = [&](const Outputs& s) -> Outputs {
    const Carts before{s[3], s[4], s[5], s[6]}, c = move(before, controller.force(before));
    const Output cost = square(c.angle) + 0.2 * square(c.x) + 0.02 * square(c.spin);
    const Output up = logical_and(abs(c.angle) < kFallenAngle, abs(c.x) < kTrackEnd);
    return {s[0] + 1, s[1] + cost, logical_and(s[2], up), c.x, c.speed, c.angle, c.spin};
  };
  const Outputs end = ebb::while_loop(
      [&](const Outputs& s) { return s[0] < steps; }, tick,
      {ebb::constant(graph, 0), ebb::zeros(graph, {kCarts, 1}), ebb::fill(graph, {kCarts, 1}, true),
       near_zero(), near_zero(), near_zero(), near_zero()});
  return {reduce_mean(end[1]) / cast(steps, ebb::DType::kFloat32),
          reduce_mean(cast(end[2], ebb::DType::kFloat32))};
}

}  // namespace

int main() {
  const ebb::Graph graph;
  const Controller controller{ebb::variable(graph, "w1", ebb::glorot_uniform(graph, {4, kHidden})),
                              ebb::variable(graph, "w2", ebb::zeros(graph, {kHidden, 1}))};
  const Output steps = ebb::placeholder(graph, ebb::DType::kInt32, {}, "steps");
  const Episode episode = simulate(controller, steps);
  ebb::Adam adam({.learning_rate = 0.01});
  // A falling pole is chaotic, and its gradients are huge.
  const ebb::Operation train =
      adam.apply_gradients(clip_by_global_norm(adam.compute_gradients(episode.cost), 1));

  ebb::Session session(graph);
  session.initialize();
  const auto report = [&](const char* when) {
    const auto standing = session.run(episode.share_standing, {{steps, 1500}}).item<float>();
    fmt::print("{}, {:.0f}% of the poles stand for a minute\n", when, 100 * standing);
  };
  report("untrained");
  ebb::Callable step = session.prepare({steps}, {episode.cost, train});
  for (int i = 0; i <= 400; ++i) {
    const int horizon = 10 + i / 4;  // Short episodes first. One plan serves them all.
    const auto cost = step(horizon)[0].item<float>();
    if (i % 100 == 0) fmt::print("step {:3}  horizon {:3}  cost {:.4f}\n", i, horizon, cost);
  }
  report("trained");
}
