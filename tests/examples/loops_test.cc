// The examples that differentiate through loops.
#include <gmock/gmock.h>

#include <iterator>
#include <sstream>
#include <vector>

#include "examples/run_example.h"

namespace {

TEST(Examples, OdeFitRecoversTheRates) {
  const std::string output = run_example("ode_fit").output, label = "fitted rates";
  ASSERT_THAT(output, testing::HasSubstr(label));
  std::istringstream rest(output.substr(output.find(label) + label.size()));
  EXPECT_THAT(std::vector(std::istream_iterator<double>(rest), {}),
              testing::Pointwise(testing::DoubleNear(0.1), {1.5, 1.0, 3.0, 1.0}));
}

TEST(Examples, CartPoleLearnsToBalance) {
  EXPECT_THAT(run_example("cart_pole").output,
              testing::AllOf(testing::StartsWith("untrained, 0% of the poles"),
                             testing::HasSubstr("\ntrained, 100% of the poles")));
}

}  // namespace
