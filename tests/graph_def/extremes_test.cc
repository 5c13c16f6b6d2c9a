// Nodes whose operands are at the ends of their ranges.
#include <algorithm>
#include <limits>

#include "graph_def/helpers.h"

namespace ebb::test {
namespace {

std::string fed_node(const std::string& name, const std::string& dtype, const std::string& dims) {
  return fmt::format(
      "node {{ name: '{}' op: 'Placeholder' attr {{ key: 'dtype' value {{ type: {} }} }} "
      "attr {{ key: 'shape' value {{ shape {{ {} }} }} }} }}\n",
      name, dtype, dims);
}

template <class T>
std::vector<T> integers_drawn(int32_t count, T low, T high) {
  const std::string dtype = sizeof(T) == 4 ? "DT_INT32" : "DT_INT64";
  const Graph g = read_content(
      fed_node("n", "DT_INT32", "dim { size: 1 }") + fed_node("low", dtype, "") +
      fed_node("high", dtype, "") +
      "node { name: 'r' op: 'RandomUniformInt' input: 'n' input: 'low' input: 'high' }");
  const Feeds feeds{{g.output("n"), Tensor({1}, {count})},
                    {g.output("low"), Tensor(low)},
                    {g.output("high"), Tensor(high)}};
  return Session(g).run("r", feeds).to_vector<T>();
}

// A quarter of the draws falls in each quarter of the range, within five standard deviations.
template <class T>
void expect_even_draws(T low, T high) {
  const uint64_t quarter = (static_cast<uint64_t>(high) - static_cast<uint64_t>(low) - 1) / 4 + 1;
  std::vector<int> counts(4);
  for (const T x : integers_drawn(4096, low, high)) {
    ASSERT_TRUE(x >= low && x < high) << x;
    ++counts[(static_cast<uint64_t>(x) - static_cast<uint64_t>(low)) / quarter];
  }
  for (const int count : counts) EXPECT_NEAR(count, 1024, 140) << low << " to " << high;
}

TEST(RandomIntegers, FillARangeOfAnyWidthAnywhere) {
  using Narrow = std::numeric_limits<int32_t>;
  using Wide = std::numeric_limits<int64_t>;
  expect_even_draws(-2, 6);
  expect_even_draws(Narrow::min(), Narrow::max());
  expect_even_draws(Wide::min(), Wide::max());
  expect_even_draws(Wide::max() - 8, Wide::max());
}

TEST(RandomIntegers, NeedARangeUnlessThereAreNone) {
  EXPECT_TRUE(refuses([] { integers_drawn(3, 5, 5); }, {"its minval, 5, must be below"}));
  EXPECT_TRUE(integers_drawn(0, 5, 5).empty());
}

TEST(ElementShapes, AreRefusedPastTheLargestRank) {
  const std::string list =
      "node { name: 'list' op: 'TensorListReserve' input: 'sizes' input: 'n' "
      "attr { key: 'element_dtype' value { type: DT_FLOAT } } }";
  const std::string inputs = fed_node("sizes", "DT_INT32", "dim { size: 1000000000000000 }") +
                             fed_node("n", "DT_INT32", "");
  EXPECT_TRUE(refuses([&] { read_content(inputs + list); }, {"\"list\"", "must have at most"}));
}

}  // namespace
}  // namespace ebb::test
