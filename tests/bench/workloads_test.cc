#include "workloads.h"

#include <gtest/gtest.h>

namespace ebb::bench {
namespace {

// The losses that TensorFlow, PyTorch and JAX reach with workloads.py.
struct PeerLosses {
  const char* workload;
  double first, tenth;
};
constexpr PeerLosses kPeerLosses[] = {
    {"linreg", 0.4313248, 0.4059548},
    {"rollout", 0.4596507, 0.4133224},
    {"embedding", 0.4059655, 0.2052778},
    {"mlp", 2.3417041, 2.089555},
    {"pinn", 0.0735645, 0.0176307},
    {"lstm", 4.570642, 4.489658},
    {"cnn", 2.440321, 2.251654},
    {"gpt", 5.003137, 4.414142},
    {"rollout_loop", 0.4596507, 0.4133224},
};

std::ostream& operator<<(std::ostream& out, const PeerLosses& losses) {
  return out << losses.workload;
}

using Workloads = testing::TestWithParam<PeerLosses>;

TEST_P(Workloads, TrainAsThePeersDo) {
  const Workload workload = make_workload(GetParam().workload, 1);
  Callable step = prepare_step(workload, {});
  std::vector<double> losses(10);
  for (double& loss : losses) loss = step.run(workload.data)[0].item<float>();
  EXPECT_NEAR(losses.front() / GetParam().first, 1, 5e-4);
  EXPECT_NEAR(losses.back() / GetParam().tenth, 1, 5e-4);
}
INSTANTIATE_TEST_SUITE_P(All, Workloads, testing::ValuesIn(kPeerLosses));

}  // namespace
}  // namespace ebb::bench
