#include <cmath>
#include <limits>
#include <numbers>

#include "backends/values.h"

namespace ebb::test {
namespace {

using enum ir::Opcode;
using std::numbers::e, std::numbers::egamma, std::numbers::ln2, std::numbers::pi;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kZeta3 = 1.2020569031595943;

Tensor apply_opcode(ir::Opcode opcode, const Tensor& a, const Tensor& b) {
  ir::Builder builder;
  std::vector<ir::Operand> operands{builder.constant(a), builder.constant(b)};
  if (ir::info(opcode).arity == 1) operands.pop_back();
  return reference_value(ir::map(opcode, operands));
}

struct RealCase {
  ir::Opcode opcode;
  double a, b, result;
};

// clang-format off
constexpr RealCase kRealCases[] = {
    {kNeg, 0, 0, -0.0},           {kAbs, -0.0, 0, 0},            {kSign, -3, 0, -1},
    {kSign, kNaN, 0, kNaN},       {kAdd, 1, 2, 3},               {kSub, kInf, kInf, kNaN},
    {kMul, -2, 3, -6},            {kDiv, -1, 0, -kInf},          {kFloorDiv, -7, 2, -4},
    {kFloorMod, -7, 2, 1},        {kFloorMod, 7, -2, -1},        {kFloorMod, 1, 0, kNaN},
    {kPow, -2, 3, -8},            {kPow, kNaN, 0, 1},            {kPow, -2, 0.5, kNaN},
    {kMax, 1, 2, 2},              {kMax, kNaN, 1, kNaN},         {kMax, 1, kNaN, kNaN},
    {kMin, 1, 2, 1},              {kMin, kNaN, 1, kNaN},         {kMin, 1, kNaN, kNaN},
    {kMulNoNan, kInf, 0, 0},      {kMulNoNan, 0, kInf, kNaN},    {kXdivy, 0, 0, 0},
    {kXdivy, 1, 4, 0.25},         {kFloor, -0.5, 0, -1},         {kCeil, -0.5, 0, -0.0},
    {kRound, 2.5, 0, 2},          {kRound, 3.5, 0, 4},           {kSqrt, 2.25, 0, 1.5},
    {kExp, 1, 0, e},              {kExpm1, 1e-20, 0, 1e-20},     {kExpm1, 1, 0, e - 1},
    {kLog, 2, 0, ln2},            {kLog, 0, 0, -kInf},           {kLog1p, 1, 0, ln2},
    {kSin, pi / 6, 0, 0.5},       {kCos, pi / 3, 0, 0.5},        {kTan, pi / 4, 0, 1},
    {kAsin, 0.5, 0, pi / 6},      {kAcos, 0.5, 0, pi / 3},       {kAtan, 1, 0, pi / 4},
    {kAtan2, 1, -1, 0.75 * pi},   {kSinh, ln2, 0, 0.75},         {kCosh, ln2, 0, 1.25},
    {kTanh, ln2, 0, 0.6},         {kAsinh, 0.75, 0, ln2},        {kAcosh, 1.25, 0, ln2},
    {kAtanh, 0.6, 0, ln2},        {kSigmoid, ln2, 0, 2.0 / 3},   {kSigmoid, -ln2, 0, 1.0 / 3},
    {kSigmoid, -kInf, 0, 0},      {kSigmoid, 1000, 0, 1},        {kErf, -kInf, 0, -1},
    {kErfc, -kInf, 0, 2},         {kLgamma, 3, 0, ln2},          {kLgamma, -1, 0, kInf},
    {kDigamma, 1, 0, -egamma},    {kDigamma, 0, 0, kNaN},        {kDigamma, -2, 0, kNaN},
    {kDigamma, -0.75, 0, 4.0 / 3 - egamma - pi / 2 - 3 * ln2},
    {kPolygamma, 0, 0.5, -egamma - 2 * ln2},
    {kPolygamma, 1, 1, pi * pi / 6},
    {kPolygamma, 2, 1, -2 * kZeta3},
    {kPolygamma, 3, 0.5, pi * pi * pi * pi},
    {kPolygamma, 1, -0.5, pi * pi / 2 + 4},
    {kPolygamma, 2, -0.5, 16 - 14 * kZeta3},
    {kPolygamma, 1, 1e30, 1e-30}, {kPolygamma, 1, kInf, 0},      {kPolygamma, 1, -3, kInf},
    {kPolygamma, 2, -3, kNaN},    {kPolygamma, 1.5, 1, kNaN},    {kPolygamma, -1, 1, kNaN},
};
// clang-format on

TEST(ReferenceMap, GivesTheMathematicsOfEachOpcode) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for (const RealCase& c : kRealCases) {
      const Tensor result =
          apply_opcode(c.opcode, Tensor(c.a).cast(dtype), Tensor(c.b).cast(dtype));
      const double y = result.cast(DType::kFloat64).item<double>();
      const double tolerance = dtype == DType::kFloat32 ? 2e-7 : 2e-15;
      const bool right = std::isnormal(c.result) ? std::abs(y / c.result - 1) <= tolerance
                         : std::isnan(c.result)
                             ? std::isnan(y)
                             : y == c.result && std::signbit(y) == std::signbit(c.result);
      EXPECT_TRUE(right) << fmt::format("{}({}, {}) is {}, not {}", ir::info(c.opcode).name, c.a,
                                        c.b, result, c.result);
    }
  }
}

