// Graphs that are spread over the CPU and a GPU.
#include "backends/cuda/on_gpu.h"

namespace ebb::test {
namespace {

struct Placement : OnGpu {
  template <class Build>
  auto on(const std::string& device, const Build& build) {
    const Scope scope = g.device(device);
    return build();
  }
};

TEST_F(Placement, AScopeTakesAModelAndItsGradientsToTheGpu) {
  const Output x = input({8, 4});
  const Output loss = on("/device:GPU:0", [&] {
    return reduce_mean(square(tanh(matmul(x, variable(g, "w", noise(kFloat, {4, 3}))))));
  });
  const Operation train = Adam({.learning_rate = 0.01}).minimize(loss);
  Session session(g);
  session.initialize();
  Callable step = session.prepare({x}, {loss, train});
  const float before = step(feeds[0].value)[0].item<float>();
  EXPECT_LT(step(feeds[0].value)[0].item<float>(), before);
  EXPECT_TRUE(mentions(step.explain(), "launches on GPU 0")) << step.explain();
  EXPECT_FALSE(mentions(step.explain(), "On the CPU")) << step.explain();
}

TEST_F(Placement, ExplainShowsEachCopy) {
  const Output table = on("/cpu:0", [&] { return variable(g, "table", noise(kFloat, {50, 4})); });
  const Output rows = on("/cpu:0", [&] {
    return gather(table, fed(Tensor({2}, {7, 9}))).named("rows");
  });
  const Output scores = exp(rows).named("scores");
  const Output best = on("/cpu:0", [&] { return reduce_max(scores); });
  const std::string plan = expect_agreement({best}, 1e-6);
  EXPECT_TRUE(mentions(plan, "Copy float32[2,4] of rows to GPU 0.")) << plan;
  EXPECT_TRUE(mentions(plan, "Copy float32[2,4] of scores from GPU 0.")) << plan;
}

TEST_F(Placement, AFailureOnOneDeviceChangesNoVariableOnAnother) {
  const Variable here = on("/cpu:0", [&] { return variable(g, "here", 1); });
  const Variable there = variable(g, "there", 1);
  const Output three = constant(g, Tensor({3}, {0, 0, 0}));
  const Operation both = group_ops({here.assign_add(1).op(), there.assign_add(1).op()});
  const Output on_host = on("/cpu:0", [&] { return gather(three, there * 5); }),
               on_gpu = gather(three, here * 5);
  Session session(g, kOnGpu);
  session.initialize();
  for (const Output& failing : {on_host, on_gpu}) {
    EXPECT_TRUE(refuses([&] { session.run({both, failing}); }, {"5 is not in [0, 3)"}));
  }
  session.run(both);
  EXPECT_EQ(session.run(stack({here, there})).to_vector<int32_t>(), (std::vector{2, 2}));
}

TEST_F(Placement, AGpuWithoutRoomChangesNoVariableOnTheHost) {
  const Variable count = on("/cpu:0", [&] { return variable(g, "count", 1); });
  const Output x = input({200'000}), huge = reduce_sum(cumsum(reshape(x, {-1, 1}) * x, 0));
  Session session(g, {.backend = Backend::kCuda, .memory_limit = int64_t{1} << 50});
  session.initialize();
  EXPECT_TRUE(refuses(
      [&] {
        session.run({count.assign_add(1), huge}, feeds);
      },
      {"allocate"}, Error::Code::kResourceExhausted));
  EXPECT_EQ(session.run(count).item<int32_t>(), 1);
}

TEST_F(Placement, OnlyTheSliceThatIsReadCrosses) {
  const Output table = on("/cpu:0", [&] {
    return variable(g, "table", noise(kFloat, {1000, 16}));
  });
  const std::string plan = expect_agreement({exp(slice(table, {5, 0}, {1, 16}))}, 1e-6);
  EXPECT_TRUE(mentions(plan, "Copy float32[1,16]")) << plan;
  EXPECT_FALSE(mentions(plan, "Copy float32[1000,16]")) << plan;
}

TEST_F(Placement, ATableOnTheHostTrainsWithAModelOnTheGpu) {
  const Output rows = on("/cpu:0", [&] {
    return gather(variable(g, "table", noise(kFloat, {50, 4})), fed(Tensor({3}, {7, 9, 7})));
  });
  const Output loss = reduce_sum(tanh(matmul(rows, variable(g, "w", noise(kFloat, {4, 2}, 1)))));
  const Operation train = Adam({.learning_rate = 0.1}).minimize(loss);
  Session spread(g, kOnGpu), host(g);
  spread.initialize();
  host.initialize();
  for (int step = 0; step < 3; ++step) {
    EXPECT_TRUE(
        close_to(spread.run({loss, train}, feeds)[0], host.run({loss, train}, feeds)[0], 1e-5));
  }
}

TEST_F(Placement, AGroupFollowsAnAssignmentToItsVariable) {
  const Output assigned = on("/cpu:0", [&] { return variable(g, "v", 1.0F); }).assign_add(1);
  const Scope beside = g.colocate_with(assigned.op());
  Session session(g, kOnGpu);
  session.initialize();
  Callable step = session.prepare({}, {exp(assigned)});
  step();
  EXPECT_FALSE(mentions(step.explain(), "GPU")) << step.explain();
}

TEST_F(Placement, AMissingGpuIsAnErrorUnlessPlacementIsSoft) {
  const Output y = on("/device:GPU:99", [&] { return constant(g, 2.0F) * 3; });
  EXPECT_TRUE(refuses([&] { Session(g).run(y); },
                      {"GPU:99", "this process can see", "soft_placement"},
                      Error::Code::kUnavailable));
  EXPECT_EQ(Session(g, {.soft_placement = true}).run(y).item<float>(), 6);
}

TEST_F(Placement, AGroupCannotBeOnTwoDevices) {
  const Output leader = on("/gpu:0", [&] { return input({2}) + 1; });
  const Scope beside = g.colocate_with(leader.op());
  const Output stray = on("/cpu:0", [&] { return (leader * 2).named("stray"); });
  EXPECT_TRUE(refuses([&] { Session(g).run(stray, feeds); }, {"colocated with", "GPU 0"}));
}

}  // namespace
}  // namespace ebb::test
