// Feeds, fetches and options: what is accepted, and what a refusal says.
#include <cmath>

#include "session/fixture.h"

namespace ebb::test {
namespace {

using Feeding = OnEachBackend;
EBB_ON_EACH_BACKEND(Feeding);

TEST_P(Feeding, MistakesSayWhatToDoAndLeaveTheSessionUsable) {
  const Output x = placeholder(g, DType::kFloat64, {2}, "x"), y = x * 2;
  const Tensor good = vector_of({1, 2});
  EXPECT_TRUE(refuses([&] { get(y); }, {"\"x\" float64[2]", "Add it to the feeds"}));
  EXPECT_TRUE(refuses(
      [&] {
        get(y, {{x, vector_of({1, 2, 3})}});
      },
      {"float64[3]", "\"x\" float64[2]", "-1"}));
  EXPECT_TRUE(refuses(
      [&] {
        get(y, {{x, good.cast(DType::kFloat32)}});
      },
      {"float32[2]", "cast()"}));
  EXPECT_TRUE(refuses([&] { get(y, {{x, Tensor()}}); }, {"holds nothing"}));
  EXPECT_TRUE(refuses([&] { get(y, {{x, good}, {x, good}}); }, {"fed twice"}));
  EXPECT_TRUE(refuses([&] { get(constant(Graph(), 1)); }, {"not in the graph"}));
  EXPECT_TRUE(refuses([&] { session.run("y"); }, {"\"y\""}, kNotFound));
  EXPECT_TRUE(refuses([&] { session.prepare({x}, {y})(good, good); }, {"1 feeds", "given 2"}));
  EXPECT_EQ(get(y, {{x, good}}), (Doubles{2, 4}));
}

TEST_P(Feeding, ScalarsConvertOnlyWithoutLoss) {
  const Output n = placeholder(g, DType::kInt32, {}), rate = placeholder(g, DType::kFloat32, {});
  EXPECT_EQ(get(n, {{n, 3.0}}), Doubles{3});
  EXPECT_EQ(get(rate, {{rate, 0.1}}), Doubles{0.1F});
  EXPECT_TRUE(refuses([&] { get(n, {{n, 3.5}}); }, {"3.5", "int32"}));
  EXPECT_TRUE(refuses([&] { get(n, {{n, int64_t{1} << 32}}); }, {"4294967296"}));
}

TEST_P(Feeding, NotAValueThatAShapeCameFrom) {
  const Output rows = constant(g, 2).named("rows"), table = zeros(g, {rows, 3});
  EXPECT_TRUE(refuses([&] { get(table, {{rows, 5}}); }, {"\"rows\"", "placeholder_with_default"}));
  const Output open = placeholder_with_default(constant(g, 2), {}),
               ones_column = ones(g, {open, 1});
  EXPECT_EQ(get(ones_column).size(), 2);
  EXPECT_EQ(get(ones_column, {{open, 5}}).size(), 5);
}

TEST_P(Feeding, OneOutputOfSeveral) {
  const Output x = placeholder(g, DType::kFloat64, {2});
  const Outputs parts = unstack(x);
  EXPECT_EQ(get(parts[0] + parts[1], {{x, vector_of({1, 2})}, {parts[0], 10.0}}), Doubles{12});
  EXPECT_EQ(get(parts[0] * 2, {{parts[0], 10.0}}), Doubles{20});
}

TEST_P(Feeding, ResultsMayBeFedBack) {
  const Output x = vector_placeholder(), n = placeholder(g, DType::kFloat64, {});
  Callable step = session.prepare({x, n}, {reverse(x, {0}) + n, n + 1});
  std::span<const Tensor> state = step(vector_of({1, 2, 3}), 10.0);
  state = step.run(state);
  state = step(Tensor::borrow({3}, state[0].values<double>().data()), state[1]);
  EXPECT_EQ(doubles_of(state[0]), (Doubles{36, 35, 34}));
  EXPECT_EQ(doubles_of(state[1]), Doubles{13});
}

TEST_P(Feeding, OneValueMayBeFetchedManyWays) {
  const Output x = vector_placeholder("x"), y = (x + 1).named("y");
  group_ops({y.op()});
  const std::vector<Tensor> got =
      session.run({y, "y", x, y.op(), "group"}, {{x, vector_of({1, 2})}});
  EXPECT_EQ(doubles_of(got[0]), (Doubles{2, 3}));
  EXPECT_EQ(doubles_of(got[1]), (Doubles{2, 3}));
  EXPECT_EQ(doubles_of(got[2]), (Doubles{1, 2}));
  EXPECT_FALSE(got[3].has_value() || got[4].has_value());
}

TEST_P(Feeding, StringsPassThrough) {
  using Words = std::vector<std::string>;
  const Output words = placeholder(g, DType::kString, {-1});
  const Output all = concat({constant(g, Tensor({1}, Words{"tide"})), words}, 0);
  for (const char* word : {"ebb", "tide", ""}) {
    EXPECT_EQ(session.run(reverse(all, {0}), {{words, Tensor({1}, Words{word})}})
                  .to_vector<std::string>(),
              (Words{word, "tide"}));
  }
}

TEST_P(Feeding, ManyShapesOutliveThePlanCache) {
  const Output x = vector_placeholder();
  Callable total = session.prepare({x}, {reduce_sum(x)});
  for (int round = 0; round < 2; ++round) {
    for (int n = 0; n < 300; ++n)
      ASSERT_EQ(total(vector_of(Doubles(n, 2)))[0].item<double>(), 2 * n);
  }
}

TEST_P(Feeding, ACallableOutlivesItsSession) {
  const Variable count = variable(g, "count", 0);
  session.initialize();
  Callable next = session.prepare({}, {count.assign_add(1)});
  EXPECT_TRUE(refuses([&] { next.explain(); }, {"Call it first"}, kFailedPrecondition));
  session = Session(g);
  next();
  EXPECT_EQ(next()[0].item<int32_t>(), 2);
  EXPECT_NE(next.explain().find("AssignAdd"), std::string::npos);
}

TEST_P(Feeding, TheMemoryLimitNamesTheLargestValue) {
  const Output x = vector_placeholder(), total = reduce_sum(cumsum(x, 0).named("running"));
  session = Session(g, {.backend = GetParam(), .memory_limit = 1 << 20});
  EXPECT_TRUE(refuses(
      [&] {
        get(total, {{x, vector_of(Doubles(200'000))}});
      },
      {"memory_limit is 1.0 MiB", "float64[200000]"}, kResourceExhausted));
  EXPECT_EQ(get(total, {{x, vector_of({1, 1})}}), Doubles{3});
}

TEST_P(Feeding, TheMemoryLimitHoldsForWhatAShapeIsComputedFrom) {
  const Output count = reduce_max(cumsum(ones(g, {1 << 20}, DType::kInt64), 0)) / (1 << 19);
  const Output y = fill(g, expand_dims(count, 0), 7.0);
  EXPECT_EQ(get(y), (Doubles{7, 7}));
  session = Session(g, {.backend = GetParam(), .memory_limit = 1 << 20});
  EXPECT_TRUE(refuses([&] { get(y); }, {"memory_limit is 1.0 MiB"}, kResourceExhausted));
}

TEST_P(Feeding, CheckNumericsNamesTheFirstOpAndTheElement) {
  const Output x = vector_placeholder("x"), y = sqrt((1 / x).named("inverse") - 5);
  session = Session(g, {.backend = GetParam(), .check_numerics = true});
  EXPECT_TRUE(refuses(
      [&] {
        get(y, {{x, vector_of({1, 0})}});
      },
      {"\"inverse\": it gave inf at [1]"}));
  EXPECT_TRUE(refuses([&] { get(y, {{x, vector_of({NAN})}}); }, {"Placeholder \"x\"", "nan"}));
  EXPECT_EQ(get(y, {{x, vector_of({0.2})}}), Doubles{0});
}

TEST(SessionOptions, AreChecked) {
  const Graph g;
  EXPECT_TRUE(refuses([&] { Session(g, {.threads = -1}); }, {"threads is -1"}));
  EXPECT_TRUE(refuses([&] { Session(g, {.memory_limit = -1}); }, {"memory_limit is -1"}));
}

// The driver reads the variable once, so this needs a process of its own.
TEST(SessionOptions, AskingForAGpuWhereThereIsNoneSaysWhy) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto ask = [] {
    setenv("CUDA_VISIBLE_DEVICES", "", /*replace=*/1);
    const bool refused = refuses([] { Session(Graph(), {.backend = Backend::kCuda}); },
                                 {"Cannot use GPU 0: "}, kUnavailable);
    std::exit(refused ? 0 : 1);
  };
  EXPECT_EXIT(ask(), testing::ExitedWithCode(0), "");
}

TEST_P(Feeding, OneOfManyFeedsMayBePartOfAResult) {
  const Outputs xs{vector_placeholder(), vector_placeholder(), vector_placeholder()};
  Callable step = session.prepare(xs, {xs[0] + 1, reverse(concat(xs, 0), {0}), xs[2] * 2});
  const Tensor a = vector_of({1, 2}), b = vector_of({3, 4}), c = vector_of({5, 6});
  const double* middle = step(a, b, c)[1].values<double>().data() + 1;
  EXPECT_EQ(doubles_of(step(a, c, Tensor::borrow({2}, middle))[1]), (Doubles{4, 5, 6, 5, 2, 1}));
}

}  // namespace
}  // namespace ebb::test
