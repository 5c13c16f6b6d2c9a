// Runs that are cut into stages: shapes that depend on values, and custom ops.
#include <cmath>
#include <stdexcept>

#include "session/fixture.h"

namespace ebb::test {
namespace {

using Stages = OnEachBackend;
EBB_ON_EACH_BACKEND(Stages);

int tally_calls = 0;

// Gives its input repeated `times` times, and how many elements that makes. Throws at a 13.
Operation add_repeat(const Output& x, int64_t times) {
  [[maybe_unused]] static const bool kRegistered = [] {
    register_op({
        .type = "Repeat",
        .infer =
            [](const Outputs& in, const Attrs&) {
              if (in.at(0).dtype() != DType::kFloat64)
                throw Error(kInvalidArgument, "it takes float64.");
              return std::vector<TensorType>{{DType::kFloat64, {-1}}, {DType::kInt64, {}}};
            },
        .compute =
            [](const std::vector<Tensor>& in, const Attrs& attrs) {
              ++tally_calls;
              const int64_t count = std::get<int64_t>(attrs.at("times"));
              if (count < 0) return std::vector<Tensor>{Tensor(1), Tensor(1)};
              Doubles all;
              for (const double value : in[0].values<double>()) {
                if (value == 13) throw std::runtime_error("unlucky");
                all.insert(all.end(), count, value);
              }
              return std::vector<Tensor>{vector_of(all), Tensor(int64_t{std::ssize(all)})};
            },
        .stateful = true,
    });
    return true;
  }();
  return x.graph().add("Repeat", {x}, {{"times", times}});
}

TEST_P(Stages, FedShapesAndAxesMayChange) {
  const Output n = placeholder(g, DType::kInt32, {}), axis = placeholder(g, DType::kInt64, {});
  Callable sums = session.prepare({n, axis}, {reduce_sum(ones(g, {n + 1, 2}), axis)});
  EXPECT_EQ(doubles_of(sums(2, 0)[0]), (Doubles{3, 3}));
  EXPECT_EQ(doubles_of(sums(2, 1)[0]), (Doubles{2, 2, 2}));
  EXPECT_EQ(doubles_of(sums(0, 0)[0]), (Doubles{1, 1}));
  EXPECT_TRUE(refuses([&] { sums(2, 5); }, {"Sum", "axis 5"}));
  EXPECT_EQ(doubles_of(sums(2, 0)[0]), (Doubles{3, 3}));
}

TEST_P(Stages, ShapesMayComeFromDataAndVariables) {
  const Output x = vector_placeholder();
  const Output kept = gather_nd(x, nonzero(x > 0)), large = gather_nd(kept, nonzero(kept > 2));
  const Output slope = gradient(reduce_sum(large * large) + reduce_sum(kept), x);
  EXPECT_EQ(get(slope, {{x, vector_of({-1, 1, 3})}}), (Doubles{0, 1, 7}));
  EXPECT_EQ(get(slope, {{x, vector_of({4, 5, 3})}}), (Doubles{9, 11, 7}));
  EXPECT_EQ(get(slope, {{x, vector_of({0, 0, 0})}}), (Doubles{0, 0, 0}));

  const Variable n = variable(g, "n", 1);
  const Output grown = concat({range(g, 0, n), range(g, 0, n.assign_add(1))}, 0);
  session.initialize();
  EXPECT_EQ(get(grown), (Doubles{0, 0, 1}));
  EXPECT_EQ(get(grown), (Doubles{0, 1, 0, 1, 2}));
}

TEST_P(Stages, ADrawIsTheSameOnBothSidesOfACut) {
  const Output draw = random_uniform(g, {200}, DType::kFloat64);
  const Output counted = cast(size(nonzero(draw < 0.5)), DType::kFloat64);
  const Output difference = counted - reduce_sum(cast(draw < 0.5, DType::kFloat64));
  for (int run = 0; run < 3; ++run) EXPECT_EQ(get(difference), Doubles{0});
  Session counting(g);
  for (int run = 0; run < 3; ++run) counting.run(draw);
  EXPECT_EQ(get(draw), doubles_of(counting.run(draw)));
}

TEST_P(Stages, ACustomOpRunsOnceInARun) {
  const Output x = vector_placeholder(), doubled = x * 2;
  const Operation a = add_repeat(doubled, 2), b = add_repeat(doubled, 2);
  const Output y =
      concat({a.output(0) + b.output(0), doubled, ones(g, {b.output(1)}, DType::kFloat64)}, 0);
  tally_calls = 0;
  EXPECT_EQ(get(y, {{x, vector_of({3})}}), (Doubles{12, 12, 6, 1, 1}));
  EXPECT_EQ(tally_calls, 2);
  EXPECT_EQ(get(y, {{x, vector_of({3})}, {b.output(0), vector_of({1})}}), (Doubles{7, 7, 6, 1, 1}));
}

TEST_P(Stages, ACustomOpsMistakesAreNamedAndChangeNothing) {
  const Variable v = variable(g, "v", vector_of({11}));
  const Output y = add_repeat(v.assign_add({1.0}), 1).output(0);
  session.initialize();
  EXPECT_EQ(get(y), Doubles{12});
  EXPECT_TRUE(refuses([&] { get(y); }, {"Repeat \"Repeat\": unlucky"}));
  EXPECT_EQ(get(v), Doubles{12});
  EXPECT_TRUE(
      refuses([&] { get(add_repeat(v, -1).output(0)); }, {"gave int32[]", "promised float64[?]"}));
  EXPECT_TRUE(
      refuses([&] { add_repeat(constant(g, 1), 1); }, {"Repeat", "takes float64", "int32[]"}));
  EXPECT_TRUE(refuses([&] { register_op({.type = "Other"}); }, {"infer and compute"}));
}

TEST_P(Stages, AReadOfAFedVariableCrossesACut) {
  const Variable v = variable(g, "v", vector_of({1}));
  const Output seen = v.read(), twice = add_repeat(seen * 2, 2).output(0);
  EXPECT_EQ(get(twice, {{v, vector_of({5})}}), (Doubles{10, 10}));
  EXPECT_EQ(get(twice + seen, {{v, vector_of({5})}}), (Doubles{15, 15}));
}

TEST_P(Stages, CheckNumericsAllowsAnInfiniteConstantAcrossACut) {
  const Output mask = constant(g, vector_of({-HUGE_VAL, 1}));
  const Operation repeat = add_repeat(mask, 1);
  const Output y = maximum(mask, cast(repeat.output(1), DType::kFloat64));
  session = Session(g, {.backend = GetParam(), .check_numerics = true});
  EXPECT_EQ(get(y), (Doubles{2, 2}));
  EXPECT_TRUE(refuses([&] { get(repeat.output(0)); }, {"Repeat", "-inf at [0]"}));
}

TEST_P(Stages, AFedShapeMayBeRewrittenInPlace) {
  const Output sizes = placeholder(g, DType::kInt32, {2});
  Callable make = session.prepare({sizes}, {ones(g, sizes)});
  Tensor fed({2}, {1, 2});
  const std::span<int32_t> values = fed.mutable_values<int32_t>();
  EXPECT_EQ(make(fed)[0].shape(), (Shape{1, 2}));
  values[0] = 3;
  EXPECT_EQ(make(fed)[0].shape(), (Shape{3, 2}));
}

TEST_P(Stages, ARunMayHaveHundreds) {
  const Output x = vector_placeholder(), step = constant(g, 2.0);
  Output y = x;
  for (int i = 0; i < 300; ++i) y = add_repeat(y + step, 1).output(0) - 1;
  EXPECT_EQ(get(y, {{x, vector_of({0.5})}}), Doubles{300.5});
  EXPECT_EQ(get(y, {{x, vector_of({20})}}), Doubles{320});
}

}  // namespace
}  // namespace ebb::test
