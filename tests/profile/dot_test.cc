// Graph::to_dot(), as Graphviz itself reads it.
#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>

#include "ebb/ebb.h"
#include "run_command.h"

namespace ebb::test {
namespace {

using testing::Contains;
using testing::UnorderedElementsAre;

class Dot : public testing::Test {
 protected:
  void SetUp() override {
    if (std::system("dot -V >/dev/null 2>&1") != 0) GTEST_SKIP() << "Graphviz is not installed.";
  }

  // Lays the graph out. A warning from Graphviz spoils the JSON, and so fails the test.
  void draw() {
    const std::string file = fmt::format("{}ebb-{}.dot", testing::TempDir(), getpid());
    std::ofstream(file) << g.to_dot();
    const Outcome dot = run_command("dot -Tjson '" + file + "'");
    const nlohmann::json drawn = nlohmann::json::parse(dot.output);
    EXPECT_EQ(dot.status, 0);
    std::remove(file.c_str());

    std::vector<std::string> first_lines;
    const nlohmann::json none = nlohmann::json::array(), objects = drawn.value("objects", none);
    for (const nlohmann::json& object : objects) {
      std::vector<std::string> lines;
      for (const nlohmann::json& part : object.at("_ldraw_")) {
        if (part.contains("text")) lines.push_back(part.at("text"));
      }
      first_lines.push_back(lines.at(0));
      if (!object.contains("nodes")) nodes.push_back(lines);
    }
    for (size_t i = 0; i < objects.size(); ++i) {
      for (const size_t node : objects[i].value("nodes", none)) {
        clusters[first_lines[i]].push_back(first_lines[node]);
      }
    }
    for (const nlohmann::json& edge : drawn.value("edges", none)) {
      edges.push_back(fmt::format("{} -> {}{}{}", first_lines[edge.at("tail")],
                                  first_lines[edge.at("head")], edge.value("label", ""),
                                  edge.contains("style") ? " " + edge.value("style", "") : ""));
    }
  }

  Graph g;
  std::vector<std::vector<std::string>> nodes;  // The lines of each.
  std::map<std::string, std::vector<std::string>> clusters;
  std::vector<std::string> edges;
};

TEST_F(Dot, NestsScopesAndDrawsEveryEdge) {
  const Output x = placeholder(g, DType::kFloat32, {-1, 4}, "x");
  const Output side = exp(x);
  {
    const Scope outer = g.name_scope("outer");
    const Output y = tanh(x);
    const Scope inner = g.name_scope("inner"), after = g.control_dependencies({side.op()});
    g.add("Sub", {y, x}, {}, "gap");
  }
  draw();
  EXPECT_THAT(clusters["outer"], UnorderedElementsAre("Tanh", "gap"));
  EXPECT_THAT(clusters["inner"], UnorderedElementsAre("gap"));
  EXPECT_THAT(nodes, Contains(testing::ElementsAre("gap", "Sub", "float32[?,4]")));
  EXPECT_THAT(edges, UnorderedElementsAre("x -> Exp", "x -> Tanh", "Tanh -> gap", "x -> gap",
                                          "Exp -> gap dashed"));
}

TEST_F(Dot, NumbersTheOutputsOfAnOperationThatHasSeveral) {
  exp(unstack(placeholder(g, DType::kFloat32, {2}))[1]);
  draw();
  EXPECT_THAT(edges, Contains("Unpack -> Exp 1"));
}

TEST_F(Dot, ShowsAnyNameAsItIs) {
  for (const char* name : {"a\"b\\", "&lt;é>{|}", "\\N", "stray\xff"}) {
    placeholder(g, DType::kBool, {}, name);
  }
  placeholder(g, DType::kBool, {}, std::string(20'000, 'x'));
  draw();
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const auto& lines : nodes) names.push_back(lines[0]);
  EXPECT_THAT(names, UnorderedElementsAre("a\"b\\", "&lt;é>{|}", "\\N", "stray\\xff",
                                          std::string(100, 'x') + "..."));
}

TEST_F(Dot, DrawsEachOperationOfALoopAndItsGradientOnce) {
  const Variable w = variable(g, "w", 0.5F), count = variable(g, "count", 0);
  const auto step = [&](const Output& state, const Output& x) {
    count.assign_add(1);
    return cond(
        x > 0, [&] { return Outputs{tanh(state * w)}; }, [&] { return Outputs{state}; })[0];
  };
  Sgd().minimize(scan(step, random_normal(g, {5}), constant(g, 1.0F)));
  draw();
  EXPECT_EQ(nodes.size(), g.operations().size());
  EXPECT_THAT(edges, Contains(testing::MatchesRegex("Tanh -> .* dotted")));
}

TEST_F(Dot, DrawsAnEmptyGraph) {
  draw();
  EXPECT_THAT(nodes, testing::IsEmpty());
}

TEST_F(Dot, DrawsWhatAnEagerGraphStillHolds) {
  g = Graph::eager();
  const Variable w = variable(g, "w", 0.5F);
  w.assign_add(1);
  const Output kept = tanh(w);
  exp(kept);
  draw();
  EXPECT_THAT(edges, Contains(testing::EndsWith("-> Tanh")));
  EXPECT_THAT(edges, testing::Not(Contains("Tanh -> Exp")));
  EXPECT_EQ(nodes.size(), g.operations().size());
}

}  // namespace
}  // namespace ebb::test
