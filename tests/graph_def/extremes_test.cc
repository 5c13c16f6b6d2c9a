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
  const std::string node = "name: 'a' op: 'NoOp' ";
  for (const std::string& fields : std::vector<std::string>{
           "name: 'b\\377' op: 'NoOp'", "name: 'a' op: 'b\\377'", node + "input: 'b\\377'",
           node + "device: 'b\\377'", node + "attr { key: 'b\\377' value { i: 1 } }",
           node + "attr { key: '_f' value { list { func { name: 'b\\377' } } } }"}) {
    EXPECT_TRUE(refuses([&] { read_content("node { " + fields + " }"); },
                        {R"(the name "b\xff" is not UTF-8)"}, Error::Code::kDataLoss));
  }
  const std::string library = "library { function { signature { name: 'b\\377' } } }";
  EXPECT_TRUE(refuses([&] { read_content("node { " + node + "} " + library); }, {"is not UTF-8"},
                      Error::Code::kDataLoss));
}

// The edges of the well-formed sequences, from table 3-7 of the Unicode Standard.
TEST(Names, AreWrittenOnlyIfTheyCanBeReadBack) {
  const auto with_attr = [](const std::string& name) {
    const Graph g;
    g.add("NoOp", {}, {{name, int64_t{1}}}, "a");
    return g;
  };
  for (const std::string name : {"_\x7F", "_\xC2\x80", "_\xE0\xA0\x80", "_\xED\x9F\xBF",
                                 "_\xEF\xBF\xBF", "_\xF0\x90\x80\x80", "_\xF4\x8F\xBF\xBF"}) {
    EXPECT_TRUE(read_back(with_attr(name)).operation("a").attrs().contains(name));
  }
  for (const std::string name : {"_\x80", "_\xC1\xBF", "_\xC2", "_\xE0\x9F\xBF", "_\xED\xA0\x80",
                                 "_\xF0\x8F\xBF\xBF", "_\xF4\x90\x80\x80", "_\xFF"}) {
    EXPECT_TRUE(refuses([&] { read_back(with_attr(name)); }, {"write", "\"a\"", "is not UTF-8"}));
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

// Each function calls the next twice. The last has an attribute that Ebb ignores, of 256 KiB.
Graph tree_of_calls(int depth) {
  std::string library;
  for (int i = 0; i < depth; ++i) {
    library += fmt::format(
        "function {{ signature {{ name: 'F{0}' }} node_def {{ name: 'a' op: 'F{1}' }} "
        "node_def {{ name: 'b' op: 'F{1}' }} }}\n",
        i, i + 1);
  }
  library += fmt::format(
      "function {{ signature {{ name: 'F{}' }} node_def {{ name: 'odd' op: 'Odd' }} "
      "attr {{ key: 'text' value {{ s: '{}' }} }} }}",
      depth, std::string(1 << 18, 'a'));
  return read_content("node { name: 'y' op: 'F0' } library { " + library + "}");
}

TEST(Growth, ByCallsIsLimited) {
  EXPECT_GT(tree_of_calls(6).operations().size(), 64U);
  EXPECT_TRUE(refuses([] { tree_of_calls(40); }, {"\"y\"", "grows by over 1.0 GiB"},
                      Error::Code::kResourceExhausted));
}

TEST(Growth, ByRepeatedValuesIsLimitedInAll) {
  std::string tensors;
  for (int i = 0; i < 5; ++i) {
    tensors += "tensor { dtype: DT_FLOAT tensor_shape { dim { size: 60000000 } } float_val: 1 } ";
  }
  const std::string node =
      "node { name: 'a' op: 'NoOp' attr { key: '_x' value { list { " + tensors + "} } } }";
  EXPECT_TRUE(refuses([&] { read_content(node); }, {"\"a\"", "grows by over 1.0 GiB"},
                      Error::Code::kResourceExhausted));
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
