// What Ebb writes, it reads back with the same results. With EBB_CASES set to a folder, the files
// stay there for judge.py to run in TensorFlow.
#include "graph_def/helpers.h"

namespace ebb::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Runs the original graph, and requires the same of the one read back.
class Writing : public testing::Test {
 protected:
  Output fed(const Tensor& value) {
    const Shape shape = value.shape().rank() == 0 ? Shape() : value.shape().with_size(0, -1);
    return feeds_.emplace_back(Feed{placeholder(g_, value.dtype(), shape), value}).output;
  }

  void run(const Outputs& fetches, const std::vector<Operation>& targets = {}) {
    CaseRun& run = runs_.emplace_back(CaseRun{.rtol = 1e-4, .atol = 1e-6});
    for (const Feed& feed : feeds_) {
      run.feeds.push_back(feed.output.name());
      run.values.push_back(feed.value);
    }
    for (const Output& fetch : fetches) run.fetches.push_back(fetch.name());
    for (const Operation& target : targets) run.targets.push_back(target.name());
    Callable call = prepare_run(session_, g_, run);
    run.results.assign(fetches.size(), {});
    std::ranges::copy(call.run(run.values).first(fetches.size()), run.results.begin());
  }

  void run_with_gradients(const Output& y, const Outputs& xs) {
    Outputs fetches{y};
    for (const auto& dx : gradients(sin(y), xs)) fetches.push_back(dx.value());
    run(fetches);
  }

  void TearDown() override {
    const std::string name = testing::UnitTest::GetInstance()->current_test_info()->name();
    EXPECT_EQ(difference_when_read_back({g_, runs_}, name), "");
  }

  Output matrix() { return fed(Tensor({3, 2}, {0.5F, -1.0F, 1.5F, 0.25F, -0.75F, 2.0F})); }
  static Outputs repeat(const Output& count, const Output& start,
                        const std::function<Output(const Output& i, const Output& h)>& step) {
    return while_loop([&](const Outputs& s) { return s[0] < count; },
                      [&](const Outputs& s) {
                        return Outputs{s[0] + 1, step(s[0], s[1])};
                      },
                      {constant(count.graph(), 0), start});
  }

  Graph g_;
  Session session_{g_};
  Feeds feeds_;
  std::vector<CaseRun> runs_;
};

TEST_F(Writing, Composites) {
  const Output x = matrix(), gain = fed(Tensor({2}, {1.0F, 2.0F}));
  const Output h = layer_norm(gelu(x), gain, gain) + silu(x) + dropout(x, fed(0.0F));
  run_with_gradients(attention(h, x, x, {.causal = true}) + reduce_logsumexp(x), {x, gain});
  run({reverse(x, 0), fill(g_, 2, 7), reshape(x, -1), one_hot(fed(1), int64_t{3}),
       constant(g_, std::string("text")), cast(cast(x, DType::kFloat16), DType::kFloat32),
       split(x, 2, int64_t{1})[1], top_k(x, int64_t{1}).indices});
}

TEST_F(Writing, Training) {
  const Variable w = variable(g_, "w", Tensor({2, 2}, {1.0F, 0.5F, -1.0F, 2.0F}));
  const Variable table = variable(g_, "table", concat({w, w * 2}, 0));
  const Output rows = gather(table, fed(Tensor({3}, {3, 0, 3})));
  const Output loss = reduce_sum(square(matmul(tanh(matmul(matrix() + rows, w)), w)));
  const Operation adam = Adam({.learning_rate = 0.1}).minimize(loss);
  const Operation sgd = Sgd({.learning_rate = 0.01}).minimize(loss);
  run({}, {global_variables_initializer(g_)});
  for (int i = 0; i < 3; ++i) run({loss}, {adam});
  for (int i = 0; i < 3; ++i) run({loss}, {sgd});
  run({w, table});
}

TEST_F(Writing, Assignments) {
  const Variable a = variable(g_, "a", 1.0F), b = variable(g_, "b", 2.0F);
  run({}, {a.assign(fed(3.0F)).op(), b.assign(4.0F).op()});
  run({a * 1, b * 1}, {a.assign(b).op(), b.assign(a).op()});
  const Scope after = g_.control_dependencies({a.assign_add(b).op()});
  run({a.read(), a * 1});
}

TEST_F(Writing, Branches) {
  const Output x = matrix(), w = fed(0.5F);
  for (const Output& chosen : {fed(true), fed(false)}) {
    const auto yes = [&] { return Outputs{exp(x * w) * gather(x, 0)}; };
    run_with_gradients(cond(chosen, yes, [&] { return Outputs{x * x}; })[0], {x, w});
  }
}

TEST_F(Writing, Loops) {
  const Output x = matrix(), w = fed(0.5F);
  const auto step = [&](const Output& i, const Output& h) { return tanh(h * w + gather(x, i)); };
  for (const int count : {3, 0}) run_with_gradients(repeat(fed(count), x, step)[1], {x, w});
  run_with_gradients(
      scan([&](const Output& h, const Output& row) { return sin(h * w) * row; }, x, x[0]), {x, w});
  run_with_gradients(recompute([&](const Outputs& in) { return Outputs{exp(in[0] * w)}; }, {x})[0],
                     {x, w});
}

TEST_F(Writing, SecondDerivativesOfALoop) {
  const Output x = matrix();
  const Output y = repeat(fed(3), x, [&](const Output&, const Output& h) { return sin(h * x); })[1];
  run_with_gradients(gradient(y, x), {x});
}

