// Profiles: who gets the time, and that it adds up. Nothing here depends on the machine's speed.
#include "ebb/profile.h"

#include <gmock/gmock.h>

#include <chrono>
#include <nlohmann/json.hpp>
#include <thread>

#include "ebb/ebb.h"
#include "refusals.h"

namespace ebb::test {
namespace {

using By = Profile::By;
using testing::HasSubstr;

Profile::Row row_named(const Profile& profile, const std::string& name, By by = By::kOperation) {
  for (const Profile::Row& row : profile.rows(by)) {
    if (row.name == name) return row;
  }
  return {};
}

// Two layers and their training step.
struct Network {
  Output layer(const Output& in, const std::string& name) const {
    const Scope scope = graph.name_scope(name);
    return tanh(matmul(in, variable(graph, "w", glorot_uniform(graph, {32, 32}))));
  }
  Callable start(const SessionOptions& options = {}) const {
    Session session(graph, options);
    session.initialize();
    return session.prepare({x}, {loss, train});
  }
  static Tensor batch(int64_t rows) { return Tensor({rows, 32}, std::vector(rows * 32, 0.25F)); }

  Graph graph;
  Output x = placeholder(graph, DType::kFloat32, {-1, 32});
  Output loss = reduce_mean(square(layer(layer(x, "first"), "second")));
  Operation train = Sgd().minimize(loss);
};

void expect_sums(const Profile& profile) {
  for (const By by : {By::kOperation, By::kType, By::kKernel}) {
    const std::vector<Profile::Row> rows = profile.rows(by);
    EXPECT_TRUE(std::ranges::is_sorted(rows, std::greater(), &Profile::Row::seconds));
    double total = 0;
    for (const Profile::Row& row : rows) {
      total += row.seconds;
      EXPECT_GE(row.seconds, -1e-12) << row.name;
      EXPECT_LE(row.estimated_seconds, by == By::kKernel ? 0 : row.seconds + 1e-12) << row.name;
    }
    EXPECT_NEAR(total, profile.seconds(), 1e-9);
  }
}

// The timed events of a trace, having checked that those of a thread nest, as viewers demand.
std::vector<nlohmann::json> events_of(const Profile& profile) {
  const nlohmann::json trace = nlohmann::json::parse(profile.trace());
  std::vector<nlohmann::json> events;
  std::map<int, std::vector<int64_t>> open_ends;
  for (const nlohmann::json& event : trace.at("traceEvents")) {
    if (event.at("ph") != "X") continue;
    const int64_t start = std::llround(event.at("ts").get<double>() * 1000);
    const int64_t end = start + std::llround(event.at("dur").get<double>() * 1000);
    std::vector<int64_t>& ends = open_ends[event.at("tid").get<int>()];
    while (!ends.empty() && ends.back() <= start) ends.pop_back();
    EXPECT_TRUE(ends.empty() || end <= ends.back()) << event;
    ends.push_back(end);
    events.push_back(event);
  }
  return events;
}

TEST(Profile, CountsEachOperationOnEachBackEnd) {
  for (const Backend backend : {Backend::kCpu, Backend::kReference}) {
    const Network network;
    Callable step = network.start({.backend = backend}), twin = network.start({.backend = backend});
    const Tensor batch = Network::batch(16);
    float loss = 0, unobserved = 0;
    const Profile three = profile([&] {
      for (int i = 0; i < 3; ++i) loss = step(batch)[0].item<float>();
    });
    for (int i = 0; i < 3; ++i) unobserved = twin(batch)[0].item<float>();

    EXPECT_EQ(loss, unobserved);
    EXPECT_EQ(three.runs(), 3);
    EXPECT_EQ(row_named(three, "(planning)").calls, 1);
    EXPECT_EQ(row_named(three, "first/MatMul").calls, 3);
    EXPECT_EQ(row_named(three, "second/Tanh").type, "Tanh");
    // 2 forward and 3 backward. For the reference, each backward one's transpose is a kernel too.
    EXPECT_EQ(row_named(three, "MatMul", By::kType).calls, backend == Backend::kCpu ? 15 : 24);
    expect_sums(three);
  }
}

TEST(Profile, SaysWhichTimesAreSharesOfAFusedKernel) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat32, {-1});
  Callable call = Session(g).prepare({x}, {-exp(x)});
  const Profile once = profile([&] { call(Tensor::zeros(DType::kFloat32, {1000})); });
  const Profile::Row slow = row_named(once, "Exp"), quick = row_named(once, "Neg");
  EXPECT_GT(slow.seconds, quick.seconds);
  EXPECT_EQ(slow.estimated_seconds, slow.seconds);
  EXPECT_NEAR(row_named(once, "Exp, Neg", By::kKernel).seconds, slow.seconds + quick.seconds,
              1e-12);
}

