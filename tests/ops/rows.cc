// Turns the tables of rows into tests.
#include "ops/rows.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <string_view>
#include <utility>

#include "graph/registry.h"
#include "ops/row_runner.h"
#include "refusals.h"

namespace ebb::test {
namespace {

std::vector<Rows (*)()>& tables() {
  static std::vector<Rows (*)()> all;
  return all;
}

const std::map<std::string, Rows>& rows_by_op() {
  static const auto kByOp = [] {
    std::map<std::string, Rows> by_op;
    for (const auto make : tables()) {
      for (const Row& row : make()) by_op[row.op].push_back(row);
    }
    return by_op;
  }();
  return kByOp;
}

bool has_gradient(const OpDef& def) {
  return def.gradient.single != nullptr ||
         (def.gradient.several != nullptr && def.gradient.several != no_gradient);
}

/// A name that is not an op's is that of a function built from several.
bool is_differentiable(const std::string& name) {
  return std::ranges::none_of(
      builtin_ops(), [&](const OpDef* def) { return def->type == name && !has_gradient(*def); });
}

class RowsTest : public testing::Test {
 public:
  RowsTest(Rows rows, void (*check)(const Row&)) : rows_(std::move(rows)), check_(check) {}
  void TestBody() override { std::ranges::for_each(rows_, check_); }

 private:
  Rows rows_;
  void (*check_)(const Row&);
};

void add_test(const char* suite, const std::string& op, const Rows& rows,
              void (*check)(const Row&)) {
  testing::RegisterTest(suite, op.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                        [rows, check]() -> testing::Test* { return new RowsTest(rows, check); });
}

void add_tests() {
  for (const auto& [op, rows] : rows_by_op()) {
    add_test("Values", op, rows, check_values);
    Rows smooth = rows;
    std::erase_if(smooth, std::not_fn(suits_finite_differences));
    if (!smooth.empty() && is_differentiable(op)) {
      add_test("Gradients", op, smooth, check_finite_differences);
    }
  }
}

TEST(EveryOp, HasRowsAndSaysHowToDifferentiateIt) {
  for (const OpDef* def : builtin_ops()) {
    EXPECT_TRUE(def->gradient.exists()) << def->type << " has neither a gradient nor no_gradient";
    if (def->role == Role::kList || def->role == Role::kControl) continue;  // See tests/control.
    const auto rows = rows_by_op().find(std::string(def->type));
    if (rows == rows_by_op().end()) {
      ADD_FAILURE() << def->type << " has no rows";
    } else if (has_gradient(*def)) {
      EXPECT_TRUE(std::ranges::any_of(rows->second, suits_finite_differences))
          << def->type << " has no row that finite differences can judge";
    }
  }
}

}  // namespace

RowInput::RowInput(const Tensor& tensor, Kind how) : value(tensor), kind(how) {}
RowInput::~RowInput() = default;

RowInput indices(int64_t value) { return {longs(value), RowInput::Kind::kIndices}; }
RowInput indices(std::initializer_list<int64_t> values) {
  return {longs(values), RowInput::Kind::kIndices};
}
RowInput indices(const Shape& shape, std::initializer_list<int64_t> values) {
  return {longs(shape, values), RowInput::Kind::kIndices};
}
RowInput fixed(const Tensor& value) { return {value, RowInput::Kind::kFixed}; }

// These are not inline because tables of rows then compile several times as fast.
Row::Row(std::string type, std::string reason, std::initializer_list<RowInput> given,
         std::initializer_list<Tensor> expected)
    : Row(std::move(type), std::move(reason), given, expected, {}) {}
Row::Row(std::string type, std::string reason, std::initializer_list<RowInput> given,
         std::initializer_list<Tensor> expected, const RowOptions& how)
    : op(std::move(type)), why(std::move(reason)), inputs(given), outputs(expected), options(how) {}
Row::Row(const Row& other) = default;
Row& Row::operator=(const Row& other) = default;
Row::~Row() = default;

RowTable::RowTable(Rows (*make)()) { tables().push_back(make); }

std::vector<Backend> backends() {
  const char* setting = std::getenv("EBB_TEST_BACKEND");
  const std::string_view only = setting != nullptr ? setting : "";
  if (only == "reference") return {Backend::kReference};
  if (only == "cpu") return {Backend::kCpu};
  if (only == "cuda") return {Backend::kCuda};
  EXPECT_EQ(only, "") << "EBB_TEST_BACKEND must be reference, cpu or cuda";
  return {Backend::kReference, Backend::kCpu};
}

std::string name_of(Backend backend) {
  return backend == Backend::kCpu ? "cpu" : backend == Backend::kCuda ? "cuda" : "reference";
}

void expect_value(const Output& y, const Tensor& expected, const Feeds& feeds, double tolerance) {
  for (const Backend backend : backends()) {
    SCOPED_TRACE(y.name() + " on " + name_of(backend));
    Session session(y.graph(), {.backend = backend});
    session.initialize(feeds);
    expect_near(session.run(y, feeds), expected, tolerance);
  }
}

void expect_invalid(const std::function<void()>& action,
                    std::initializer_list<std::string_view> phrases) {
  EXPECT_TRUE(refuses(action, phrases));
}

}  // namespace ebb::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  ebb::test::add_tests();
  return RUN_ALL_TESTS();
}
