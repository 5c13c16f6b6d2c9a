// What a file may hold, and what it may not.
#include <random>

#include "graph_def/helpers.h"

namespace ebb::test {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;

std::string const_node(const std::string& name, const std::string& dtype,
                       const std::string& tensor) {
  return fmt::format(
      "node {{ name: '{0}' op: 'Const' attr {{ key: 'dtype' value {{ type: {1} }} }} "
      "attr {{ key: 'value' value {{ tensor {{ dtype: {1} {2} }} }} }} }}\n",
      name, dtype, tensor);
}
std::string scalar_node(const std::string& name, float value) {
  return const_node(name, "DT_FLOAT", fmt::format("float_val: {}", value));
}
std::string three(const std::string& dtype, const std::string& values) {
  return const_node("c", dtype, "tensor_shape { dim { size: 3 } } " + values);
}

TEST(Reading, TakesNodesInAnyOrderAndSkipsWhatItDoesNotKnow) {
  const Graph g = read_content(R"(
      # A comment.
      node { name: "sum" op: "Add" input: "square:0" input: "a" input: "^later" from_the_future { x: 1 }
             attr { key: "new_option" value { b: true } } attr { key: "_note" value { s: "kept" } } }
      node { name: "square" op: "Square" input: "a" device: "/cpu:0"
             attr { key: "_class" value { list { s: "loc:@later" } } } }
      node { name: "later" op: "NoOp" }
      versions { producer: 99999 bad_consumers: 7 } debug_info { files: "a.py" })" +
                               scalar_node("a", 3));
  EXPECT_EQ(Session(g).run("sum").item<float>(), 12);
  EXPECT_THAT(g.operation("sum").control_inputs(), ElementsAre(g.operation("later")));
  EXPECT_EQ(g.operation("sum").attr<std::string>("_note"), "kept");
  EXPECT_EQ(g.operation("square").device(), "/device:CPU:0");
  EXPECT_THAT(g.operation("square").colocation_groups(), ElementsAre("loc:@later"));
}

TEST(Reading, KeepsEveryNameWhereANodeBecomesSeveralOperations) {
  const Graph g = read_content(R"(
      node { name: "g" op: "ReluGrad" input: "dy" input: "x" }
      node { name: "g/_/Greater" op: "Neg" input: "g" }
      node { name: "shapes" op: "ShapeN" input: "x" input: "c" })" +
                               scalar_node("dy", 5) + scalar_node("x", 1) + three("DT_FLOAT", ""));
  Session session(g);
  EXPECT_EQ(session.run("g/_/Greater").item<float>(), -5);
  EXPECT_EQ(session.run("g/_/Greater", {{g.output("g"), 2.0F}}).item<float>(), -2);
  EXPECT_EQ(session.run("g", {{g.output("x"), -1.0F}}).item<float>(), 0);
  EXPECT_THAT(session.run("shapes:1").to_vector<int32_t>(), ElementsAre(3));
}

TEST(Reading, PutsOffADTypeThatAnOpLacks) {
  const Graph g = read_content(three("DT_INT32", "int_val: 2") +
                               "node { name: 'e' op: 'Reciprocal' input: 'c' }");
  EXPECT_EQ(g.output("c").named("renamed").name(), "renamed:0");
  EXPECT_TRUE(refuses([&] { Session(g).run("e"); },
                      {"Reciprocal \"e\": Ebb does not have it for DT_INT32."},
                      Error::Code::kUnimplemented));
}

