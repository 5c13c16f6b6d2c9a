// Optimizers, against their update formulas in plain C++.
#include "autodiff/expect.h"

namespace ebb::test {
namespace {

// One weight's value, moments and step count.
struct Weight {
  double w, m = 0, v = 0, t = 0;
};
using Formula = std::function<void(Weight& weight, double gradient)>;

constexpr double kRate = 0.05;

Formula momentum_formula(double momentum, bool nesterov) {
  return [=](Weight& s, double g) {
    s.m = momentum * s.m + g;
    s.w -= kRate * (nesterov ? g + momentum * s.m : s.m);
  };
}

Formula adam_formula(double beta1, double beta2, double epsilon, double decay) {
  return [=](Weight& s, double g) {
    s.t += 1;
    s.m = beta1 * s.m + (1 - beta1) * g;
    s.v = beta2 * s.v + (1 - beta2) * g * g;
    const double m = s.m / (1 - std::pow(beta1, s.t)), v = s.v / (1 - std::pow(beta2, s.t));
    s.w -= kRate * (m / (std::sqrt(v) + epsilon) + decay * s.w);
  };
}

// Minimizes the sum of sin over rows {step % 3, step % 3, 1} of a table whose last row is never
// used.
void expect_trajectory(Optimizer&& optimizer, const Formula& formula) {
  for (const bool sparse : {false, true}) {
    for (const DType dtype : {kF32, kF64}) {
      SCOPED_TRACE(fmt::format("{}, sparse {}", dtype, sparse));
      const Graph g;
      const Variable table = variable(g, "table", vector_of({0.5, -1, 2, 3}).cast(dtype));
      const Output ids = placeholder(g, DType::kInt32, {-1});
      const Operation train =
          optimizer.minimize(sin(gather(sparse ? Output(table) : table * 1, ids)));
      Session session(g);
      session.initialize();
      Weight rows[] = {{0.5}, {-1}, {2}, {3}};
      for (int step = 0; step < 20; ++step) {
        session.run(train, {{ids, Tensor({3}, {step % 3, step % 3, 1})}});
        for (int i = 0; i < 4; ++i) {
          const int uses = (i == step % 3 ? 2 : 0) + (i == 1 ? 1 : 0);
          formula(rows[i], uses * std::cos(rows[i].w));
        }
      }
      expect_numbers(session.run(table), {rows[0].w, rows[1].w, rows[2].w, rows[3].w},
                     dtype == kF32 ? 1e-5 : 1e-12);
    }
  }
}

TEST(Sgd, FollowsItsFormulas) {
  expect_trajectory(Sgd({.learning_rate = kRate}), momentum_formula(0, false));
  expect_trajectory(Sgd({.learning_rate = kRate, .momentum = 0.8}), momentum_formula(0.8, false));
  expect_trajectory(Sgd({.learning_rate = kRate, .momentum = 0.8, .nesterov = true}),
                    momentum_formula(0.8, true));
}

TEST(Adam, FollowsItsFormulas) {
  expect_trajectory(Adam({.learning_rate = kRate}), adam_formula(0.9, 0.999, 1e-8, 0));
  expect_trajectory(Adam({.learning_rate = kRate,
                          .beta1 = 0.5,
                          .beta2 = 0.9,
                          .epsilon = 0.1,
                          .weight_decay = 0.3}),
                    adam_formula(0.5, 0.9, 0.1, 0.3));
  expect_trajectory(Adam({.learning_rate = kRate, .beta1 = 0, .beta2 = 0}),
                    adam_formula(0, 0, 1e-8, 0));
}

TEST(Adam, FirstStepIsTheRateEvenForABetaThatFloat32RoundsToOne) {
  const Graph g;
  const Variable w = variable(g, "w", 0.0F);
  const Operation train = Adam({.learning_rate = 1, .beta2 = 1 - 1e-12}).minimize(w * 5);
  Session session(g);
  session.initialize();
  session.run(train);
  expect_numbers(session.run(w), {-1}, 1e-6);
}

TEST(RmsProp, CenteredStaysFiniteUnderASteadyGradient) {
  const Graph g;
  const Variable w = variable(g, "w", zeros(g, {100}));
  const Operation train = RmsProp({.centered = true}).minimize(w * range(g, 0.0F, 10.0F, 0.1F));
  Session session(g);
  session.initialize();
  for (int step = 0; step < 500; ++step) session.run(train);
  EXPECT_TRUE(session.run(reduce_all(is_finite(w))).item<bool>());
}

TEST(Sgd, ScattersASparseGradient) {
  const Graph g;
  const Variable table = variable(g, "table", zeros(g, {5, 2}));
  EXPECT_EQ(Sgd().minimize(gather(table, {1, 1})).control_inputs().at(0).type(), "ScatterAdd");
}

TEST(Optimizer, TakesAFedRateOfEitherDtype) {
  for (const DType dtype : {kF32, kF64}) {
    const Graph g;
    const Variable a = variable(g, "a", 1.0F), b = variable(g, "b", 1.0);
    const Output rate = placeholder(g, dtype), loss = cast(a, kF64) + 2 * b;
    const Operation train = Sgd({.learning_rate = rate}).minimize(loss);
    Session session(g);
    session.initialize();
    session.run(train, {{rate, 0.25}});
    expect_numbers(session.run(a), {0.75});
    expect_numbers(session.run(b), {0.5});
  }
}

class OwnAdagrad : public Optimizer {
  Operation update(const Variable& w, const Output& gradient) override {
    return w.assign_sub(gradient / sqrt(slot(w, "total", 5).assign_add(square(gradient)))).op();
  }
};

TEST(Optimizer, AUsersOwnSeesRepeatedRowsSummed) {
  const Graph g;
  const Variable v = variable(g, "v", {0.0F, 0.0F, 0.0F});
  for (const Output& table : {Output(v), v * 1}) {  // A sparse gradient, then a dense one.
    const auto slopes = OwnAdagrad().compute_gradients(reduce_sum(gather(table, {1, 1, 2})));
    const Output unit = clip_by_global_norm(slopes, 1)[0].gradient;
    const Operation train = OwnAdagrad().apply_gradients(slopes);
    for (const Backend backend : {Backend::kCpu, Backend::kReference}) {
      Session session(g, {.backend = backend});
      session.initialize();
      expect_numbers(session.run(slopes[0].gradient), {0, 2, 1});
      expect_numbers(session.run(unit), {0, 2 / std::sqrt(5.0), 1 / std::sqrt(5.0)}, 1e-6);
      session.run(train);
      expect_numbers(session.run(v), {0, -2.0 / 3, -1 / std::sqrt(6.0)}, 1e-6);
    }
  }
}

// Fails for a vector, after making all its state.
class ScalarAdam : public Adam {
  Operation update(const Variable& w, const Output& gradient) override {
    const Operation step = Adam::update(w, gradient);
    return group_ops({step, reshape(w, Shape()).op()});
  }
};

TEST(Optimizer, AStepThatFailsLeavesNoTraceInTheGraphOrTheOptimizer) {
  const Graph g;
  const Variable a = variable(g, "a", 1.0), b = variable(g, "b", {1.0, 2.0});
  const Output loss = a * b, flat = floor(a) * b;
  ScalarAdam adam;
  expect_refused(g, {{"Reshape", [&] { adam.minimize(loss); }},
                     {"must be a scalar", [&] { Sgd({.learning_rate = b}).minimize(loss); }},
                     {"reaches any listed", [&] { adam.compute_gradients(flat, {a}); }}});
  const Operation train = adam.minimize(loss, {a});
  EXPECT_EQ(global_variables(g).size(), 5U);
  Session session(g);
  session.initialize();
  session.run(train);
  expect_numbers(session.run(a), {0.999}, 1e-9);
}

TEST(Optimizer, KeepsOneSetOfStateBesideEachVariable) {
  const Graph g;
  const Variable w = [&] {
    const Scope device = g.device("/task:1");
    return variable(g, "layer/w", 1.0);
  }();
  Adam adam;
  adam.minimize(square(w));
  adam.minimize(sin(w));
  std::vector<std::string> names;
  for (const Variable& one : global_variables(g)) names.push_back(one.op().name());
  EXPECT_EQ(names, (std::vector<std::string>{"layer/w", "Adam/steps", "Adam/layer/w/gradient_sum",
                                             "Adam/layer/w/square_sum"}));
  EXPECT_EQ(trainable_variables(g).size(), 1U);
  EXPECT_EQ(g.output("Adam/steps").dtype(), DType::kInt64);
  EXPECT_EQ(g.operation(names[2]).colocation_groups(), w.op().colocation_groups());
  EXPECT_EQ(g.operation(names[2]).device(), "/task:1");
}

TEST(Optimizer, ControlDependenciesApplyToStepsButNotToInitializing) {
  const Graph g;
  const Variable w = variable(g, "w", 1.0), total = variable(g, "total", 0.0);
  const Output x = placeholder(g, kF64, {});
  const Scope after = g.control_dependencies({total.assign_add(x).op()});
  const Operation train = Adam().minimize(square(w));
  Session session(g);
  session.initialize();
  session.run(train, {{x, 2.0}});
  expect_numbers(session.run(total), {2});
}

TEST(Optimizer, ChoosesTheVariablesThatAGradientReaches) {
  const Graph g;
  const Variable used = variable(g, "used", 1.0), idle = variable(g, "idle", 1.0);
  const Variable frozen = variable(g, "frozen", 1.0, {.trainable = false});
  const Output loss = used * frozen;
  const auto chosen = [&](const std::vector<Variable>& listed, Unconnected unconnected) {
    std::string names;
    for (const auto& entry : Sgd().compute_gradients(loss, listed, {.unconnected = unconnected})) {
      names += entry.variable.op().name() + ' ';
    }
    return names;
  };
  EXPECT_EQ(chosen({}, Unconnected::kNone), "used ");
  EXPECT_EQ(chosen({}, Unconnected::kZero), "used ");
  EXPECT_EQ(chosen({frozen, idle}, Unconnected::kNone), "frozen ");
  EXPECT_EQ(chosen({frozen, idle}, Unconnected::kZero), "frozen idle ");
}

TEST(Optimizer, DoesNotBroadcastAGradientOfTheWrongShape) {
  const Graph g;
  const Variable w = variable(g, "w", {1.0, 2.0});
  const Output fed = placeholder(g, kF64);
  const Operation train = Adam().apply_gradients({{fed, w}});
  Session session(g);
  session.initialize();
  session.run(train, {{fed, vector_of({1, 1})}});
  EXPECT_THROW(session.run(train, {{fed, 1.0}}), Error);
}

TEST(Optimizer, RefusesBadArguments) {
  const Graph g;
  const Variable w = variable(g, "w", {1.0, 2.0}), n = variable(g, "n", 1);
  const Variable foreign = variable(Graph(), "foreign", 1.0);
  const Output loss = reduce_sum(w), fixed = constant(g, 1.0), bare = constant(Graph(), 1.0);
  expect_refused(
      g, {
             {"learning_rate must be finite and not negative", [] { Sgd({.learning_rate = -1}); }},
             {"but is nan", [] { Adam({.learning_rate = std::nan("")}); }},
             {"must be one number",
              [] {
                Sgd({.learning_rate = {0.1, 0.2}});
              }},
             {"momentum must be at least 0 and below 1", [] { Sgd({.momentum = 1}); }},
             {"nesterov needs a momentum", [] { Sgd({.nesterov = true}); }},
             {"beta1", [] { Adam({.beta1 = -0.1}); }},
             {"beta2", [] { Adam({.beta2 = 1}); }},
             {"epsilon", [] { Adam({.epsilon = -1}); }},
             {"weight_decay", [] { Adam({.weight_decay = -1}); }},
             {"RmsProp: decay", [] { RmsProp({.decay = 1}); }},
             {"RmsProp: momentum", [] { RmsProp({.momentum = -1}); }},
             {"Adagrad: initial_sum", [] { Adagrad({.initial_sum = -1}); }},
             {"must be a scalar",
              [&] {
                Adam({.learning_rate = w}).apply_gradients({{w, w}});
              }},
             {"reaches any trainable variable", [&] { Sgd().minimize(fixed); }},
             {"has no trainable variable", [&] { Sgd().minimize(bare); }},
             {"the loss \"n\" int32[] is not a float", [&] { Sgd().minimize(n); }},
             {"listed twice",
              [&] {
                Sgd().minimize(loss, {w, w});
              }},
             {"the variable \"n\" int32[] is not a float",
              [&] {
                Sgd().minimize(loss, {w, n});
              }},
             {"from another graph", [&] { Sgd().minimize(loss, {foreign}); }},
             {"the list of gradients is empty", [] { Sgd().apply_gradients({}); }},
             {"entry 0 lacks",
              [&] {
                Sgd().apply_gradients({{Output(), w}});
              }},
             {"listed twice",
              [&] {
                Adam().apply_gradients({{w, w}, {w, w}});
              }},
             {"dtype and shape of its variable",
              [&] {
                Adam().apply_gradients({{loss, w}});
              }},
         });
}

TEST(OptimizerState, NeverDecaysIntoSubnormalNumbers) {
  const Graph g;
  const Variable w = variable(g, "w", 0.0F), untouched = variable(g, "untouched", 0.0F);
  const Output slope = placeholder(g, kF32, {}), loss = w * slope + untouched * 0;
  const Operation adam = Adam({.beta1 = 0.5, .beta2 = 0.5}).minimize(loss);
  const Operation sgd = Sgd({.momentum = 0.5}).minimize(loss);
  const Operation rms = RmsProp({.decay = 0.5, .momentum = 0.5, .centered = true}).minimize(loss);
  Session session(g);
  session.initialize();
  const std::vector<Variable> state = global_variables(g);
  for (int step = 0; step < 200; ++step) {  // 0.5^200 is far below the least float32.
    session.run({adam, sgd, rms}, {{slope, step == 0 ? 1.0F : 0.0F}});
    for (const Variable& v : state) {
      if (v.dtype() != kF32) continue;
      ASSERT_NE(std::fpclassify(session.run(v).item<float>()), FP_SUBNORMAL) << v << " " << step;
    }
  }
  EXPECT_EQ(session.run(untouched).item<float>(), 0);
}

// The velocity is 1, and then 0.5 * 1 + 10.
TEST(Sgd, TwoStepsInOneRunBothReachTheVelocity) {
  const Graph g;
  const Variable w = variable(g, "w", 0.0);
  Sgd sgd({.learning_rate = 1, .momentum = 0.5});
  const Operation first = sgd.minimize(w * 1), second = sgd.minimize(w * 10);
  Session session(g);
  session.initialize();
  session.run({first, second});
  EXPECT_EQ(session.run(w).item<double>(), -11.5);
}

}  // namespace
}  // namespace ebb::test
