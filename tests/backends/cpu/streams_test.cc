#include "backends/cpu/streams.h"

#include <gtest/gtest.h>

#include <vector>

namespace ebb::cpu {
namespace {

int turns_left(Streams& streams) {
  int turns = 0;
  for (; !streams.empty(); ++turns) streams.take_turn();
  return turns;
}

TEST(Streams, TakeATurnForEveryFourLines) {
  const std::vector<char> memory(1 << 16);
  const struct {
    const char* why;
    int64_t bytes, runs, stride;
    int turns;
  } cases[] = {
      {"one run", 1025, 1, 0, 5},       {"runs that touch are one", 64, 8, 64, 2},
      {"short runs", 300, 7, 4096, 14}, {"long runs", 2048, 3, 4096, 24},
      {"no runs", 256, 0, 4096, 0},
  };
  for (const auto& c : cases) {
    Streams streams;
    streams.add(memory.data(), c.bytes, c.runs, c.stride);
    EXPECT_EQ(turns_left(streams), c.turns) << c.why;
    streams.take_turn();
    EXPECT_TRUE(streams.empty()) << c.why;
  }
}

TEST(Streams, SetAPaceThatEndsInTime) {
  const std::vector<char> memory(1 << 16);
  Streams streams;
  streams.add(memory.data(), 100 * 256);
  streams.spread_over(100'000);
  EXPECT_NEAR(streams.pace(), 875, 125);
  streams.add(memory.data(), 9 * 256);
  streams.hurry_within(1000);  // Nine turns of its own, and one of the steady ones.
  EXPECT_NEAR(streams.pace(), 87, 13);
}

TEST(Streams, IgnoreWhatDoesNotFit) {
  const char byte = 0;
  Streams streams;
  for (int i = 0; i < 1000; ++i) streams.add(&byte, 1);
  EXPECT_LT(turns_left(streams), 100);
}

}  // namespace
}  // namespace ebb::cpu
