// What promises not to allocate. It is a program of its own, since it watches the whole heap.
#include <gtest/gtest.h>

#include <random>

#include "../../examples/echo_canceller.h"
#include "allocation/counter.h"

namespace ebb {
namespace {

template <class Action>
int64_t allocations_in(const Action& action) {
  const int64_t before = allocations;
  action();
  return allocations - before;
}

TEST(Allocations, AreSeen) {
  EXPECT_GT(allocations_in([] { Tensor::zeros(DType::kFloat32, {1000}); }), 0);
}

TEST(Allocations, NoneInTheAdaptiveFiltersCallbackFromTheFirstCall) {
  constexpr size_t kSamples = 20'000, kDelay = 100;
  std::mt19937 random(1);
  std::vector<float> speaker(kSamples), microphone(kSamples), cleaned(kSamples, 1);
  for (float& sample : speaker) sample = std::uniform_real_distribution(-1.0F, 1.0F)(random);
  for (size_t i = kDelay; i < kSamples; ++i) microphone[i] = speaker[i - kDelay] / 2;

  EchoCanceller canceller;
  const auto play = [&] {
    for (size_t at = 0, frames = 0; at < kSamples; at += frames) {
      frames = std::min<size_t>(random() % 200, kSamples - at);
      canceller.process({&speaker[at], frames}, {&microphone[at], frames}, {&cleaned[at], frames});
    }
  };
  EXPECT_EQ(allocations_in(play), 0);
  for (size_t i = kSamples - 500; i < kSamples; ++i) ASSERT_NEAR(cleaned[i], 0, 1e-3);
}

TEST(Allocations, NoneInALaterEpochOfTraining) {
  const Graph g;
  const Output ids = placeholder(g, DType::kInt32, {-1}),
               y = placeholder(g, DType::kFloat32, {-1, 2});
  const Output hidden = BatchNorm(g, "norm", 8)(Embedding(g, "embed", 50, 8)(ids), true);
  const Output loss = square(Dense(g, "head", 8, 2)(dropout(hidden, 0.1, true)) - y);
  const Variable step = step_counter(g);
  Adam adam({.learning_rate = cosine_decay(0.01, step, 100), .lazy = true});
  const Operation train =
      adam.apply_gradients(clip_by_global_norm(adam.compute_gradients(loss), 1));

  Session session(g, {.threads = 1});
  session.initialize();
  Callable learn = session.prepare({ids, y}, {train, step.assign_add(1)});
  Batches batches({Tensor::zeros(DType::kInt32, {100}), Tensor::zeros(DType::kFloat32, {100, 2})},
                  32);
  int64_t next = 0;
  const auto epoch = [&] {
    for (int64_t i = 0; i < batches.per_epoch(); ++i) learn.run(batches[next++]);
  };
  epoch();
  EXPECT_EQ(allocations_in(epoch), 0);
}

}  // namespace
}  // namespace ebb
