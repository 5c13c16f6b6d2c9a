#include "ebb/ebb.h"
#include "io/folder.h"

namespace ebb::test {
namespace {

struct Weights : InFolder {
  Variable zero(const std::string& name, const Shape& shape, DType dtype = DType::kFloat32) const {
    return variable(g, name, Tensor::zeros(dtype, shape));
  }

  const Graph g;
  Session session{g};
};

TEST_F(Weights, FromPyTorchGiveItsResults) {
  const Variable filter = zero("conv/weight", {2, 3, 2, 3}), shift = zero("conv/bias", {3});
  const Variable w = zero("head/weight", {3, 4}), b = zero("head/bias", {4});
  const Variable extra = variable(g, "extra", 5);
  const auto source = [](const std::string& name) -> WeightSource {
    if (name == "conv/weight") return {name, {2, 3, 1, 0}};
    return name == "head/weight" ? WeightSource{name, {1, 0}} : WeightSource{name};
  };
  const WeightReport report =
      load_weights(session, samples / "pytorch.safetensors", {.source = source});
  EXPECT_THAT(report.loaded, ElementsAre("conv/weight", "conv/bias", "head/weight", "head/bias"));
  EXPECT_EQ(to_string(report), R"(Loaded 4 variables. Missing: "extra". Left over: "epoch".)");

  session.initialize();
  EXPECT_TRUE(same(session.run(extra), 5));
  const Output x = constant(g, read_npy(samples / "pytorch_input.npy"));
  const Output y =
      matmul(reshape(conv2d(x, filter, {.padding = Padding::kValid}) + shift, {-1, 3}), w) + b;
  EXPECT_THAT(session.run(y).to_vector<float>(),
              testing::Pointwise(testing::FloatNear(1e-6F),
                                 read_npy(samples / "pytorch_output.npy").to_vector<float>()));
}

TEST_F(Weights, GoOnlyToTheChosenVariables) {
  const Variable a = zero("a", {}, DType::kInt32), b = zero("b", {});
  session.initialize();
  const WeightReport report =
      load_weights(session, {{"a", int64_t{7}}, {"b", 1.0F}}, {.variables = {a}});
  EXPECT_THAT(report.left_over, ElementsAre("b"));
  EXPECT_TRUE(same(session.run(a), 7));
  EXPECT_TRUE(same(session.run(b), 0.0F));
}

TEST_F(Weights, ThatDoNotFitChangeNothing) {
  const Variable first = zero("first", {});
  zero("w", {2, 3});
  zero("x", {});
  zero("n", {}, DType::kInt32);
  session.initialize();
  const auto loading = [&](const std::string& name, const Tensor& value,
                           const std::vector<int>& axes = {}) {
    return [=, this] {
      const auto source = [&](const std::string& one) {
        return WeightSource{one, one == name ? axes : std::vector<int>()};
      };
      load_weights(session, {{"first", 1.0F}, {name, value}}, {.source = source});
    };
  };
  const Tensor transposed = counting(DType::kFloat32, {3, 2});
  EXPECT_TRUE(refuses(loading("w", transposed), {"float32[2,3]", "float32[3,2]", "axes"}));
  EXPECT_TRUE(refuses(loading("w", transposed, {1, 1}), {"[1,1] is not an order"}));
  EXPECT_TRUE(refuses(loading("x", 1), {"int32 does not convert to float32"}));
  EXPECT_TRUE(refuses(loading("x", 1e300), {"1e+300"}));
  EXPECT_TRUE(refuses(loading("n", int64_t{1} << 40), {"1099511627776"}));
  EXPECT_TRUE(refuses(
      [&] {
        load_weights(session, {{"model.w", transposed}});
      },
      {"\"first\"", "\"model.w\""}, Code::kNotFound));
  const WeightOptions foreign{.variables = {variable(Graph(), "first", 0.0F)}};
  EXPECT_TRUE(refuses(
      [&] {
        load_weights(session, {{"first", 1.0F}, {"x", 1.0F}}, foreign);
      },
      {"not in the"}));
  EXPECT_TRUE(same(session.run(first), 0.0F));
}

}  // namespace
}  // namespace ebb::test
