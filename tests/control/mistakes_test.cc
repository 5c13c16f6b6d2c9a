// Each mistake names the loop or branch, and the value.
#include "control/helpers.h"

namespace ebb::test {
namespace {

class Mistakes : public testing::Test {
 public:
  const Graph g;
  Session session{g};
  const Output x = placeholder(g, kF64, {2}, "x"),
               open = placeholder(g, kF64, Shape::unknown(), "open");
  const Output yes = constant(g, true);
  const Feeds feeds{{open, wavy({2})}};

  static Output turn(const Output& start, const std::function<Output(const Output&)>& body) {
    return repeat(2, {start}, [&](auto&, auto& s) { return Outputs{body(s[0]).named("next")}; })[0];
  }
  Outputs choose(const Outputs& a, const Outputs& b) const {
    return cond(
        yes, [&] { return a; }, [&] { return b; });
  }
};

TEST_F(Mistakes, ABodyChangesADtypeOrAShape) {
  const size_t before = g.operations().size();
  const auto narrow = [](const Outputs& s) {
    return Outputs{cast(s[0], DType::kFloat32).named("narrow")};
  };
  EXPECT_TRUE(refuses([&] { while_loop([&](auto&) { return yes; }, narrow, {x}); },
                      {"While \"while\"", "\"x\" float64[2]", "\"while/body/narrow\" float32[2]"}));
  EXPECT_EQ(g.operations().size(), before);
  const auto doubled = [](const Output& s) { return concat({s, s}, 0); };
  EXPECT_TRUE(refuses([&] { turn(x, doubled); }, {"\"while/body/next\" float64[4]"}));
  EXPECT_TRUE(
      refuses([&] { session.run(turn(open, doubled), feeds); },
              {"While \"while\", iteration 0", "\"open\" float64[2]", "next\" float64[4]"}));
  EXPECT_TRUE(refuses([&] { scan([&](const Output&, Output next) { return next; }, x, x); },
                      {"For \"scan\"", "\"x\" float64[2]", "float64[]"}));
}

TEST_F(Mistakes, ABodyOrConditionGivesTheWrongThing) {
  const auto same = [](const Outputs& s) { return s; };
  const auto always = [&](const Outputs&) { return yes; };
  EXPECT_TRUE(
      refuses([&] { while_loop(always, [](auto&) { return Outputs(); }, {x}); }, {"gives 0"}));
  EXPECT_TRUE(refuses([&] { while_loop(always, [](auto&) { return Outputs(1); }, {x}); },
                      {"the body of While \"while\"", "names nothing"}));
  EXPECT_TRUE(refuses([&] { while_loop([](auto& s) { return s[0] > 0; }, same, {x}); },
                      {"bool scalar", "bool[2]"}));
  EXPECT_TRUE(refuses(
      [&] { session.run(while_loop([](auto& s) { return s[0] > 0; }, same, {open}), feeds); },
      {"While \"while\"", "must be a scalar", "bool[2]"}));
  EXPECT_TRUE(refuses([&] { while_loop(always, same, {}); }, {"empty"}));
  EXPECT_TRUE(refuses([&] { while_loop(always, nullptr, {x}); }, {"body is an empty"}));
  EXPECT_TRUE(refuses([&] { choose({x}, {constant(Graph(), 1.0)}); }, {"another graph"}));
}

TEST_F(Mistakes, BranchesDisagree) {
  EXPECT_TRUE(refuses([&] { choose({x}, {x, x}); }, {"If \"cond\"", "1 results and the other 2"}));
  EXPECT_TRUE(refuses([&] { choose({x}, {yes}); }, {"If \"cond\"", "\"x\" float64[2]", "bool[]"}));
  EXPECT_TRUE(refuses([&] { choose({x}, {x[0]}); }, {"result 0", "float64[]"}));
  const auto same = [&] { return Outputs{open}; };
  EXPECT_TRUE(refuses([&] { cond(x, same, same); }, {"predicate \"x\""}));
  EXPECT_TRUE(
      refuses([&] { session.run(cond(open > 0, same, same), feeds); }, {"If \"cond\"", "bool[2]"}));
}

TEST_F(Mistakes, AValueLeaks) {
  Output inner;
  const Output y = turn(x, [&](const Output& s) { return inner = s * 2; });
  const auto leaks = [&](const std::function<void()>& use) {
    return refuses(use, {"\"while/body/next\" float64[2]", "the body of While \"while\""});
  };
  EXPECT_TRUE(leaks([&] { inner + 1; }));
  EXPECT_TRUE(leaks([&] { session.run(inner); }));
  EXPECT_TRUE(leaks([&] { session.run(y, {{inner, wavy({2})}}); }));
  EXPECT_TRUE(leaks([&] { gradient(y, inner); }));
  EXPECT_TRUE(leaks([&] { choose({inner}, {x}); }));
  EXPECT_TRUE(leaks([&] { turn(x, [&](const Output& s) { return s + inner; }); }));
  EXPECT_TRUE(leaks([&] { const Scope after = g.control_dependencies({inner.op()}); }));
  EXPECT_TRUE(refuses([&] { turn(x, [&](const Output& s) { return variable(g, "v", s); }); },
                      {"variable \"v\"", "changes within the body of While"}));
}

TEST_F(Mistakes, AnElementIsMissing) {
  const TensorArray array = TensorArray(g, kF64, 3).write(0, open);
  const Output y = repeat(2, {open}, [&](auto& i, auto&) { return Outputs{array.read(i)}; })[0];
  EXPECT_TRUE(refuses(
      [&] { session.run(y, feeds); },
      {"While \"while\", iteration 1", "element 1 of \"TensorListSetItem\"", "never written"}));
  EXPECT_TRUE(refuses([&] { session.run(array.stack(), feeds); }, {"element 1", "never written"}));
  EXPECT_TRUE(refuses([&] { session.run(array.read(3), feeds); }, {"index 3", "3 elements"}));
  EXPECT_TRUE(
      refuses([&] { session.run(array.write(-1, open).read(0), feeds); }, {"-1", "negative"}));
  EXPECT_TRUE(refuses([&] { session.run(TensorArray(g, kF64, 0).stack()); }, {"element_shape"}));
}

TEST_F(Mistakes, AnElementDoesNotFit) {
  EXPECT_TRUE(
      refuses([&] { (void)TensorArray(g, kI32, 1).write(0, x); }, {"\"x\" float64[2]", "int32"}));
  const TensorArray triples(g, kF64, 1, {3});
  EXPECT_TRUE(refuses([&] { (void)triples.write(0, x); }, {"\"x\" float64[2]", "float64[3]"}));
  EXPECT_TRUE(refuses([&] { session.run(triples.write(0, open).read(0), feeds); },
                      {"\"open\" float64[2]"}));
  const TensorArray ragged = TensorArray(g, kF64, 2).write(0, open).write(1, open[0]);
  EXPECT_TRUE(refuses([&] { session.run(ragged.stack(), feeds); },
                      {"element 1", "float64[]", "float64[2]"}));
  EXPECT_TRUE(refuses([&] { TensorArray(g, kF64, -2); }, {"-2"}));
}

TEST_F(Mistakes, AFlowIsNoTensor) {
  const Output flow = TensorArray(g, kF64, 1).flow();
  EXPECT_EQ(flow.dtype(), DType::kList);
  EXPECT_TRUE(refuses([&] { flow + x; }, {"not a tensor"}));
  EXPECT_TRUE(refuses([&] { session.run(flow); }, {"Cannot fetch", "stack()"}));
  EXPECT_TRUE(refuses([&] { TensorArray{x}; }, {"\"x\"", "flow()"}));
}

TEST_F(Mistakes, AControlOpIsAddedWithTheWrongInputs) {
  const Operation loop = turn(x, [](const Output& s) { return sin(s); }).op();
  EXPECT_TRUE(refuses([&] { g.add("While", {x}, loop.attrs()); }, {"inputs, not 1"}));
  Outputs inputs = loop.inputs();
  inputs[1] = x;
  EXPECT_TRUE(refuses([&] { g.add("While", inputs, loop.attrs()); }, {"\"x\" float64[2]"}));
  const Graph other;
  EXPECT_TRUE(refuses([&] { other.add("While", {constant(other, 1)}, loop.attrs()); },
                      {"not a function of this graph"}));
}

TEST(EagerMistakes, ThrowWhereTheyAreMade) {
  const Graph g = Graph::eager();
  const Output x = constant(g, {1.0, 2.0});
  const TensorArray array = TensorArray(g, kF64, 2).write(0, x);
  EXPECT_TRUE(refuses([&] { array.read(1); }, {"element 1", "never written"}));
  EXPECT_TRUE(refuses([&] { array.stack(); }, {"element 1", "never written"}));
  EXPECT_TRUE(refuses([&] { (void)array.write(2, x); }, {"index 2", "2 elements"}));
  EXPECT_TRUE(refuses([&] { Mistakes::turn(x, [](const Output& s) { return s[0]; }); },
                      {"while_loop, iteration 0", "float64[2]", "float64[]"}));
  const auto same = [&] { return Outputs{x}; };
  EXPECT_TRUE(refuses([&] { cond(x > 0, same, same); }, {"bool scalar", "bool[2]"}));
}

}  // namespace
}  // namespace ebb::test
