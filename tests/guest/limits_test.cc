// A container's limits, and those of Ebb's own that no other folder tests.
#include <locale>
#include <map>
#include <optional>

#include "guest/host.h"
#include "tensor/control_groups.h"

namespace ebb::test {
namespace {

TEST(Limits, OfAContainerAreTheTightestOfItsGroups) {
  const struct {
    const char *why, *groups;
    std::map<std::string, std::string> files;
    std::optional<int> cores;
    std::optional<int64_t> bytes;
  } cases[] = {
      {"no control groups", "", {}},
      {"version 2 without limits",
       "0::/\n",
       {{"cpu.max", "max 100000\n"}, {"memory.max", "max\n"}}},
      {"a fraction of a core is rounded up",
       "0::/\n",
       {{"cpu.max", "250000 100000\n"}, {"memory.max", "5000000000\n"}},
       3,
       5'000'000'000},
      {"a parent is tighter",
       "0::/a/b\n",
       {{"a/b/cpu.max", "8 1"}, {"a/cpu.max", "2 1"}, {"a/b/memory.max", "9"}, {"memory.max", "7"}},
       2,
       7},
      {"version 1 without limits",
       "2:cpu:/\n1:memory:/\n",
       {{"cpu/cpu.cfs_quota_us", "-1\n"},
        {"cpu/cpu.cfs_period_us", "100\n"},
        {"memory/memory.limit_in_bytes", "9223372036854771712\n"}}},
      {"version 1, mounted at the container's own group",
       "3:cpuset:/x\n2:cpu,cpuacct:/pod/1\n1:memory:/pod/1\n",
       {{"cpu/cpu.cfs_quota_us", "400\n"},
        {"cpu/cpu.cfs_period_us", "100\n"},
        {"cpu/x/cpu.max", "1 1"},
        {"memory/memory.limit_in_bytes", "4096\n"}},
       4,
       4096},
      {"nonsense", "0::/\nx", {{"cpu.max", "5 0"}, {"memory.max", ""}}},
  };
  // In French, "250000 100000" would be one badly grouped number.
  struct Spaces : std::numpunct<char> {
    char do_thousands_sep() const override { return ' '; }
    std::string do_grouping() const override { return "\3"; }
  };
  const std::locale before = std::locale::global(std::locale(std::locale(), new Spaces));
  for (const auto& c : cases) {
    const Scratch root;
    const auto write = [&](const fs::path& path, const std::string& text) {
      fs::create_directories(root.path / path.parent_path());
      std::ofstream(root.path / path) << text;
    };
    write("proc/self/cgroup", c.groups);
    for (const auto& [path, text] : c.files) write("sys/fs/cgroup/" + path, text);
    EXPECT_EQ(cpu_quota(root.path), c.cores) << c.why;
    EXPECT_EQ(memory_quota(root.path), c.bytes) << c.why;
  }
  std::locale::global(before);
}

TEST(Limits, AreRefusedBeforeAnythingIsAllocated) {
  const Graph g;
  constexpr int64_t kSide = int64_t{1} << 28;
  const Output full = placeholder(g, kF32, Shape(std::vector<int64_t>(Shape::kMaxRank, 1)));
  const Output square = ones(g, {kSide, kSide}), open = placeholder(g, kF32, {-1});
  EXPECT_TRUE(refuses([&] { expand_dims(full, 0); }, {"ExpandDims", "at most 64 axes, not 65"}));
  EXPECT_TRUE(refuses([&] { concat({square, square}, 0); }, {"Concat", "2^56"}, kExhausted));
  EXPECT_TRUE(refuses([&] { Session(g).run(square); }, {"256.0 PiB", "this machine or container"},
                      kExhausted));
  EXPECT_TRUE(refuses([&] { split(open, (1 << 22) + 1, 0); }, {"Split", "to 4194304"}));
  EXPECT_TRUE(refuses([&] { Session(g, {.threads = 1025}); }, {"from 0 to 1024"}));
}

}  // namespace
}  // namespace ebb::test
