#include "ir/random.h"

#include <gtest/gtest.h>

#include "backends/cpu/simd/guarded.h"
#include "backends/cpu/simd/loops.h"

namespace ebb::cpu {
namespace {

template <class T>
void expect_scalar_draws(Isa isa, uint64_t key, uint64_t first) {
  GuardedMemory memory(2048);
  for (const size_t count : kLoopLengths) {
    const std::span<T> out = memory.place<T>(count);
    find_random_loop(isa, kDTypeOf<T>)(out.data(), key, first, count);
    ASSERT_TRUE(memory.intact());
    for (size_t i = 0; i < count; ++i) {
      ASSERT_EQ(out[i], ir::uniform<T>(key, first + i))
          << i << " of " << count << " on " << name(isa);
    }
  }
}

TEST(RandomLoops, DrawWhatTheScalarGeneratorDoes) {
  for (const Isa isa : supported_isas()) {
    for (const uint64_t first : {uint64_t{0}, uint64_t{0xFFFFFFFD}, ~uint64_t{5}}) {
      expect_scalar_draws<float>(isa, ir::draw_key(1, first), first);
      expect_scalar_draws<double>(isa, ir::draw_key(2, first), first);
    }
  }
}

}  // namespace
}  // namespace ebb::cpu
