// The kernels that make or move elements without computing with them.
#include <string>

#include "backends/cpu/kernels.h"
#include "backends/cpu/run_kernel.h"

namespace ebb::test {
namespace {

// One dtype of each size.
constexpr DType kEveryWidth[] = {DType::kUInt8, DType::kFloat16, DType::kFloat32, DType::kInt64};

TEST(CheckKernel, NamesTheFirstBadElement) {
  ir::Builder b;
  Tensor indices = Tensor::zeros(DType::kInt32, {3, 100});
  const auto run_check = [&] {
    check_range(b.constant(indices), 5, "index");
    run_kernel(cpu::make_check, {&b, b.program.size() - 1});
  };
  EXPECT_NO_THROW(run_check());
  indices.mutable_values<int32_t>()[199] = -7;
  indices.mutable_values<int32_t>()[299] = 5;
  b.origin = 12;
  try {
    run_check();
    ADD_FAILURE() << "the check passed";
  } catch (const ir::Failure& failure) {
    EXPECT_EQ(failure.message, "index -7 at [1,99] is not in [0, 5).");
    EXPECT_EQ(failure.origin, 12);
  }
}

TEST(IotaKernel, Counts) {
  ir::Builder b;
  for (const int64_t count : {1, 7, 100'001}) {
    EXPECT_TRUE(matches_reference(cpu::make_iota, b.iota(count))) << count;
  }
}

TEST(RandomKernel, DrawsWhatTheReferenceDoes) {
  ir::Builder b;
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for (const int64_t count : {1, 19, 50'001}) {
      const ir::Value draw = random(7, b.constant(int64_t{3}), dtype, {count});
      EXPECT_TRUE(matches_reference(cpu::make_random, draw)) << dtype << count;
    }
  }
}

TEST(CopyKernel, ConcatenatesAlongEachAxis) {
  for (const DType dtype : kEveryWidth) {
    for (int axis = 0; axis < 3; ++axis) {
      ir::Builder b;
      std::vector<ir::Value> parts;
      for (const int64_t size : {1, 2, 4, 7, 16}) {
        ir::Dims dims{3, 2, 5};
        dims[axis] = size;
        parts.push_back(b.constant(noise(dtype, dims, size)));
      }
      EXPECT_TRUE(matches_reference(cpu::make_copy, ir::concat(parts, axis))) << dtype << axis;
    }
  }
}

TEST(CopyKernel, ReadsAndWritesThroughStrides) {
  for (const DType dtype : kEveryWidth) {
    ir::Builder b;
    const ir::Value x = b.constant(noise(dtype, {20, 20}));
    const ir::Value row = slice(x, 0, 3, 1), one = slice(row, 1, 4, 1);
    const std::pair<const char*, ir::Value> cases[] = {
        {"transposed and reversed", ir::concat({transpose_matrices(x), reverse(x, 1)}, 1)},
        {"broadcast", ir::concat({broadcast(row, {3, 20}), broadcast(one, {2, 20})}, 0)},
        {"single elements", ir::concat({one, one}, 1)},
        {"padded", embed(x, {23, 25}, {{1, 2}, {20, 20}, {1, 1}}, 9)},
        {"spread backwards", embed(x, {40, 60}, {{39, 1}, {20, 20}, {-2, 3}}, 9)},
        {"reversed with no gaps", embed(x, {20, 20}, {{19, 19}, {20, 20}, {-1, -1}}, 0)},
    };
    for (const auto& [why, value] : cases) {
      EXPECT_TRUE(matches_reference(cpu::make_copy, value)) << dtype << ' ' << why;
    }
  }
}

TEST(CopyKernel, CutsLargePiecesAndJoinsSmallOnes) {
  ir::Builder b;
  const ir::Value x = b.constant(noise(DType::kFloat64, {2, 70'001}));
  const ir::Value tall = reshape(x, {70'001, 2}), small = slice(x, 1, 5, 1000);
  const std::pair<const char*, ir::Value> cases[] = {
      {"contiguous", ir::concat({x, x}, 0)},
      {"rows longer than a task", ir::concat({x, small}, 1)},
      {"short rows", ir::concat({tall, slice(tall, 1, 0, 1)}, 1)},
      {"many pieces", ir::concat(std::vector(40, small), 1)},
      {"a large background", embed(small, {3, 50'000}, {{1, 9}, {2, 1000}, {1, 1}}, 4)},
  };
  for (const auto& [why, value] : cases) {
    EXPECT_TRUE(matches_reference(cpu::make_copy, value)) << why;
  }
}

TEST(GatherKernel, CopiesRowsOfEverySize) {
  struct Case {
    ir::Dims table;
    int64_t count;
  };
  // Over half of the indices are out of range, on both sides.
  const Case cases[] = {{{1, 80, 1}, 1},   {{3, 80, 1}, 50},   {{2, 80, 2}, 9},    {{1, 80, 3}, 30},
                        {{2, 80, 70}, 30}, {{3, 80, 1}, 7001}, {{1, 80, 40}, 5000}};
  for (const DType dtype : kEveryWidth) {
    for (const Case& c : cases) {
      ir::Builder b;
      const DType index_type = c.count % 2 == 0 ? DType::kInt32 : DType::kInt64;
      const ir::Value value =
          gather(b.constant(noise(dtype, c.table)), b.constant(noise(index_type, {c.count})), 1);
      EXPECT_TRUE(matches_reference(cpu::make_gather, value)) << dtype << Shape(c.table);
    }
  }
}

}  // namespace
}  // namespace ebb::test
