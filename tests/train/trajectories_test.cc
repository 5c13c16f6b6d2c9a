// Optimizers and clipping, step by step beside PyTorch's.
#include "train/recorded.h"

namespace ebb::test {
namespace {

using Clip = std::function<std::vector<GradientAndVariable>(std::vector<GradientAndVariable>)>;

struct Recording {
  const char* name;
  Clip clip = std::identity();
  bool also_dense = true;
  double tolerance = 1e-11;
};

Tensor ids_at(int step) { return {{3}, {step % 3, 1, step % 3}}; }

Output table_loss(const Output& table, const Input& ids) {
  return sin(3 * gather(table, ids)) * wave(2, {3, 2}, table.dtype());
}

void expect_recording(Optimizer&& optimizer, const Recording& recording) {
  SCOPED_TRACE(recording.name);
  const auto minimize = [&](const Output& loss) {
    return optimizer.apply_gradients(recording.clip(optimizer.compute_gradients(loss)));
  };
  for (const bool dense : {false, true}) {
    if (dense && !recording.also_dense) continue;
    for (const DType dtype : {kF32, kF64}) {
      const Graph g;
      const Variable table = variable(g, "table", wave(1, {4, 2}, dtype));
      const Output ids = placeholder(g, DType::kInt32, {-1});
      const Operation train = minimize(table_loss(dense ? table * 1 : Output(table), ids));
      for (const Backend backend : {Backend::kCpu, Backend::kReference}) {
        SCOPED_TRACE(fmt::format("{}, dense {}, back end {}", dtype, dense, int(backend)));
        Session session(g, {.backend = backend});
        session.initialize();
        Numbers path;
        for (int step = 0; step < 8; ++step) {
          session.run(train, {{ids, ids_at(step)}});
          append(path, session.run(table));
        }
        expect_numbers(vector_of(path), recorded(recording.name),
                       dtype == kF32 ? 2e-5 : recording.tolerance);
      }
    }
  }
  SCOPED_TRACE("eager");
  const Graph g = Graph::eager();
  const Variable table = variable(g, "table", wave(1, {4, 2}));
  Numbers path;
  for (int step = 0; step < 8; ++step) {
    minimize(table_loss(table, ids_at(step)));
    append(path, table.value());
  }
  expect_numbers(vector_of(path), recorded(recording.name), recording.tolerance);
}

TEST(Sgd, FollowsPyTorch) {
  expect_recording(Sgd({.learning_rate = 0.05}), {"sgd"});
  expect_recording(Sgd({.learning_rate = 0.05, .momentum = 0.8}), {"momentum"});
  expect_recording(Sgd({.learning_rate = 0.05, .momentum = 0.8, .nesterov = true}), {"nesterov"});
}

TEST(Adam, FollowsPyTorch) {
  expect_recording(Adam({.learning_rate = 0.05}), {"adam"});
  expect_recording(
      Adam(
          {.learning_rate = 0.05, .beta1 = 0.5, .beta2 = 0.9, .epsilon = 0.1, .weight_decay = 0.3}),
      {"adamw"});
  expect_recording(Adam({.learning_rate = 0.05, .epsilon = 1e-30, .lazy = true}),
                   {.name = "lazy_adam", .also_dense = false});
}

TEST(RmsProp, FollowsPyTorch) {
  expect_recording(RmsProp({.learning_rate = 0.05}), {"rms_prop"});
  expect_recording(
      RmsProp(
          {.learning_rate = 0.05, .decay = 0.8, .epsilon = 0.1, .momentum = 0.5, .centered = true}),
      {"centered_rms_prop"});
}

TEST(Adagrad, FollowsPyTorch) {
  expect_recording(Adagrad({.learning_rate = 0.05}), {"adagrad"});
  expect_recording(Adagrad({.learning_rate = 0.05, .initial_sum = 0.3, .epsilon = 0.1}),
                   {"started_adagrad"});
}

TEST(Clipping, FollowsPyTorch) {
  expect_recording(Sgd({.learning_rate = 0.05}),
                   {"clip_by_value", [](const auto& all) { return clip_by_value(all, 1); }});
  // PyTorch adds 1e-6 to the norm.
  expect_recording(Sgd({.learning_rate = 0.05}),
                   {.name = "clip_by_norm",
                    .clip = [](const auto& all) { return clip_by_global_norm(all, 2.5); },
                    .tolerance = 1e-6});
}

}  // namespace
}  // namespace ebb::test