TEST(Reading, KnowsEveryEncodingOfATensor) {
  struct Row {
    std::string dtype, values;
    std::vector<double> expected;
  };
  const Row rows[] = {
      {"DT_FLOAT", "", {0, 0, 0}},
      {"DT_FLOAT", "float_val: 1.5", {1.5, 1.5, 1.5}},
      {"DT_DOUBLE", "double_val: [0.1, 2]", {0.1, 2, 2}},
      {"DT_INT32", "int_val: [-1, 2, 3]", {-1, 2, 3}},
      {"DT_INT32", R"(tensor_content: "\1\0\0\0\0\1\0\0\377\377\377\377")", {1, 256, -1}},
      {"DT_INT64", "int64_val: 1099511627776", {0x1p40, 0x1p40, 0x1p40}},
      {"DT_UINT8", "int_val: [255, 0]", {255, 0, 0}},
      {"DT_BOOL", "bool_val: [false, true]", {0, 1, 1}},
      {"DT_BOOL", R"(tensor_content: "\0\7\1")", {0, 1, 1}},
      {"DT_HALF", "half_val: [15360, 49152]", {1, -2, -2}},
      {"DT_BFLOAT16", "half_val: 16256", {1, 1, 1}},
  };
  for (const Row& row : rows) {
    const Tensor value = Session(read_content(three(row.dtype, row.values))).run("c");
    EXPECT_THAT(value.cast(DType::kFloat64).to_vector<double>(), ElementsAreArray(row.expected))
        << row.values;
  }
  for (const char* values : {"string_val: ['', 'ab']", R"(tensor_content: "\0\2\2abab")"}) {
    const Tensor value = Session(read_content(three("DT_STRING", values))).run("c");
    EXPECT_THAT(value.to_vector<std::string>(), ElementsAre("", "ab", "ab"));
  }
}

TEST(Reading, LetsNoSmallFileClaimMuchMemory) {
  const std::string large = "tensor_shape { dim { size: 70000 } } ";
  const Tensor sevens =
      Session(read_content(const_node("c", "DT_INT32", large + "int_val: 7"))).run("c");
  EXPECT_EQ(sevens.to_vector<int32_t>(), std::vector(70000, 7));

  const std::string huge = "tensor_shape { dim { size: 1000000 } dim { size: 1000000 } } ";
  const Graph g = read_content(const_node("c", "DT_FLOAT", huge + "float_val: 1"));
  EXPECT_EQ(g.output("c").shape(), (Shape{1000000, 1000000}));
  EXPECT_TRUE(refuses([&] { Session(g).run("c"); }, {}, Error::Code::kResourceExhausted));
  EXPECT_TRUE(
      refuses([&] { read_content(const_node("c", "DT_FLOAT", huge + "float_val: [1, 2]")); },
              {"lists 2 values", "limit"}, Error::Code::kResourceExhausted));
}

TEST(Reading, NamesEachMistake) {
  const std::string a = scalar_node("a", 1);
  const std::pair<std::string, std::string_view> rows[] = {
      {"node { name: 'b' op: 'Neg' input: 'gone' }", R"(Neg "b": its input "gone" is missing)"},
      {a + "node { name: 'b' op: 'Neg' input: 'a' input: '^gone' }", R"("^gone" is missing)"},
      {a + "node { name: 'b' op: 'Neg' input: 'a:1' }",
       R"("a:1" is missing: that Const has 1 output.)"},
      {a + "node { name: 'b' op: 'Neg' input: 'a:x' }", R"("a:x" is not the name of an input)"},
      {"node { name: 'd' op: 'Neg' input: 'b' } node { name: 'b' op: 'Neg' input: 'c' } "
       "node { name: 'c' op: 'NoOp' input: '^b' }",
       R"(a cycle: "b" needs "c", which needs "b".)"},
      {"node { name: 'b' op: 'Neg' input: 'b' }", R"(a cycle: "b" needs "b".)"},
      {three("DT_INT32", "") + "node { name: 'b' op: 'Erf' input: 'c' }", R"(Erf "b": )"},
      {a + a, R"(Two nodes are named "a")"},
      {"node { op: 'NoOp' }", "has no name"},
      {"node { name: 'b' }", "it has no op"},
      {a + "node { name: 'b' op: 'Mul' input: 'a' }", R"(Mul "b": it takes 2 inputs, not 1.)"},
      {a + three("DT_INT32", "") + "node { name: 'b' op: 'Mul' input: ['a', 'c'] }",
       R"(its input "y" is DT_INT32, but must be DT_FLOAT)"},
      {a + "node { name: 'b' op: 'MatMul' input: ['a', 'a'] }", R"(MatMul "b": )"},
      {a + "node { name: 'b' op: 'LeakyRelu' input: 'a' attr { key: 'alpha' value { s: 'x' } } }",
       R"("alpha" must be a float, but is a string)"},
      {a + "node { name: 'b' op: 'Neg' input: 'a' device: 'moon' }",
       R"("moon" is not a device name)"},
      {three("DT_FLOAT", "tensor_content: 'short'"), "needs 12 bytes, but its content has 5"},
      {three("DT_FLOAT", "float_val: [1, 2, 3, 4]"), "3 elements lists 4 values"},
      {three("DT_STRING", R"(tensor_content: "\1\1\7ab")"), "ends within string 2"},
      {const_node("c", "DT_FLOAT", "tensor_shape { dim { size: -1 } }"), "must be fully known"},
      {"node { name: 'b' op: 'PartitionedCall' attr { key: 'f' value { func { name: 'f' } } } }",
       R"(the function "f" is missing)"},
  };
  for (const auto& row : rows) {
    EXPECT_TRUE(refuses([&] { read_content(row.first); }, {"graph.pb", row.second})) << row.first;
  }
}

