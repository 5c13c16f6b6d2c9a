// What a program can rely on while it builds a graph, or runs an eager one.
#include <cfenv>

#include "guest/host.h"

namespace ebb::test {
namespace {

TEST(FloatMode, ChangesNoEagerResult) {
  const Tensor values({2, 3}, {0.1F, -2.7F, 1e-40F, 5.0F, 33.3F, 0.7F});
  const auto compute = [&] {
    const Output x = constant(Graph::eager(), values);
    const Output y = reduce_mean(gelu(x) * exp(x), 1);
    return std::pair(y.value().to_vector<float>(), gradient(y, x).value().to_vector<float>());
  };
  const auto expected = compute();
  for (const int rounding : {FE_UPWARD, FE_DOWNWARD}) {
    std::fesetround(rounding);
    const auto found = compute();
    std::fesetround(FE_TONEAREST);
    EXPECT_EQ(found, expected);
  }
}

Output nested_branches(const Output& x, int depth) {
  if (depth == 0) return x * x;
  return cond(
      x > 0, [&] { return Outputs{nested_branches(x, depth - 1)}; }, [&] { return Outputs{x}; })[0];
}

TEST(Limits, FunctionsNestAHundredDeep) {
  const Graph g;
  const Output x = placeholder(g, kF32, {});
  EXPECT_TRUE(refuses([&] { nested_branches(x, 101); }, {"nest at most 100 deep"}));
  EXPECT_EQ(g.operations().size(), 3);  // Those of the outermost `x > 0`.
  EXPECT_EQ(Session(g).run(nested_branches(x, 100), {{x, 3.0F}}).item<float>(), 9);
}

}  // namespace
}  // namespace ebb::test
