// A run stops between kernels, but never once it has written a variable.
#include "plan/cancellation.h"

#include <gmock/gmock.h>

#include <thread>

#include "backends/cpu/cpu.h"
#include "backends/reference/reference.h"
#include "plan/fed_model.h"
#include "refusals.h"

namespace ebb::test {
namespace {

TEST(Cancelling, StopsEachKindOfPlan) {
  for (const int64_t batch : {4, 1 << 15}) {
    FedModel m;
    const Output hidden = tanh(matmul(m.data({batch, 8}, m.dtype), m.weight({8, 32})));
    const ir::Program code =
        m.program(m.derivatives(reduce_sum(matmul(hidden, m.weight({32, 32}))), 1));
    for (const auto& backend :
         {cpu::make_backend(2, reference::evaluate), reference::make_backend()}) {
      std::atomic<uint64_t> requests = 0;
      const std::unique_ptr<plan::Executable> executable = backend->compile(code);
      const Cancellation run(requests);
      ++requests;
      EXPECT_TRUE(
          refuses([&] { m.run(*executable, code); }, {"cancelled"}, Error::Code::kCancelled));
    }
  }
}

TEST(Cancelling, LeavesAStepWholeOrUndone) {
  const Graph g;
  std::vector<Operation> updates;
  Outputs totals;
  for (int64_t i = 1; i <= 20; ++i) {
    const Variable v = variable(g, "v", zeros(g, {i, 2000}));
    updates.push_back(v.assign_add(matmul(ones(g, {i, i}), v * 0 + 1) / i).op());
    totals.push_back(reduce_max(v));
  }
  Session session(g, {.threads = 1});
  session.initialize();
  Callable step = session.prepare({}, {group_ops(updates)});
  float finished = 0;
  {
    const std::jthread watchdog([&](const std::stop_token& done) {
      for (; !done.stop_requested(); session.cancel()) {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
      }
    });
    for (int i = 0; i < 300; ++i) {
      try {
        step();
        ++finished;
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), Error::Code::kCancelled);
      }
    }
  }
  EXPECT_THAT(session.run(stack(totals)).to_vector<float>(), testing::Each(finished));
}

}  // namespace
}  // namespace ebb::test
