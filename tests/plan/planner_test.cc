// What each pass makes of small programs. That the results stay right is agreement_test's job.
#include "plan/planner.h"

#include <gtest/gtest.h>

#include "backends/reference/reference.h"
#include "ir/builder.h"
#include "plan/dag.h"

namespace ebb::plan {
namespace {

using ir::Reduction;
using ir::Value;

class Planner : public testing::Test {
 protected:
  Value input(const ir::Dims& dims) { return builder_.input(DType::kFloat32, dims); }
  Value number(double value) { return builder_.full(DType::kFloat32, {}, value); }
  void assign(Value variable, Value value) {
    builder_.program.assignments.push_back({variable.node().as<ir::Input>()->index, value.id});
  }

  // The primitives of each kernel in order: "mul add | matmul".
  std::string kernels(const std::vector<Value>& results, const Target& target = {}) {
    ir::Program program = builder_.program;
    for (const Value result : results) program.results.push_back(result.id);
    prune(program);
    schedule_ = make_schedule(std::move(program), reference::evaluate, target);
    std::string text;
    for (const Group& group : schedule_.kernels) {
      if (!text.empty()) text += " |";
      for (const ir::Id id : group.nodes) text += ' ' + schedule_.program[id].name();
    }
    return text.substr(1);
  }
  const Schedule& schedule() const { return schedule_; }

