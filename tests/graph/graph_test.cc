// Names, attributes, scopes, and what a mistake leaves behind.
#include <gtest/gtest.h>

#include <sstream>
#include <stdexcept>
#include <thread>

#include "ebb/ebb.h"
#include "refusals.h"

namespace ebb::test {
namespace {

using enum Error::Code;
using Strings = std::vector<std::string>;

TEST(GraphNames, AreUniqueAndScoped) {
  const Graph g;
  const auto name_of_new = [&](const char* name) {
    return placeholder(g, DType::kBool, {}, name).op().name();
  };
  EXPECT_EQ((Strings{name_of_new("x_1"), name_of_new("x"), name_of_new("x"), name_of_new("")}),
            (Strings{"x_1", "x", "x_2", "Placeholder"}));
  Output inner;
  {
    const Scope a = g.name_scope("a"), b = g.name_scope("b");
    inner = constant(g, 1);
  }
  EXPECT_EQ(inner.named("one").name(), "a/b/one:0");
  EXPECT_TRUE(g.output("a/b/one:0").same_as(inner));
  EXPECT_EQ(name_of_new("x"), "x_3");
  EXPECT_TRUE(refuses([&] { g.operation("a/b/Const"); }, {"a/b/Const"}, kNotFound));
  EXPECT_TRUE(refuses([&] { g.output("x:1"); }, {"no output 1"}));
  EXPECT_TRUE(refuses([&] { g.output("x:one"); }, {"x:one"}));
  EXPECT_TRUE(refuses([&] { name_of_new("a:b"); }, {"a:b"}));
}

TEST(GraphNames, Print) {
  const Output x = placeholder(Graph(), DType::kFloat32, {-1, 3}, "x");
  std::ostringstream text;
  text << x;
  EXPECT_EQ(text.str(), "\"x\" float32[?,3]");
  EXPECT_EQ(fmt::format("{} {}", x, Output()), "\"x\" float32[?,3] (no output)");
}

TEST(GraphAdd, ChecksTypesInputsAndAttributes) {
  const Graph g;
  const Output m = placeholder(g, DType::kFloat32, {2, 2}, "m");
  const Operation op = g.add("MatMul", {m, m}, {{"T", DType::kFloat32}, {"_note", 7}}, "product");
  EXPECT_FALSE(op.attr<bool>("transpose_a"));
  EXPECT_EQ(op.attr<int>("_note"), 7);
  EXPECT_TRUE(refuses([&] { op.attr<double>("transpose_a"); }, {"product", "a bool", "a float"}));
  EXPECT_TRUE(refuses([&] { op.attr<bool>("adjoint"); }, {"adjoint"}, kNotFound));
  EXPECT_TRUE(refuses([&] { op.input(2); }, {"no input 2"}));

  EXPECT_TRUE(refuses([&] { g.add("Matmul", {m, m}); }, {"Matmul"}, kNotFound));
  EXPECT_TRUE(
      refuses([&] { g.add("MatMul", {m}); }, {"takes 2 inputs, not 1", "\"m\" float32[2,2]"}));
  EXPECT_TRUE(refuses([&] { g.add("MatMul", {m, m}, {{"transpose", true}}); }, {"transpose_a"}));
  EXPECT_TRUE(refuses([&] { g.add("MatMul", {m, m}, {{"transpose_a", 1}}); }, {"must be a bool"}));
  EXPECT_TRUE(refuses([&] { g.add("MatMul", {m, m}, {{"T", DType::kInt32}}); }, {"int32"}));
  EXPECT_TRUE(refuses([&] { g.add("AddN", {m, m}, {{"N", 3}}); }, {"\"N\" is 3"}));
  EXPECT_TRUE(refuses([&] { g.add("Cast", {m}); }, {"DstT", "required"}));
  EXPECT_TRUE(refuses([&] { g.add("Assign", {m, m}); }, {"not a variable"}));
  EXPECT_TRUE(refuses([&] { Graph().add("Neg", {m}); }, {"another graph"}));
  EXPECT_TRUE(refuses([&] { placeholder(g, DType::kList); }, {"list"}));
}

TEST(GraphMistakes, GiveBackNamesAndFeedability) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat32, {6}), sizes = constant(g, {4, 2});
  EXPECT_TRUE(refuses([&] { reshape(x, sizes); }, {"Reshape", "float32[6]"}));
  EXPECT_TRUE(refuses([&] { reshape(x, {5}); }, {"Reshape"}));
  EXPECT_EQ(g.operations().size(), 2);
  EXPECT_EQ(constant(g, 0).name(), "Const_1:0");
  EXPECT_EQ(Session(g).run(sizes, {{sizes, Tensor({2}, {1, 1})}}).to_vector<int32_t>()[0], 1);
}

