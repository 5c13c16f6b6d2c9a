#include <array>

#include "backends/reference/reference.h"
#include "backends/values.h"

namespace ebb::test {
namespace {

class ReferenceExecutable : public testing::Test {
 protected:
  using Pair = std::array<float, 2>;

  std::unique_ptr<plan::Executable> compile() const { return backend_->compile(b_.program); }

  // `others` are the buffers after the two variables.
  void run(std::initializer_list<void*> others) {
    std::vector<std::byte*> buffers(plan::kFirstInput);
    for (void* buffer : {&first_, &second_}) buffers.push_back(static_cast<std::byte*>(buffer));
    for (void* buffer : others) buffers.push_back(static_cast<std::byte*>(buffer));
    compile()->run(buffers.data());
  }

  std::unique_ptr<plan::Backend> backend_ = reference::make_backend();
  ir::Builder b_;
  const ir::Value x_ = b_.input(DType::kFloat32, {2}), y_ = b_.input(DType::kFloat32, {2});
  Pair first_{1, 2}, second_{3, 4};
};

TEST_F(ReferenceExecutable, SwapsVariablesAndFetchesTheirOldValues) {
  b_.program.results = {x_.id, (x_ * x_ + y_).id};
  b_.program.assignments = {{0, y_.id}, {1, x_.id}};
  Pair old{}, sum{};
  run({&old, &sum});
  EXPECT_EQ((std::array{old, sum, first_, second_}),
            (std::array{Pair{1, 2}, Pair{4, 8}, Pair{3, 4}, Pair{1, 2}}));
}

TEST_F(ReferenceExecutable, ChangesNothingIfALaterCheckFails) {
  b_.program.assignments = {{0, (x_ + 1).id}};
  check(y_ < 4, y_, "too large");
  EXPECT_THROW(run({}), ir::Failure);
  EXPECT_EQ(first_, (Pair{1, 2}));
}

TEST_F(ReferenceExecutable, TakesNullForEmptyBuffers) {
  const ir::Value empty = b_.input(DType::kFloat32, {0, 2});
  b_.program.results = {empty.id, (x_ + reduce(ir::Reduction::kSum, empty, {0})).id};
  b_.program.assignments = {{2, empty.id}};
  Pair sum{};
  run({nullptr, nullptr, &sum});
  EXPECT_EQ(sum, first_);
}

TEST_F(ReferenceExecutable, HoldsOnlyWhatIsStillNeeded) {
  ir::Value chain = x_;
  for (int i = 0; i < 10; ++i) chain = chain * chain;
  b_.program.results = {chain.id};
  EXPECT_EQ(compile()->working_bytes(), 2 * sizeof(Pair));
  EXPECT_EQ(compile()->arena_bytes(), 0);
}

TEST_F(ReferenceExecutable, ExplainsEachNode) {
  b_.origin = 3;
  b_.program.results = {exp(x_ + y_).id};
  EXPECT_EQ(compile()->explain([](int32_t origin) { return fmt::format("op{}", origin); }),
            "add float32[2]  op3\nexp float32[2]  op3\n");
}

}  // namespace
}  // namespace ebb::test
