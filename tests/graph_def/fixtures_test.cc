// Graphs that TensorFlow made and ran: see make_fixtures.py.
#include "graph_def/helpers.h"

namespace ebb::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Fixture : public testing::TestWithParam<const char*> {};
class WritableFixture : public Fixture {};

TEST_P(Fixture, GivesTensorFlowsResults) {
  EXPECT_EQ(first_difference(read_case(fixture(GetParam()))), "");
}

TEST_P(WritableFixture, GivesThemAgainWhenReadBack) {
  EXPECT_EQ(difference_when_read_back(read_case(fixture(GetParam())), GetParam()), "");
}

const auto kWritable =
    testing::Values("arithmetic", "arrays", "images", "lists", "variables", "raw_updates", "draws",
                    "training", "reference_optimizers", "resource_optimizers", "keras_convolutions",
                    "keras_transformer", "references", "overrides", "sets", "reorderings");
std::string name_of_fixture(const testing::TestParamInfo<const char*>& info) { return info.param; }

INSTANTIATE_TEST_SUITE_P(Plain, Fixture, kWritable, name_of_fixture);
INSTANTIATE_TEST_SUITE_P(Nested, Fixture, testing::Values("branches", "loops", "unsupported"),
                         name_of_fixture);
INSTANTIATE_TEST_SUITE_P(Plain, WritableFixture, kWritable, name_of_fixture);

TEST(Unsupported, AreListedAtOnce) {
  const Graph g = read_graph_def(fixture("unsupported"));
  const Feeds feeds{{g.output("x"), Tensor({4}, {1.0F, 2.0F, 3.0F, 4.0F})}};
  Session session(g);
  const auto run = [&] {
    session.run({"total", "loop:2", "old_loop/Exit", "words/Assign"}, feeds);
  };
  EXPECT_TRUE(
      refuses(run,
              {"BesselI0e \"bessel\"", "FFT", "ComplexAbs \"spectrum\"", "Ebb has no DT_COMPLEX64",
               "Zeta", "Merge", "VarHandleOp \"words\": Ebb's variables hold no strings"},
              Error::Code::kUnimplemented));
  EXPECT_THAT(session.run("doubled", feeds).to_vector<float>(), ElementsAre(2, 4, 6, 8));
}

TEST(Unsupported, KeepTheirTypesAndHaveNoGradient) {
  const Graph g = read_graph_def(fixture("unsupported"));
  EXPECT_EQ(g.operation("bessel").type(), "BesselI0e");
  EXPECT_EQ(g.output("bessel").dtype(), DType::kFloat32);
  EXPECT_TRUE(refuses([&] { gradient(g.output("bessel"), g.output("x")); }, {"BesselI0e"},
                      Error::Code::kNotFound));
  EXPECT_THAT(registered_ops(), Not(Contains("BesselI0e")));
}

TEST(Unsupported, ASaverFailsOnlyARunThatNeedsIt) {
  const Graph g = read_graph_def(fixture("training"));
  EXPECT_TRUE(refuses(
      [&] {
        Session(g).run({"save/control_dependency", "save/restore_all"});
      },
      {"SaveV2", "RestoreV2"}, Error::Code::kUnimplemented));
}

TEST(ImportedOverrides, ThatEbbCannotFollowRefuseAGradient) {
  const Graph read = read_graph_def(fixture("overrides"));
  for (const Graph& g : {read, read_back(read)}) {
    const Output x = g.output("x");
    EXPECT_TRUE(refuses([&] { gradient(g.output("custom") + x, x); },
                        {"IdentityN", "CustomGradient-"}, Error::Code::kNotFound));
    EXPECT_TRUE(refuses([&] { gradient(g.output("rolled") + x, x); }, {"rolled", "cannot apply"},
                        Error::Code::kNotFound));
  }
}

TEST(ImportedVariables, AreEbbsOwn) {
  const Case c = read_case(fixture("training"));
  const Variable table = global_variables(c.graph).at(0);
  ASSERT_EQ(table.name(), "table:0");
  const Output loss = c.graph.output("loss");
  const Operation step = Sgd({.learning_rate = 0.5}).minimize(loss);

  Session session(c.graph);
  session.initialize();
  const CaseRun& first = c.runs.at(2);
  Callable train = session.prepare({c.graph.output(first.feeds[0]), c.graph.output(first.feeds[1])},
                                   {loss, step});
  const float before = first.results[0].item<float>();
  EXPECT_NEAR(train.run(first.values)[0].item<float>(), before, 1e-5);
  for (int i = 0; i < 50; ++i) train.run(first.values);
  EXPECT_LT(train.run(first.values)[0].item<float>(), before / 2);
}

TEST(ImportedVariables, GoIntoCheckpoints) {
  Case c = read_case(fixture("training"));
  const ScratchFile file("imported.safetensors");
  Session first(c.graph), second(c.graph);
  first.initialize();
  prepare_run(first, c.graph, c.runs.at(2)).run(c.runs[2].values);
  first.save(file.path());
  second.restore(file.path());
  Callable step = prepare_run(second, c.graph, c.runs.at(3));
  EXPECT_NEAR(step.run(c.runs[3].values)[0].item<float>(), c.runs[3].results[0].item<float>(),
              1e-5);
}

TEST(ImportedVariables, CannotStartFromOneThatHasNoValue) {
  const Graph g = read_graph_def(fixture("variables"));
  EXPECT_TRUE(refuses([&] { Session(g).run("Variable_1/average/Assign"); }, {"Variable_1"},
                      Error::Code::kFailedPrecondition));
}

TEST(ImportedGraphs, AreFusedLikeNativeOnes) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat32, {64, 32}, "x");
  const Output y = softmax(relu(matmul(x, transpose(x)) * 2 + 1)).named("y");
  const auto kernels = [](const Graph& graph) {
    Callable call = Session(graph).prepare({graph.output("x")}, {"y"});
    call(Tensor::zeros(DType::kFloat32, {64, 32}));
    return call.explain();
  };
  EXPECT_EQ(kernels(read_back(g)), kernels(g));
  EXPECT_THAT(kernels(g), HasSubstr("y"));
}

}  // namespace
}  // namespace ebb::test