TEST(Reading, RefusesWhatIsNoGraphDef) {
  const std::string whole = bytes_of(fixture("keras_convolutions"));
  for (const std::string& content :
       {whole.substr(0, whole.size() / 2), whole.substr(0, 3), std::string("node { name: 'a' op: "),
        std::string("title: 'a recipe'"), std::string("\x89PNG\r\n\x1a\n")}) {
    EXPECT_TRUE(
        refuses([&] { read_content(content); }, {"graph.pb", "truncated"}, Error::Code::kDataLoss));
  }
  EXPECT_TRUE(
      refuses([] { read_graph_def("no/such.pb"); }, {"no/such.pb"}, Error::Code::kNotFound));
  EXPECT_TRUE(refuses([] { read_content(""); }, {"graph.pb", "empty"}, Error::Code::kDataLoss));
  EXPECT_TRUE(refuses([] { read_graph_def(FIXTURES); }, {"is a folder"}));
}

TEST(Reading, InlinesFunctionsButNotRecursion) {
  const Graph g = read_content(scalar_node("a", 3) + R"(
      node { name: "twice" op: "Twice" input: "a" attr { key: "T" value { type: DT_FLOAT } } }
      node { name: "endless" op: "Endless" input: "a" }
      library {
        function {
          signature { name: "Twice" input_arg { name: "x" type_attr: "T" }
                      output_arg { name: "y" type_attr: "T" } attr { name: "T" type: "type" } }
          node_def { name: "add" op: "AddV2" input: ["x", "x"] attr { key: "T" value { placeholder: "T" } } }
          ret { key: "y" value: "add:z:0" } }
        function {
          signature { name: "Endless" input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT } }
          node_def { name: "again" op: "Endless" input: "x" }
          ret { key: "y" value: "again:y:0" } } })");
  Session session(g);
  EXPECT_EQ(session.run("twice").item<float>(), 6);
  EXPECT_TRUE(
      refuses([&] { session.run("endless"); }, {"calls itself"}, Error::Code::kUnimplemented));
}

TEST(Reading, SurvivesDamagedFiles) {
  std::mt19937 random(1);
  int refused = 0;
  for (const char* name : {"branches", "variables", "lists"}) {
    const std::string whole = bytes_of(fixture(name));
    for (int trial = 0; trial < 20; ++trial) {
      std::string damaged = whole;
      damaged[random() % whole.size()] ^= static_cast<char>(1 << random() % 7);
      try {
        read_content(damaged);
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 15);
}

}  // namespace
}  // namespace ebb::test
