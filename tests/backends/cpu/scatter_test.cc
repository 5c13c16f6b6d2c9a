#include "backends/cpu/kernels.h"
#include "backends/cpu/run_kernel.h"

namespace ebb::test {
namespace {

TEST(ScatterKernel, AddsAsTheReferenceDoes) {
  struct Case {
    const char* why;
    ir::Dims table;
    int64_t count;  // Of indices in [-100, 100), times `spacing`.
    int64_t spacing = 1;
  };
  const Case cases[] = {
      {"one update", {1, 100, 3}, 1},
      {"few repeats", {2, 90, 19}, 60},
      {"single elements", {3, 90, 1}, 60},
      {"a small table", {2, 90, 3}, 4001},
      {"many repeats", {2, 90, 19}, 2001},
      {"many repeats, in rows that share buckets", {1, 20'000, 1}, 4001, 197},
      {"rows longer than a block of totals", {1, 2, 600}, 40, 0},
      {"groups that straddle tasks", {3, 7000, 1}, 6001},
      {"tables shared among threads", {40, 500, 1}, 400},
      {"small tables shared among threads", {40, 90, 1}, 400},
  };
  for (const DType dtype : {DType::kFloat32, DType::kFloat64, DType::kInt32, DType::kUInt8}) {
    for (const Case& c : cases) {
      ir::Builder b;
      const DType index_type = c.count % 2 == 0 ? DType::kInt32 : DType::kInt64;
      const ir::Value indices = b.constant(noise(index_type, {c.count}, 1)) * c.spacing;
      const ir::Value updates = b.constant(noise(dtype, {c.table[0], c.count, c.table[2]}, 2));
      const ir::Value sum = scatter_add(b.constant(noise(dtype, c.table)), indices, updates, 1);
      for (const bool in_place : {false, true}) {
        EXPECT_TRUE(matches_reference(cpu::make_scatter, sum,
                                      dtype == DType::kFloat32 ? 1e-6 : 1e-14, in_place))
            << dtype << ": " << c.why;
      }
    }
  }
}

TEST(ScatterKernel, SharesLongRowsOfOneTableAmongThreads) {
  ir::Builder b;
  const ir::Value indices = b.constant(noise(DType::kInt64, {300})) + 100;
  const ir::Value sum = scatter_add(b.constant(noise(DType::kInt64, {190, 1000}, 1)), indices,
                                    b.constant(noise(DType::kInt64, {300, 1000}, 2)));
  EXPECT_TRUE(matches_reference(cpu::make_scatter, sum));
}

TEST(ScatterKernel, SkipsEveryUpdateIfAllAreOutOfRange) {
  ir::Builder b;
  const Tensor table = noise(DType::kFloat64, {3, 1000});
  const ir::Value sum = scatter_add(b.constant(table), b.full(DType::kInt32, {300}, 3),
                                    b.full(DType::kFloat64, {300, 1000}, 1));
  EXPECT_TRUE(close_to(run_kernel(cpu::make_scatter, sum), table));
}

TEST(ScatterKernel, KeepsManyRepeatsAccurateInAnyTable) {
  for (const int64_t rows : {2, 500'000}) {
    ir::Builder b;
    const ir::Value sum =
        scatter_add(b.full(DType::kFloat32, {rows}, 0), b.full(DType::kInt32, {100'000}, 1),
                    b.full(DType::kFloat32, {100'000}, 0.1));
    const Tensor result = run_kernel(cpu::make_scatter, sum, {.in_place = true});
    EXPECT_NEAR(result.values<float>()[1], 10'000, 1e-3) << rows;
  }
}

}  // namespace
}  // namespace ebb::test
