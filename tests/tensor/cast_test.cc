#include <gtest/gtest.h>

#include <cmath>

#include "ebb/tensor.h"
#include "tensor/elements.h"

namespace ebb {
namespace {

TEST(Cast, SaturatesFloatsAndWrapsIntegers) {
  const Tensor floats({6}, {-1.9, 1.9, 300.0, -1e300, 0x1p63, std::nan("")});
  const Tensor integers({3}, {int64_t{-1}, int64_t{256}, int64_t{1} << 31});
  const std::pair<Tensor, const char*> cases[] = {
      {floats.cast(DType::kUInt8), "uint8[6] [0, 1, 255, 0, 255, 0]"},
      {floats.cast(DType::kInt32), "int32[6] [-1, 1, 300, -2147483648, 2147483647, 0]"},
      {floats.cast(DType::kInt64),
       "int64[6] [-1, 1, 300, -9223372036854775808, 9223372036854775807, 0]"},
      {integers.cast(DType::kUInt8), "uint8[3] [255, 0, 0]"},
      {integers.cast(DType::kInt32), "int32[3] [-1, 256, -2147483648]"},
      {integers.cast(DType::kBool).cast(DType::kFloat32), "float32[3] [1, 1, 1]"},
      {Tensor({3}, {-0.0F, 0.1F, NAN}).cast(DType::kBool), "bool[3] [false, true, true]"},
  };
  for (const auto& [tensor, text] : cases) EXPECT_EQ(to_string(tensor), text);
}

TEST(Cast, GivesHalvesTheirStandardBits) {
  struct Case {
    double x;
    uint16_t float16, bfloat16;
  };
  const Case cases[] = {
      {1, 0x3C00, 0x3F80},      {-0.0, 0x8000, 0x8000},     {65504, 0x7BFF, 0x4780},
      {65520, 0x7C00, 0x4780},  {0x1p-24, 0x0001, 0x3380},  {0x1p-133, 0x0000, 0x0001},
      {-1e300, 0xFC00, 0xFF80}, {INFINITY, 0x7C00, 0x7F80}, {NAN, 0x7E00, 0x7FC0}};
  for (const Case& c : cases) {
    EXPECT_EQ(convert<Float16>(c.x).bits, c.float16) << c.x;
    EXPECT_EQ(convert<BFloat16>(c.x).bits, c.bfloat16) << c.x;
  }
  EXPECT_TRUE(std::isnan(widen(Float16{0x7C01})));
  EXPECT_EQ(widen(Float16{0xFC00}), -INFINITY);
}

template <class Half>
void expect_nearest_with_ties_to_even(uint16_t largest) {
  for (uint16_t bits = 0; bits < largest; ++bits) {
    const double low = widen(Half{bits}), high = widen(Half{static_cast<uint16_t>(bits + 1)});
    const double middle = (low + high) / 2;
    ASSERT_EQ(convert<Half>(low).bits, bits);
    ASSERT_EQ(convert<Half>(std::nextafter(middle, low)).bits, bits);
    ASSERT_EQ(convert<Half>(middle).bits, bits + bits % 2);
    ASSERT_EQ(convert<Half>(std::nextafter(middle, high)).bits, bits + 1);
  }
}

TEST(Cast, RoundsToTheNearestOfEveryHalf) {
  expect_nearest_with_ties_to_even<Float16>(0x7BFF);
  expect_nearest_with_ties_to_even<BFloat16>(0x7F7F);
}

}  // namespace
}  // namespace ebb
