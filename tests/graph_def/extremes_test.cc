// Files that go to the ends of what is allowed: in their operands, names and nesting.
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

TEST(Names, ThatAreNotUtf8AreRefusedInText) {
  for (const std::string fields : {"name: 'a\\377' op: 'NoOp'", "name: 'a' op: 'Op\\377'",
                                   "name: 'a' op: 'NoOp' attr { key: '_\\377' value { i: 1 } }"}) {
    EXPECT_TRUE(refuses([&] { read_content("node { " + fields + " }"); }, {"is not UTF-8"},
                        Error::Code::kDataLoss));
  }
}

// Each of `depth` functions calls the next, and the last negates.
Graph chain_of_calls(int depth) {
  std::string library;
  for (int i = 0; i < depth; ++i) {
    library += fmt::format(
        "function {{ signature {{ name: 'F{}' input_arg {{ name: 'x' type: DT_FLOAT }} "
        "output_arg {{ name: 'y' type: DT_FLOAT }} }} node_def {{ name: 'n' op: '{}' input: 'x' }} "
        "ret {{ key: 'y' value: 'n:y:0' }} }}\n",
        i, i + 1 < depth ? fmt::format("F{}", i + 1) : "Neg");
  }
  return read_content(fed_node("x", "DT_FLOAT", "") +
                      "node { name: 'y' op: 'F0' input: 'x' } library { " + library + "}");
}

TEST(Nesting, CallsGoSixtyFourDeep) {
  const auto run = [](const Graph& g) { return Session(g).run("y", {{g.output("x"), 2.0F}}); };
  EXPECT_EQ(run(chain_of_calls(64)).item<float>(), -2);
  EXPECT_TRUE(
      refuses([&] { run(chain_of_calls(65)); }, {"over 64 deep"}, Error::Code::kUnimplemented));
}

TEST(Nesting, OfMessagesIsRefusedBeforeTheStackRunsOut) {
  for (const std::string_view level : {"attr { value { func { ", "unknown { "}) {
    std::string text = "node { ";
    for (int i = 0; i < 200'000; ++i) text += level;
    EXPECT_TRUE(refuses([&] { read_content(text); }, {"too deep"}, Error::Code::kDataLoss));
  }
  const std::string lists = "node { unknown: " + std::string(200'000, '[');
  EXPECT_TRUE(refuses([&] { read_content(lists); }, {"too deep"}, Error::Code::kDataLoss));
}

}  // namespace
}  // namespace ebb::test