TEST(GraphScopes, DevicesMerge) {
  const Graph g;
  const auto device_now = [&] { return constant(g, 0).op().device(); };
  const Scope outer = g.device("/job:worker/device:GPU:1");
  const Scope task = g.device("/task:2");
  EXPECT_EQ(device_now(), "/job:worker/task:2/device:GPU:1");
  const Scope inner = g.device("/cpu:0");
  EXPECT_EQ(device_now(), "/job:worker/task:2/device:CPU:0");
  const Scope cleared = g.device("");
  EXPECT_EQ(device_now(), "");
  for (const char* wrong : {"/task:-1", "/task:1/task:2", "/job:", "/disk:0", "/device:GPU:x"}) {
    EXPECT_TRUE(refuses([&] { const Scope scope = g.device(wrong); }, {wrong}));
  }
}

TEST(GraphScopes, ColocationFollowsTheGroup) {
  const Graph g;
  const Output w = [&] {
    const Scope gpu = g.device("/device:GPU:0");
    return constant(g, 1.0).named("w");
  }();
  const auto beside = [&](const Output& other) {
    const Scope scope = g.colocate_with(other.op());
    return constant(g, 2.0);
  };
  const Output far = beside(beside(w));
  EXPECT_EQ(far.op().colocation_groups(), Strings{"loc:@w"});
  EXPECT_EQ(far.op().device(), "/device:GPU:0");
  EXPECT_TRUE(refuses([&] { Session(g).run(far); }, {"GPU:0", "soft_placement"}, kUnavailable));
  EXPECT_EQ(Session(g, {.soft_placement = true}).run(far).item<double>(), 2);
}

TEST(GraphScopes, BelongToTheirThread) {
  const Graph g;
  const Scope scope = g.name_scope("mine");
  std::string theirs;
  std::thread([&] { theirs = constant(g, 0).name(); }).join();
  EXPECT_EQ(theirs, "Const:0");
  EXPECT_EQ(constant(g, 0).name(), "mine/Const:0");
}

TEST(GraphScopes, ControlDependenciesNest) {
  const Graph g;
  const Operation a = constant(g, 0).op(), b = constant(g, 1).op();
  const Scope outer = g.control_dependencies({a}), inner = g.control_dependencies({b, a});
  EXPECT_EQ(constant(g, 2).op().control_inputs(), (std::vector<Operation>{a, b}));
  EXPECT_TRUE(
      refuses([&] { const Scope scope = Graph().control_dependencies({a}); }, {"another graph"}));
}

TEST(GraphMistakes, AreErrorsThatNameWhatTheUserWrote) {
  [[maybe_unused]] static const bool kRegistered = [] {
    register_op({
        .type = "Picky",
        .infer = [](const Outputs&, const Attrs&) -> std::vector<TensorType> {
          throw std::out_of_range("no such size");
        },
        .compute = [](const std::vector<Tensor>& in, const Attrs&) { return in; },
    });
    return true;
  }();
  const Graph g;
  EXPECT_TRUE(refuses([&] { g.add("Picky", {}); }, {"Picky \"Picky\": no such size"}));
  EXPECT_TRUE(refuses([&] { variable(g, "a:b", 1); }, {"\"a:b\" cannot be a name"}));
  EXPECT_TRUE(g.operations().empty());
}

TEST(GraphHandles, AnOperationMayBeAssignedLater) {
  const Graph g;
  Operation op;
  EXPECT_TRUE(refuses([&] { op.name(); }, {"Operation names nothing"}));
  EXPECT_TRUE(refuses([&] { Session(g).run(op); }, {"Operation names nothing"}));
  op = constant(g, 1).op();
  EXPECT_EQ(op.type(), "Const");
}

}  // namespace
}  // namespace ebb::test
