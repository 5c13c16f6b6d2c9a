#include "ir/builder.h"

#include "backends/values.h"

namespace ebb::ir {
namespace {

using test::reference_value;

std::string node_names(const Program& program) {
  std::string names;
  for (const Node& node : program.nodes) names += (names.empty() ? "" : " ") + node.name();
  return names;
}

TEST(Builder, SettlesEmptyTensorsAsMathematicsDoes) {
  Builder b;
  const auto ones = [&](const Dims& dims, DType dtype = DType::kFloat32) {
    return b.full(dtype, dims, 1);
  };
  const Value none = ones({0, 2}), indices = ones({0}, DType::kInt32);
  const Window point{{1, 1}, {1, 1}, {1, 1}, {0, 0}};
  const std::pair<Value, const char*> cases[] = {
      {exp(none) + ones({2}), "float32[0,2] []"},
      {reshape(transpose_matrices(none), {0}), "float32[0] []"},
      {slice(reverse(ones({3}), 0), 0, 3, 0), "float32[0] []"},
      {reduce(Reduction::kSum, none, {0}), "float32[2] [0, 0]"},
      {reduce(Reduction::kSum, none, {1}), "float32[0] []"},
      {reduce(Reduction::kProd, none, {0, 1}, true), "float32[1,1] [[1]]"},
      {reduce(Reduction::kMax, none, {0, 1}), "float32[] -inf"},
      {reduce(Reduction::kMin, indices, {0}), "int32[] 2147483647"},
      {reduce(Reduction::kMin, none < 0, {0, 1}), "bool[] true"},
      {reduce(Reduction::kMax, none < 0, {0, 1}), "bool[] false"},
      {scan(Reduction::kSum, none, 0), "float32[0,2] []"},
      {top_indices(ones({3}), 0), "int64[0] []"},
      {matmul(ones({1, 0}), none), "float32[1,2] [[0, 0]]"},
      {matmul(ones({1, 0}, DType::kInt32), ones({0, 1}, DType::kInt32)), "int32[1,1] [[0]]"},
      {matmul(ones({0, 1, 2}), ones({2, 3})), "float32[0,1,3] []"},
      {conv({Conv::Mode::kFilter, point}, ones({0, 1, 1, 1}), ones({0, 1, 1, 1}), {1, 1, 1, 1}),
       "float32[1,1,1,1] [[[[0]]]]"},
      {gather(ones({3, 2}), indices), "float32[0,2] []"},
      {gather(none, ones({}, DType::kInt32)), "float32[2] [0, 0]"},
      {scatter_add(ones({1, 2}), indices, none), "float32[1,2] [[1, 1]]"},
      {concat({none, ones({1, 2}), none}, 0), "float32[1,2] [[1, 1]]"},
      {concat({none, none}, 1), "float32[0,4] []"},
      {embed(none, {1, 2}, {{1, 0}, {0, 2}, {1, 1}}, 7), "float32[1,2] [[7, 7]]"},
      {factorize(Factorize::Mode::kDeterminant, ones({2, 0, 0})), "float32[2] [1, 1]"},
      {factorize(Factorize::Mode::kSolve, ones({0, 0}), none), "float32[0,2] []"},
  };
  for (const auto& [value, text] : cases) EXPECT_EQ(to_string(reference_value(value)), text);
  check_range(indices, 0, "index");
  for (const Node& node : b.program.nodes) {
    EXPECT_TRUE(node.size() > 0 || node.is<Constant>()) << node.name();
    for (const Id operand : node.operands) EXPECT_GT(b.program[operand].size(), 0) << node.name();
  }
}

TEST(Builder, JoinsViewsWhereStridesAllow) {
  Builder b;
  const Value x = b.input(DType::kFloat32, {4, 6}), turned = transpose_matrices(x);
  EXPECT_EQ(transpose_matrices(turned).id, x.id);
  EXPECT_EQ(reshape(reshape(x, {24}), {4, 6}).id, x.id);
  EXPECT_EQ(b.program.base(slice(reverse(turned, 0), 1, 1, 2).id), x.id);
  EXPECT_TRUE(b.program[b.program.base(reshape(turned, {24}).id)].is(Opcode::kIdentity));
}

TEST(Builder, ReducesEachRunOfAxesOnce) {
  Builder b;
  const Value x = reshape(b.iota(16), {2, 2, 2, 1, 2});
  const Value sums = reduce(Reduction::kSum, x, {4, 0, 2});
  EXPECT_EQ(to_string(reference_value(sums)), "int64[2,1] [[44], [76]]");
  EXPECT_EQ(node_names(b.program), "iota view reduce_sum reduce_sum view");
}

TEST(Builder, MultipliesBatchesAndIntegers) {
  Builder b;
  const Value x = reshape(b.iota(4), {2, 1, 2}), w = reshape(b.iota(4), {2, 2});
  EXPECT_EQ(to_string(reference_value(matmul(x, w))), "int64[2,1,2] [[[2, 3]], [[6, 11]]]");
  const Value product = matmul(cast(x, DType::kFloat32), cast(w, DType::kFloat32));
  EXPECT_EQ(to_string(reference_value(product)), "float32[2,1,2] [[[2, 3]], [[6, 11]]]");
}

TEST(Builder, ChecksIndicesAgainstALimitBeyondTheirDType) {
  Builder b;
  const auto run_check = [&](const Tensor& index, int64_t limit) {
    check_range(b.constant(index), limit, "index");
    reference_value({&b, b.program.size() - 1});
  };
  EXPECT_NO_THROW(run_check(uint8_t{200}, 256));
  EXPECT_NO_THROW(run_check(5, int64_t{1} << 32));
  EXPECT_THROW(run_check(int64_t{1} << 32, 5), Failure);
}

TEST(Prune, KeepsWhatResultsAssignmentsAndChecksNeed) {
  Builder b;
  const Value unused = b.input(DType::kFloat32, {2}), x = b.input(DType::kFloat32, {2});
  sqrt(unused + x);
  b.program.assignments = {{1, log(x).id}};
  check(x < abs(x), x, "not negative");
  b.program.results = {exp(x).id};
  log1p(x);
  prune(b.program);

  const Program& program = b.program;
  EXPECT_EQ(node_names(program), "input log abs less check exp");
  EXPECT_EQ(program.inputs, 2);
  EXPECT_EQ(program[0].as<Input>()->index, 1);
  EXPECT_EQ(program[4].operands, (std::vector<Id>{3, 0}));
  EXPECT_EQ(program.assignments[0].value, 1);
  EXPECT_EQ(program.results[0], 5);
}

}  // namespace
}  // namespace ebb::ir