TEST_F(Writing, NestedLoopsAndBranches) {
  const Output x = matrix(), count = fed(3);
  const auto outer = [&](const Output& i, const Output& h) {
    const Output inner =
        repeat(i, h, [&](const Output&, const Output& v) { return sin(v * x); })[1];
    return cond(
        i > 1, [&] { return Outputs{inner * inner}; }, [&] { return Outputs{cos(inner)}; })[0];
  };
  run_with_gradients(repeat(count, x, outer)[1], {x});
}

TEST_F(Writing, TensorArrays) {
  const Output x = matrix();
  const auto write = [&](const Output& i, const Output& flow) {
    const TensorArray array(flow);
    return array.write(i + 1, array.read(i) * gather(x, i)).flow();
  };
  const TensorArray start = TensorArray(g_, DType::kFloat32, 4).write(0, x[2]);
  run_with_gradients(TensorArray(repeat(fed(3), start.flow(), write)[1]).stack(), {x});
}

TEST_F(Writing, VariablesInLoops) {
  const Variable total = variable(g_, "total", Tensor({3}, {1.0F, 2.0F, 3.0F}));
  const auto step = [&](const Output& i, const Output& h) {
    total.scatter_add(i, h);
    total.assign_sub(total * 0.5);
    return reduce_sum(total.read());
  };
  const Output once = repeat(fed(3), fed(1.0F), step)[1], twice = repeat(fed(2), once, step)[1];
  run({}, {global_variables_initializer(g_)});
  run({once, twice});
  run({total});
}

TEST(Files, KeepNamesDevicesAndVariablesInBothForms) {
  const Graph g;
  const Variable w = variable(g, "layer/w", Tensor({2}, {0.1, 1e-300}));
  variable(g, "fixed", 1.0F, {.trainable = false});
  {
    const Scope device = g.device("/job:a/device:GPU:1"), after = g.control_dependencies({w.op()});
    const Scope beside = g.colocate_with(constant(g, std::string("\xff\0", 2)).named("bytes").op());
    g.add("NoOp", {}, {{"_tags", std::vector<int64_t>{1, 2}}}, "last");
  }
  for (const char* name : {"graph.pb", "graph.pbtxt"}) {
    const Graph read = read_back(g, name);
    const Operation last = read.operation("last");
    EXPECT_EQ(last.device(), "/job:a/device:GPU:1");
    EXPECT_THAT(last.colocation_groups(), ElementsAre("loc:@bytes"));
    EXPECT_THAT(last.control_inputs(), ElementsAre(read.operation("layer/w")));
    EXPECT_THAT(last.attr<std::vector<int64_t>>("_tags"), ElementsAre(1, 2));
    EXPECT_EQ(read.operation("bytes").attr<Tensor>("value").item<std::string>(),
              std::string("\xff\0", 2));
    EXPECT_EQ(global_variables(read).size(), 2);
    ASSERT_EQ(trainable_variables(read).size(), 1);
    Session session(read);
    session.initialize();
    EXPECT_THAT(session.run("layer/w").to_vector<double>(), ElementsAre(0.1, 1e-300));
  }
}

TEST(Files, AreTextByTheirNameAndTheSameEachTime) {
  const Graph g;
  exp(placeholder(g, DType::kFloat32, {-1, 2}, "_an input"));
  const ScratchFile text("graph.pbtxt"), first("first.pb"), second("second.pb");
  write_graph_def(text.path(), g);
  EXPECT_THAT(bytes_of(text.path()), HasSubstr("op: \"Exp\"\n  input: \"op_an_input\""));
  write_graph_def(first.path(), g);
  write_graph_def(second.path(), read_graph_def(text.path()));
  EXPECT_EQ(bytes_of(first.path()), bytes_of(second.path()));
  EXPECT_TRUE(read_back(Graph()).operations().empty());
}

TEST(Files, HoldCustomAndOpaqueOps) {
  register_op({.type = "AddOffset",
               .infer =
                   [](const Outputs&, const Attrs&) {
                     return std::vector<TensorType>{{DType::kInt64, {}}};
                   },
               .compute =
                   [](const std::vector<Tensor>& inputs, const Attrs& attrs) {
                     return std::vector<Tensor>{inputs[0].item<int64_t>() +
                                                std::get<int64_t>(attrs.at("by"))};
                   }});
  const Graph g =
      read_content("node { name: 'odd' op: 'Odd' attr { key: 'dtype' value { type: DT_INT64 } } }");
  g.add("AddOffset", {g.output("odd")}, {{"by", int64_t{5}}}, "sum");
  const Graph read = read_back(g);
  EXPECT_EQ(read.operation("odd").type(), "Odd");
  EXPECT_EQ(Session(read).run("sum", {{read.output("odd"), 2}}).item<int64_t>(), 7);
}

TEST(Files, StayAsTheyWereIfWritingFails) {
  const ScratchFile file("kept.pb");
  std::ofstream(file.path()) << "before";
  const Graph nested = read_graph_def(fixture("loops"));
  EXPECT_TRUE(refuses([&] { write_graph_def(file.path(), nested); }, {"list of lists"},
                      Error::Code::kUnimplemented));
  EXPECT_TRUE(refuses([&] { write_graph_def(file.path(), Graph::eager()); }, {"eager"},
                      Error::Code::kUnimplemented));
  EXPECT_EQ(bytes_of(file.path()), "before");
  EXPECT_TRUE(refuses([] { write_graph_def("no/such/folder.pb", Graph()); }, {"no/such/folder.pb"},
                      Error::Code::kNotFound));
}

}  // namespace
}  // namespace ebb::test
