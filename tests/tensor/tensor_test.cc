#include "ebb/tensor.h"

#include <array>

#include "tensor/access.h"
#include "tensor/fail.h"
#include "tensor/refusal.h"

namespace ebb::test {
namespace {

using Ints = std::vector<int32_t>;

Tensor three_by_two() { return {{3, 2}, {1, 2, 3, 4, 5, 6}}; }

TEST(Tensor, CopiesShareMemoryUntilOneIsWritten) {
  Tensor original = three_by_two(), copy = original;
  const int32_t* memory = original.values<int32_t>().data();
  EXPECT_EQ(copy.values<int32_t>().data(), memory);
  copy.mutable_values<int32_t>()[0] = 9;
  EXPECT_EQ(copy.to_vector<int32_t>(), (Ints{9, 2, 3, 4, 5, 6}));
  EXPECT_EQ(original.values<int32_t>()[0], 1);
  EXPECT_EQ(original.mutable_values<int32_t>().data(), memory) << "it is unshared again";
}

TEST(Tensor, ScalarsAndStringsAreValuesToo) {
  const Tensor number = 1.5, word = std::string("ebb");
  Tensor other_number = number, other_word = word;
  other_number.mutable_values<double>()[0] = 2;
  other_word.mutable_values<std::string>()[0] += " tide";
  EXPECT_EQ(number.item<double>(), 1.5);
  EXPECT_EQ(word.item<std::string>(), "ebb");
  EXPECT_EQ(other_word.item<std::string>(), "ebb tide");
}

TEST(Tensor, NeverWritesToBorrowedMemory) {
  std::array memory{1, 2, 3};
  Tensor borrowed = Tensor::borrow({3}, memory.data());
  const Tensor owned = TensorAccess::owned(borrowed), cast = borrowed.cast(DType::kInt32);
  memory[0] = 7;
  borrowed.mutable_values<int32_t>()[1] = 8;
  EXPECT_EQ(borrowed.to_vector<int32_t>(), (Ints{7, 8, 3}));
  EXPECT_EQ(memory[1], 2);
  EXPECT_EQ(owned.values<int32_t>()[0], 1);
  EXPECT_EQ(cast.values<int32_t>()[0], 1);
}

TEST(Tensor, RowsAndReshapeCopyNothing) {
  const Tensor whole = three_by_two();
  Tensor part = whole.rows(1, 3).reshape({-1, 1});
  EXPECT_EQ(part.shape(), Shape({4, 1}));
  EXPECT_EQ(part.values<int32_t>().data(), whole.values<int32_t>().data() + 2);
  part.mutable_values<int32_t>()[0] = 0;
  EXPECT_EQ(part.to_vector<int32_t>(), (Ints{0, 4, 5, 6}));
  EXPECT_EQ(whole.values<int32_t>()[2], 3);
}

TEST(Tensor, RecyclesOnlyMemoryThatNobodyElseSees) {
  Tensor tensor = three_by_two();
  const std::byte* memory = TensorAccess::data(tensor);
  EXPECT_EQ(TensorAccess::recycle(tensor, DType::kFloat64, {3}), memory);
  EXPECT_EQ(type_name(tensor.dtype(), tensor.shape()), "float64[3]");
  const Tensor held = tensor;
  EXPECT_NE(TensorAccess::recycle(tensor, DType::kFloat64, {3}), memory);
  memory = TensorAccess::data(tensor);
  EXPECT_NE(TensorAccess::recycle(tensor, DType::kFloat64, {4}), memory);
}

TEST(Tensor, IsIdenticalOnlyBitForBit) {
  EXPECT_TRUE(TensorAccess::identical(three_by_two(), three_by_two()));
  EXPECT_FALSE(TensorAccess::identical(three_by_two(), three_by_two().reshape({6})));
  EXPECT_FALSE(TensorAccess::identical(0.0, -0.0));
  EXPECT_FALSE(TensorAccess::identical(std::string("a"), std::string("b")));
}

TEST(Tensor, Prints) {
  const Tensor words({2}, std::vector<std::string>{"a", "\"b\"\n"});
  const std::pair<Tensor, const char*> cases[] = {
      {Tensor(), "(no tensor)"},
      {0.1F, "float32[] 0.1"},
      {uint8_t{65}, "uint8[] 65"},
      {three_by_two(), "int32[3,2] [[1, 2], [3, 4], [5, 6]]"},
      {three_by_two().rows(3, 3), "int32[0,2] []"},
      {Tensor({2}, std::vector{true, false}), "bool[2] [true, false]"},
      {Tensor(1.5).cast(DType::kBFloat16), "bfloat16[] 1.5"},
      {words.rows(1, 2), R"(string[1] ["\"b\"\n"])"},
      {Tensor::zeros(DType::kInt64, {1, 201}), "int64[1,201] [[0, 0, 0, ..., 0, 0, 0]]"},
  };
  for (const auto& [tensor, text] : cases) EXPECT_EQ(fmt::format("{}", tensor), text);
  EXPECT_EQ(readable_bytes(1023), "1023 bytes");
  EXPECT_EQ(readable_bytes(3 << 19), "1.5 MiB");
}

TEST(Tensor, SaysWhatIsWrong) {
  expect_refusals({
      {[] {
         Tensor({2, 2}, {1, 2, 3});
       },
       "A Tensor of shape [2,2] needs 4 values, but 3 were"},
      {[] { Tensor::zeros(DType::kBool, {-1}); }, "A Tensor needs every size"},
      {[] { Tensor::zeros(DType::kList, {1}); }, "A tensor cannot hold list."},
      {[] { Tensor::zeros(DType::kFloat64, {int64_t{1} << 50}); }, "Cannot allocate 8.0 PiB",
       Error::Code::kResourceExhausted},
      {[] { Tensor::zeros(DType::kString, {int64_t{1} << 50}); },
       "string[1125899906842624] does not fit", Error::Code::kResourceExhausted},
      {[] { Tensor::borrow<float>({2}, nullptr); },
       "Cannot borrow float32[2] from a null pointer."},
      {[] { Tensor().item<float>(); }, "This Tensor holds nothing"},
      {[] { three_by_two().item<int32_t>(); },
       "item() needs exactly one element, but this Tensor is int32[3,2]."},
      {[] { three_by_two().to_vector<float>(); }, "Cannot read int32[3,2] as float32."},
      {[] { three_by_two().rows(2, 4); }, "Cannot take rows 2 to 4 of int32[3,2]."},
      {[] { Tensor(1).rows(0, 0); }, "Cannot take rows 0 to 0 of int32[]."},
      {[] {
         three_by_two().reshape({4, -1});
       },
       "Cannot reshape int32[3,2], which has 6 elements, to [4,?]."},
      {[] {
         three_by_two().reshape({-1, -1});
       },
       "Cannot reshape"},
      {[] { three_by_two().cast(DType::kString); }, "Cannot cast int32[3,2] to string."},
  });
}

}  // namespace
}  // namespace ebb::test
