// A profile of runs on a GPU.
#include "backends/cuda/on_gpu.h"

namespace ebb::test {
namespace {

using ProfileOnGpu = OnGpu;

TEST_F(ProfileOnGpu, TimesEachRunWhole) {
  const Variable total = variable(g, "total", 0.0F);
  Session session(g, kOnGpu);
  session.initialize();
  Callable add = session.prepare({}, {total.assign_add(2)});
  const Profile three = profile([&] {
    for (int i = 0; i < 3; ++i) add();
  });
  const std::vector<Profile::Row> rows = three.rows();
  const auto gpu = std::ranges::find(rows, "(GPU)", &Profile::Row::name);
  ASSERT_NE(gpu, rows.end()) << three.table();
  EXPECT_EQ(gpu->calls, 3);
  EXPECT_EQ(session.run(total).item<float>(), 6);
}

}  // namespace
}  // namespace ebb::test
