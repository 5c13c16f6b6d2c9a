// The gradients of gelu, silu and layer_norm, as seen from outside. Their rows check the values.
#include <gtest/gtest.h>

#include <set>
#include <string>

#include "ebb/ebb.h"

namespace ebb::test {
namespace {

TEST(Shortcuts, AddNoPlaceholdersOrUnusedOperations) {
  Graph graph;
  const Output x = placeholder(graph, DType::kFloat32, {2, 3}), one = constant(graph, 1.0F);
  const Output y = layer_norm(gelu(gelu(silu(x)), {.approximate = true}), one, one);
  std::set<std::string> used{y.op().name()};
  for (const Operation& op : graph.operations()) {
    for (const Output& input : op.inputs()) used.insert(input.op().name());
    EXPECT_EQ(op.type() == "Placeholder", op == x.op()) << op.name();
  }
  EXPECT_EQ(used.size(), graph.operations().size());
}

TEST(Shortcuts, LeaveTheGradientsOfTheOtherOutputsRight) {
  Graph graph;
  const Output x = constant(graph, Tensor(0.0));
  const Outputs outputs = silu(x).op().outputs();  // x * sigmoid(x), x and sigmoid(x).
  Session session(graph);
  const std::vector<Tensor> slopes =
      session.run({gradient(add_n(outputs), x), gradient(outputs[2], x)});
  EXPECT_EQ(slopes[0].values<double>()[0], 0.5 + 1 + 0.25);
  EXPECT_EQ(slopes[1].values<double>()[0], 0.25);
}

}  // namespace
}  // namespace ebb::test
