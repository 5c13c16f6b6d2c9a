#include "plan/bounds.h"

#include <gtest/gtest.h>

#include <limits>

#include "ir/builder.h"

namespace ebb::plan {
namespace {

TEST(Bounds, SettleOnlyWhatIsSure) {
  ir::Builder builder;
  const ir::Value row = reshape(builder.iota(8), {8, 1}), column = builder.iota(8);
  const ir::Value fed = builder.input(DType::kBool, {8, 8}), later = column > row;
  const ir::Value narrow = cast(column + 250, DType::kUInt8);
  const ir::Value large = cast(column, DType::kFloat32) + 1e9;
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const ir::Value listed = builder.constant(Tensor({8}, {0.0, 0.0, 0.0, 0.0, 1.0, nan, 2.0, 3.0}));
  const struct {
    const char* why;
    ir::Value mask;
    std::optional<bool> truth;  // In rows 0 to 3 and columns 4 to 7.
  } cases[] = {
      {"above the diagonal", later, true},
      {"its opposite", !later, false},
      {"off the diagonal", equal(row, column), false},
      {"a band that touches the corner", column - row <= 1, std::nullopt},
      {"a band that does not", -(row - column) < 1, false},
      {"reversed", reverse(column, 0) < row + 4, true},
      {"whatever is fed", (!later) & fed, false},
      {"whatever is fed, again", later | fed, true},
      {"depends on what is fed", later & fed, std::nullopt},
      {"either branch", not_equal(select(fed, column, column + 1), row), true},
      {"bytes wrap", cast(narrow, DType::kInt64) > row, std::nullopt},
      {"floats round", large > 1e9, std::nullopt},
      {"NaN is in no interval", listed > 0, std::nullopt},
      {"a constant", reverse(listed, 0) <= 0, true},
  };
  for (const auto& [why, mask, truth] : cases) {
    const ir::Value corner = slice(broadcast(mask, {8, 8}), {{0, 4}, {4, 4}, {1, 1}});
    const ir::Program& program = builder.program;
    EXPECT_EQ(settled_truth(program, program.base(corner.id), program.window(corner.id)), truth)
        << why;
  }
}

}  // namespace
}  // namespace ebb::plan