TEST(Profile, ChargesACustomOpAndNotTheLoopAroundIt) {
  register_op({.type = "Nap",
               .infer = [](const Outputs&, const Attrs&) -> std::vector<TensorType> {
                 return {{DType::kInt32, Shape()}};
               },
               .compute =
                   [](const std::vector<Tensor>& inputs, const Attrs&) {
                     std::this_thread::sleep_for(std::chrono::milliseconds(1));
                     return inputs;
                   }});
  const Graph g;
  const Outputs end =
      while_loop([](const Outputs& s) { return s[0] < 4; },
                 [&](const Outputs& s) { return Outputs{g.add("Nap", {s[0]}).output(0) + 1}; },
                 {constant(g, 0)});
  Session session(g);
  const auto start = std::chrono::steady_clock::now();
  const Profile once = profile([&] { session.run(end[0]); });
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  const Profile::Row nap = row_named(once, "Nap", By::kType);
  EXPECT_EQ(nap.calls, 4);
  EXPECT_GE(nap.seconds, 0.004);
  EXPECT_LE(once.seconds(), elapsed.count()) << "nothing is counted twice";
  expect_sums(once);
  events_of(once);
}

TEST(Profile, FollowsTheBlocksOfALargeBatchOntoOtherThreads) {
  const Network network;
  Callable step = network.start({.threads = 3});
  const Tensor batch = Network::batch(100'000);
  step(batch);
  ASSERT_THAT(step.explain(), HasSubstr("blocks of"));
  const int64_t blocks = std::stoi(step.explain().substr(step.explain().find("each of ") + 8));

  const Profile once = profile([&] { step(batch); });
  EXPECT_THAT(row_named(once, "first/MatMul").calls, testing::AnyOf(blocks, blocks + 1));
  EXPECT_EQ(row_named(once, "(planning)").calls, 0);
  expect_sums(once);
  events_of(once);
}

TEST(Profile, ListsEagerOperationsByType) {
  const Graph g = Graph::eager();
  Output x = constant(g, Tensor({2}, {1.0F, 2.0F}));
  const Profile steps = profile([&] {
    for (int i = 0; i < 5; ++i) x = tanh(x);
  });
  EXPECT_EQ(row_named(steps, "Tanh").calls, 5);
}

TEST(Profile, LeavesOutOtherThreads) {
  const Network network;
  Callable step = network.start();
  const Profile nothing = profile([&] { std::thread([&] { step(Network::batch(2)); }).join(); });
  EXPECT_THAT(nothing.rows(), testing::IsEmpty());
  EXPECT_THAT(nothing.table(), HasSubstr("for 0 runs"));
  EXPECT_THAT(events_of(nothing), testing::IsEmpty());
}

TEST(Profile, TracesEveryKernelWithinItsRunUpToALimit) {
  const Network network;
  Callable step = network.start();
  const auto work = [&] { step(Network::batch(4)); };
  work();
  const Profile whole = profile(work), cut = profile(work, {.most_events = 2});

  int64_t calls = 0;
  for (const Profile::Row& row : whole.rows(By::kKernel)) calls += row.calls;
  const std::vector<nlohmann::json> events = events_of(whole);
  ASSERT_EQ(std::ssize(events), calls);
  EXPECT_EQ(events[0].at("name"), "run");
  EXPECT_NEAR(events[0].at("dur").get<double>(), whole.seconds() * 1e6, 0.002);
  EXPECT_THAT(events[1].at("name").get<std::string>(), HasSubstr("first/"));

  EXPECT_EQ(events_of(cut).size(), 2);
  EXPECT_THAT(cut.trace(), HasSubstr(fmt::format("{} more events", calls - 2)));
  EXPECT_EQ(cut.rows().size(), whole.rows().size());
  EXPECT_THAT(whole.table(By::kType, 1),
              HasSubstr(fmt::format("  {} more\n", whole.rows(By::kType).size() - 1)));
}

TEST(Profile, OutlivesItsGraphAndEscapesItsNames) {
  const Profile once = profile([] {
    const Graph g;
    const Output x = placeholder(g, DType::kFloat32);
    Session(g).run(g.add("Exp", {x}, {}, "é\"\\\xff").output(0), {{x, 1.0F}});
  });
  const std::string shown = R"(é"\\xff)";
  EXPECT_EQ(events_of(once).back().at("name"), shown);
  EXPECT_THAT(once.table(), HasSubstr(shown + " (Exp)"));
}

TEST(Profile, SurvivesErrorsAndRefusesMistakes) {
  const Graph g;
  const Output i = placeholder(g, DType::kInt32, {});
  Callable pick = Session(g).prepare({i}, {gather(ones(g, {3}), i)});
  EXPECT_TRUE(refuses([&] { profile([&] { pick(7); }); }, {"7"}));
  const Profile both = profile([&] {
    EXPECT_THROW(pick(7), Error);
    pick(1);
  });
  EXPECT_EQ(both.runs(), 2);
  expect_sums(both);

  EXPECT_TRUE(refuses([] { profile(nullptr); }, {"empty"}));
  EXPECT_TRUE(refuses([] { profile([] {}, {.most_events = -1}); }, {"most_events", "-1"}));
  EXPECT_TRUE(refuses([&] { both.table(By::kType, -2); }, {"most_rows", "-2"}));
  EXPECT_TRUE(refuses([] { profile([] { profile([] {}); }); }, {"already"},
                      Error::Code::kFailedPrecondition));
}

}  // namespace
}  // namespace ebb::test