TEST(ReferenceMap, FloorsTheRoundedQuotient) {
  // 0.1F is a little above a tenth, yet 1 / 0.1F rounds to 10.
  EXPECT_EQ(apply_opcode(kFloorDiv, 1.0F, 0.1F).item<float>(), 10);
}

TEST(ReferenceMap, PolygammaKeepsItsRecurrenceOnBothSidesOfZero) {
  // psi_n(x) - psi_n(x + 1) = n! / (-x)^(n + 1)
  for (const double n : {1, 2, 3, 4, 9, 30}) {
    for (const double x : {-1e9 - 0.25, -40.625, -9.25, -0.75, -0x1p-20, 0.125, 7.5, 27.5, 300.0}) {
      const double here = apply_opcode(kPolygamma, n, x).item<double>();
      const double next = apply_opcode(kPolygamma, n, x + 1).item<double>();
      const double step = std::tgamma(n + 1) / std::pow(-x, n + 1);
      EXPECT_NEAR(here, next + step, 1e-14 * (std::abs(here) + std::abs(next))) << n << ' ' << x;
    }
  }
}

TEST(ReferenceMap, IntegersWrapAndNeverTrap) {
  struct Case {
    ir::Opcode opcode;
    int64_t a, b, result;
  };
  const std::pair<DType, int64_t> kinds[] = {{DType::kInt32, std::numeric_limits<int32_t>::min()},
                                             {DType::kInt64, std::numeric_limits<int64_t>::min()}};
  for (const auto& [dtype, low] : kinds) {
    const int64_t high = -(low + 1);
    const Case cases[] = {
        {kNeg, low, 0, low},    {kAbs, low, 0, low},       {kAbs, -4, 0, 4},
        {kSign, low, 0, -1},    {kSign, 9, 0, 1},          {kAdd, high, 1, low},
        {kSub, low, 1, high},   {kMul, high, 2, -2},       {kDiv, -7, 2, -3},
        {kDiv, low, -1, low},   {kDiv, 5, 0, 0},           {kFloorDiv, -7, 2, -4},
        {kFloorDiv, -8, 2, -4}, {kFloorDiv, low, -1, low}, {kFloorDiv, -5, 0, 0},
        {kFloorMod, -7, 2, 1},  {kFloorMod, 7, -2, -1},    {kFloorMod, low, -1, 0},
        {kFloorMod, 5, 0, 0},   {kPow, -3, 5, -243},       {kPow, 2, 64, 0},
        {kPow, 2, -1, 0},       {kPow, 0, 0, 1},           {kMax, high, high - 1, high},
        {kMin, low, 0, low}};
    for (const Case& c : cases) {
      EXPECT_TRUE(close_to(apply_opcode(c.opcode, Tensor(c.a).cast(dtype), Tensor(c.b).cast(dtype)),
                           Tensor(c.result).cast(dtype)))
          << ir::info(c.opcode).name << ' ' << c.a << ' ' << c.b;
    }
  }
  EXPECT_EQ(apply_opcode(kSub, uint8_t{1}, uint8_t{2}).item<uint8_t>(), 255);
  EXPECT_EQ(apply_opcode(kDiv, uint8_t{254}, uint8_t{255}).item<uint8_t>(), 0);
}

TEST(ReferenceMap, ComparesSelectsAndCasts) {
  ir::Builder b;
  const ir::Value x = b.constant(Tensor({4}, {1.0, 2.0, 3.0, kNaN}));
  const std::pair<ir::Value, const char*> cases[] = {
      {x < 2, "bool[4] [true, false, false, false]"},
      {x <= 2, "bool[4] [true, true, false, false]"},
      {equal(x, x), "bool[4] [true, true, true, false]"},
      {not_equal(x, 2), "bool[4] [true, false, true, true]"},
      {(x > 1) & (x < 3), "bool[4] [false, true, false, false]"},
      {(x < 2) | !(x < 3), "bool[4] [true, false, true, true]"},
      {equal(x < 2, x < 3), "bool[4] [true, false, true, true]"},
      {select(x < 3, cast(x, DType::kFloat16), 0.5), "float16[4] [1, 2, 0.5, 0.5]"},
      {cast(ir::map(kMulAdd, {x, x, 1}), DType::kInt32), "int32[4] [2, 5, 10, 0]"},
  };
  for (const auto& [value, text] : cases) EXPECT_EQ(to_string(reference_value(value)), text);
}

}  // namespace
}  // namespace ebb::test