 private:
  ir::Builder builder_;
  Schedule schedule_;
};

TEST_F(Planner, FoldsConstantsAndMergesEqualExpressions) {
  const Value x = input({4}), y = input({4});
  EXPECT_EQ(kernels({x * sqrt(number(2) + 2.5)}), "mul");
  EXPECT_EQ(kernels({exp(x * y) / exp(y * x)}), "mul exp div");
}

TEST_F(Planner, DropsOnlyWhatIeeeAllows) {
  const Value x = input({4});
  EXPECT_EQ(kernels({exp(-(-(x * 1)) / 1 - 0)}), "exp");
  EXPECT_EQ(kernels({x / 4}), "mul");
  EXPECT_EQ(kernels({x / 3}), "div");  // 1/3 is not exact.
  EXPECT_EQ(kernels({x * 0}), "mul");  // x may be infinite.
  EXPECT_EQ(kernels({x - x}), "sub");
  EXPECT_EQ(kernels({x + 0}), "add");  // x may be -0.
}

TEST_F(Planner, ComputesBeforeItBroadcasts) {
  const Value x = input({100, 8});
  EXPECT_EQ(kernels({x * exp(broadcast(input({8}), {100, 8}))}), "exp | mul");
  EXPECT_EQ(schedule().kernels[0].size, 8);
}

TEST_F(Planner, ContractsOnlyAProductThatNothingElseUses) {
  const Value x = input({4}), product = x * input({4});
  EXPECT_EQ(kernels({product + x}), "mul_add");
  EXPECT_EQ(kernels({product + x, product}), "mul add");
}

TEST_F(Planner, FusesARowWiseFormulaAfterItsProduct) {
  const Value logits = matmul(input({32, 20}), input({20, 10})) + input({10});
  const Value weights = exp(logits - reduce(Reduction::kMax, logits, {1}, true));
  const Value softmax = weights / reduce(Reduction::kSum, weights, {1}, true);
  EXPECT_EQ(kernels({softmax, reduce(Reduction::kSum, softmax, {0})}),
            "matmul add reduce_max sub exp reduce_sum div reduce_sum");
  EXPECT_EQ(schedule().arena_bytes, 0);
}

TEST_F(Planner, EndsAGroupAtAColumnSumOrATranspose) {
  const Value x = exp(input({6, 6}));
  EXPECT_EQ(kernels({x - reduce(Reduction::kSum, x, {0})}), "exp reduce_sum | sub");
  EXPECT_EQ(kernels({x - transpose_matrices(x)}), "exp | sub");
}

TEST_F(Planner, ReusesTheArena) {
  const Value w = input({16, 16});
  Value h = input({64, 16});
  for (int layer = 0; layer < 20; ++layer) h = exp(matmul(h, w));
  kernels({h});
  EXPECT_EQ(schedule().arena_bytes, 2 * 64 * 16 * 4);
}

TEST_F(Planner, ComputesTheDensePartsOfAConcatInTheirPlaces) {
  const Value a = exp(input({16, 16})), b = sqrt(input({16, 16}));
  const auto arena_for = [&](int axis, bool in_place) {
    kernels({log(ir::concat({a, b}, axis))}, {.concat_in_place = in_place});
    return schedule().arena_bytes / (16 * 16 * 4);
  };
  EXPECT_EQ(arena_for(0, true), 2);
  EXPECT_EQ(arena_for(1, true), 4);
  EXPECT_EQ(arena_for(0, false), 4);
}

TEST_F(Planner, AssignsInPlaceAfterEveryReaderAndCheck) {
  const Value w = input({4, 4}), x = input({4, 4});
  assign(w, w - x);
  check(x > 0, x, "not positive");
  EXPECT_EQ(kernels({matmul(x, w)}), "less | check | matmul | sub");
  EXPECT_TRUE(schedule().commits.empty());
}

TEST_F(Planner, CommitsOneSideOfASwapAtTheEnd) {
  const Value a = input({4}), b = input({4});
  assign(a, b);
  assign(b, a);
  EXPECT_EQ(kernels({}), "identity identity");
  EXPECT_EQ(schedule().commits.size(), 1);
}

TEST_F(Planner, NeverWritesOverWhatItReadsOutOfStep) {
  const Value w = input({4, 4});
  assign(w, w + transpose_matrices(w));
  EXPECT_EQ(kernels({}), "add");
  EXPECT_EQ(schedule().commits.size(), 1);
}

TEST_F(Planner, JoinsScattersSoThatTheyStayInPlace) {
  const Value table = input({100, 4}), rows = input({2, 4});
  const Value a = cast(input({2}), DType::kInt64), b = cast(input({2}), DType::kInt32);
  assign(table, scatter_add(scatter_add(table, a, rows), b, rows));
  EXPECT_TRUE(kernels({}).ends_with("copy | scatter"));
  EXPECT_LT(schedule().arena_bytes, 100 * 4 * 4);
}

TEST_F(Planner, JoinsShallowProductsAndAccumulatesDeepOnes) {
  const auto sum_of_three = [&](int64_t depth) {
    const auto term = [&] {
      return matmul(transpose_matrices(input({depth, 32})), input({depth, 32}));
    };
    const Value first = term(), two = first + term();
    return two + term();
  };
  EXPECT_EQ(kernels({sum_of_three(4)}), "copy | copy | matmul");
  EXPECT_EQ(kernels({sum_of_three(64)}), "matmul | matmul add | matmul add");
  EXPECT_EQ(schedule().arena_bytes, 32 * 32 * 4);
}

TEST_F(Planner, JoinsManyTinyProductsAndSumsTheSameRowsOnce) {
  std::optional<Value> dw, db;
  for (int step = 0; step < 8; ++step) {
    const Value x = input({8, 3}), dy = input({8, 4});
    const Value product = matmul(transpose_matrices(x), dy), sum = reduce(Reduction::kSum, dy, {0});
    dw = dw ? *dw + product : product;
    db = db ? *db + sum : sum;
  }
  EXPECT_EQ(kernels({dw.value(), db.value()}), "copy | copy | matmul | reduce_sum");
}

TEST_F(Planner, FusesThinProductsWithWhatComesBeforeThem) {
  const Value x = input({8, 1}), columns = ir::concat({x, sqrt(x)}, 1);
  const Value y = matmul(exp(matmul(columns, input({2, 16}))), input({16, 2}));
  const Value difference = slice(y, 1, 0, 1) - slice(y, 1, 1, 1);
  EXPECT_EQ(kernels({difference}, {.most_expanded_elements = 128}),
            "sqrt mul mul_add exp mul reduce_sum mul reduce_sum sub");
  EXPECT_EQ(kernels({difference}, {.most_expanded_elements = 127}),
            "sqrt | copy | matmul exp | matmul | sub");
  EXPECT_EQ(kernels({y}, {.most_expanded_elements = 128}), "sqrt mul mul_add exp | matmul");
}

TEST_F(Planner, CopiesAConcatOfConcatsOnce) {
  const auto pair = [&] { return ir::concat({input({4, 1}), input({4, 2})}, 1); };
  const Value first = pair(), both = ir::concat({first, pair()}, 0);
  EXPECT_EQ(kernels({both}), "copy");
  EXPECT_EQ(kernels({both, first}), "copy | copy");
}

TEST_F(Planner, StoresOneSlopeInPlaceOfWhatItIsMadeFrom) {
  const Value x = exp(input({128, 128})), gate = sqrt(x), w = input({128, 128});
  const Value later = matmul(matmul(x * gate, w), w);
  EXPECT_EQ(kernels({later * (gate / x)}), "exp sqrt mul div | matmul | matmul mul");
}

TEST_F(Planner, CopiesHeadsStraightToTheirPlace) {
  const auto heads = [&] { return reshape(transpose(input({2, 5, 3}), {1, 0, 2}), {5, 6}); };
  EXPECT_EQ(kernels({ir::concat({heads(), heads()}, 1)}), "copy");
}

TEST_F(Planner, BundlesSmallNeighboursUnlessOneNeedsTheOtherFinished) {
  const Value a = input({4}), b = input({4}), first = exp(a), second = sqrt(b);
  EXPECT_EQ(kernels({first, second}), "exp sqrt");
  EXPECT_EQ(kernels({first, sqrt(input({5}))}), "exp | sqrt");
  const Value backward = log(reverse(b, 0));
  assign(b, second);
  EXPECT_EQ(kernels({backward}), "log | sqrt");
}

TEST_F(Planner, LaysOutASharedTransposedWeightOnce) {
  const Value w = transpose_matrices(input({8, 8}));
  EXPECT_EQ(kernels({matmul(matmul(matmul(input({2, 8}), w), w), w)}),
            "identity | matmul | matmul | matmul");
}

TEST_F(Planner, RecomputesCheapValuesRatherThanKeepThem) {
  const Value x = exp(input({256, 256})), w = input({256, 256}), square = x * x;
  const Value later = matmul(matmul(sqrt(square), w), x);
  EXPECT_EQ(kernels({later * square}), "exp mul sqrt | matmul | matmul mul mul");
}

TEST_F(Planner, MasksAndSumsAPooledGradientBeforeSpreadingIt) {
  const ir::Dims whole{2, 4, 4, 3};
  const Value image = input(whole), dy = input({2, 2, 2, 3});
  const ir::Window window{{2, 2}, {2, 2}, {1, 1}, {0, 0}};
  const Value spread = ir::pool({ir::Pool::Mode::kMaxSpread, window}, {image, dy}, whole);
  const Value dx = select(image > 0, spread, 0);
  EXPECT_EQ(kernels({dx, reduce(Reduction::kSum, dx, {0, 1, 2})}),
            "pool | less select reduce_sum | pool");
}

TEST(Dag, RefusesAMergeThatWouldCloseACycle) {
  Dag dag(3);
  dag.add_edge(0, 1);
  dag.add_edge(1, 2);
  dag.add_edge(0, 2);
  EXPECT_FALSE(dag.merge(0, 2));
  EXPECT_TRUE(dag.merge(1, 2));
  EXPECT_TRUE(dag.merge(0, 2));
}

TEST(Dag, ReordersAroundAMerge) {
  Dag dag(4);
  dag.add_edge(0, 1);
  dag.add_edge(2, 3);
  dag.add_edge(0, 3);
  ASSERT_TRUE(dag.merge(0, 3));
  EXPECT_LT(dag.position(2), dag.position(3));
  EXPECT_LT(dag.position(3), dag.position(1));
}

}  // namespace
}  // namespace ebb::plan
