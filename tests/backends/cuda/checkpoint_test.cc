// Checkpoints of state that is on a GPU.
#include <unistd.h>

#include "backends/cuda/on_gpu.h"

namespace ebb::test {
namespace {

using CheckpointsOnGpu = OnGpu;

TEST_F(CheckpointsOnGpu, ResumeBitForBitAndMoveBetweenDevices) {
  const Variable w = variable(g, "w", noise(kFloat, {6}));
  const Variable on_host = [&] {
    const Scope scope = g.device("/cpu:0");
    return variable(g, "b", 0.5F);
  }();
  variable(g, "empty", Tensor::zeros(kFloat, {0}));
  const Operation train =
      Adam({.learning_rate = 0.1}).minimize(reduce_sum(square(dropout(w, 0.5) - on_host)));
  const auto after_steps = [&](Session& session) {
    for (int step = 0; step < 3; ++step) session.run(train);
    return session.run(w);
  };
  const std::string file = fmt::format("{}ebb_gpu_{}.safetensors", testing::TempDir(), getpid());

  Session straight(g, kOnGpu), resumed(g, kOnGpu), cpu(g);
  straight.initialize();
  for (int step = 0; step < 3; ++step) straight.run(train);  // The last may still be running.
  straight.save(file);
  const Tensor expected = after_steps(straight);
  resumed.restore(file);
  EXPECT_TRUE(TensorAccess::identical(after_steps(resumed), expected));

  cpu.restore(file);
  cpu.save(file);
  EXPECT_TRUE(close_to(after_steps(cpu), expected, 1e-5));
  straight.run(train);
  straight.restore(file);
  EXPECT_TRUE(TensorAccess::identical(after_steps(straight), expected));
  std::filesystem::remove(file);
}

}  // namespace
}  // namespace ebb::test
