// The physics-informed network and the adaptive filter.
#include <gmock/gmock.h>

#include <string>

#include "examples/run_example.h"

namespace {

// What follows `label` on the line that starts with `line`.
double figure_on_line(const std::string& output, const std::string& line,
                      const std::string& label) {
  return std::stod(output.substr(output.find(label, output.find(line))).substr(label.size()));
}

TEST(Examples, PinnFindsTheExactSolution) {
  const Outcome run = run_example("pinn");
  ASSERT_EQ(run.status, 0) << run.output;
  EXPECT_GT(figure_on_line(run.output, "untrained", "error"), 0.1);
  EXPECT_LT(figure_on_line(run.output, "after L-BFGS", "error"), 1e-3);
}

TEST(Examples, AdaptiveFilterLearnsOneRoomAndThenAnother) {
  const Outcome run = run_example("adaptive_filter");
  ASSERT_EQ(run.status, 0) << run.output;
  EXPECT_GT(figure_on_line(run.output, "1.00 s", "by"), 50);
  EXPECT_LT(figure_on_line(run.output, "1.25 s", "by"), 20);
  EXPECT_GT(figure_on_line(run.output, "2.00 s", "by"), 50);
}

}  // namespace
