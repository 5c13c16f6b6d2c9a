// Every form of map: its values, and that neither position nor length nor aliasing changes them.
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <vector>

#include "backends/cpu/simd/guarded.h"
#include "backends/cpu/simd/loops.h"
#include "tensor/elements.h"

namespace ebb::cpu {
namespace {

using ir::Opcode;
using enum ir::Opcode;
using Bytes = std::vector<uint8_t>;

constexpr DType kMapDTypes[] = {DType::kFloat32,  DType::kFloat64, DType::kInt32,
                                DType::kInt64,    DType::kUInt8,   DType::kBool,
                                DType::kBFloat16, DType::kFloat16};

bool allows(Opcode opcode, DType dtype) {
  if (opcode <= kSelect) return true;
  if (opcode >= kMulAdd) return is_floating(dtype);
  if (dtype == DType::kBool) return opcode >= kEqual;
  return opcode <= kNotEqual && !is_half(dtype);
}

std::vector<MapForm> every_form() {
  std::vector<MapForm> forms;
  for (size_t i = 0; i < ir::kOpcodes.size(); ++i) {
    const auto opcode = static_cast<Opcode>(i);
    for (const DType dtype : kMapDTypes) {
      if (opcode == kCast) {
        for (const DType result : kMapDTypes) forms.push_back({opcode, dtype, result});
      } else if (allows(opcode, dtype)) {
        forms.push_back({opcode, dtype, is_comparison(opcode) ? DType::kBool : dtype});
      }
    }
  }
  return forms;
}

std::string describe(const MapForm& form, Isa isa) {
  return fmt::format("{} from {} to {} with scalars {} on {}", info(form.opcode).name, form.dtype,
                     form.result, form.scalars, name(isa));
}

DType operand_dtype(const MapForm& form, size_t operand) {
  return form.opcode == kSelect && operand == 0 ? DType::kBool : form.dtype;
}

template <class T>
T element_at(const Bytes& bytes, size_t i) {
  T x;
  std::memcpy(&x, bytes.data() + i * sizeof(T), sizeof(T));
  return x;
}

constexpr double kEndless = std::numeric_limits<double>::infinity();
/// Halves, the float below one, ends of the integer ranges, and the special values.
constexpr double kAwkward[] = {1,
                               -2,
                               0,
                               -0.0,
                               0.5,
                               -0.5,
                               1.5,
                               2.5,
                               -1,
                               3,
                               7,
                               -7.25,
                               254.9,
                               255,
                               256,
                               0.49999997,
                               1e-40,
                               8388609,
                               0x1p31,
                               -0x1p31,
                               0x1p31 - 128,
                               0x1p63,
                               -0x1p63,
                               1e300,
                               0x1p52 - 0.5,
                               -3e9,
                               kEndless,
                               -kEndless,
                               std::numeric_limits<double>::quiet_NaN()};
constexpr size_t kAwkwardCount = std::size(kAwkward);
constexpr size_t kPairCount = kAwkwardCount * kAwkwardCount;

/// Between them, any two operands take every pair of awkward values, and soon differ.
Bytes awkward_operand(DType dtype, size_t operand) {
  return with_type(dtype, [&]<class T>(T) {
    Bytes bytes(kPairCount * sizeof(T));
    for (size_t i = 0; i < kPairCount; ++i) {
      const T x =
          convert<T>(kAwkward[(i * (operand + 1) + operand * (i / kAwkwardCount)) % kAwkwardCount]);
      std::memcpy(bytes.data() + i * sizeof(T), &x, sizeof(T));
    }
    return bytes;
  });
}

using Operands = std::array<Bytes, 3>;

Operands awkward_operands(const MapForm& form) {
  return {awkward_operand(operand_dtype(form, 0), 0), awkward_operand(form.dtype, 1),
          awkward_operand(form.dtype, 2)};
}

Bytes map_all(Isa isa, const MapForm& form, const Operands& in) {
  Bytes out(kPairCount * size_of(form.result));
  find_map_loop(isa, form)(out.data(), in[0].data(), in[1].data(), in[2].data(), kPairCount);
  return out;
}

/// The index of the first element whose bits differ, counting all NaNs as one.
std::optional<size_t> first_difference(DType dtype, const uint8_t* a, const uint8_t* b,
                                       size_t count) {
  return with_type(dtype, [&]<class T>(T x) -> std::optional<size_t> {
    if (std::memcmp(a, b, count * sizeof(T)) == 0) return std::nullopt;
    for (size_t i = 0; i < count; ++i, a += sizeof(T), b += sizeof(T)) {
      T y;
      std::memcpy(&x, a, sizeof(T));
      std::memcpy(&y, b, sizeof(T));
      if (std::isnan(convert<double>(x)) && std::isnan(convert<double>(y))) continue;
      if (std::memcmp(a, b, sizeof(T)) != 0) return i;
    }
    return std::nullopt;
  });
}

template <class T>
T float_result(Opcode opcode, T a, T b) {
  const T rest = std::fmod(a, b);
  // clang-format off
  switch (opcode) {
    case kNeg: return -a;
    case kAbs: return std::abs(a);
    case kSign: return a > 0 ? 1 : a < 0 ? -1 : a;
    case kAdd: return a + b;
    case kSub: return a - b;
    case kMul: return a * b;
    case kDiv: return a / b;
    case kFloorDiv: return std::floor(a / b);
    case kFloorMod: return (rest < 0 && b > 0) || (rest > 0 && b < 0) ? rest + b : rest;
    case kMax: return std::isnan(b) ? b : std::max(a, b);
    case kMin: return std::isnan(b) ? b : std::min(a, b);
    case kMulNoNan: return b == 0 ? 0 : a * b;
    case kXdivy: return a == 0 ? 0 : a / b;
    case kFloor: return std::floor(a);
    case kCeil: return std::ceil(a);
    case kRound: return std::nearbyint(a);
    default: return std::sqrt(a);
  }
  // clang-format on
}

/// Wide enough that nothing overflows before the result wraps.
__extension__ using Int128 = __int128;

uint64_t wrapped_power(uint64_t a, uint64_t b) {
  return b == 0 ? 1 : wrapped_power(a * a, b / 2) * (b % 2 == 1 ? a : 1);
}

Int128 integer_result(Opcode opcode, Int128 a, Int128 b) {
  if (b == 0 && opcode >= kDiv && opcode <= kFloorMod) return 0;
  // clang-format off
  switch (opcode) {
    case kNeg: return -a;
    case kAbs: return a < 0 ? -a : a;
    case kSign: return a > 0 ? 1 : a < 0 ? -1 : 0;
    case kAdd: return a + b;
    case kSub: return a - b;
    case kMul: case kAnd: return a * b;
    case kDiv: return a / b;
    case kFloorDiv: return (a - integer_result(kFloorMod, a, b)) / b;
    case kFloorMod: return (a % b + b) % b;
    case kPow: return b < 0 ? 0 : wrapped_power(static_cast<uint64_t>(a), static_cast<uint64_t>(b));
    case kMax: case kOr: return a > b ? a : b;
    case kMin: return a < b ? a : b;
    default: return 1 - a;
  }
  // clang-format on
}

/// Element i of the result, by scalar mathematics. `got` only settles what may be rounded two ways.
template <class T>
void write_expected(const MapForm& form, const Operands& in, size_t i, const Bytes& got,
                    uint8_t* out) {
  const auto write = [&](auto x) { std::memcpy(out + i * sizeof(x), &x, sizeof(x)); };
  const Opcode opcode = form.opcode;
  const T b = element_at<T>(in[1], i);
  const T c = element_at<T>(in[2], i);
  if (opcode == kSelect) return write(element_at<bool>(in[0], i) ? b : c);
  const T a = element_at<T>(in[0], i);
  if (opcode <= kCast) return with_type(form.result, [&]<class To>(To) { write(convert<To>(a)); });
  if constexpr (!kIsHalf<T>) {
    if (opcode == kLess || opcode == kLessEqual) return write(opcode == kLess ? a < b : a <= b);
    if (opcode == kEqual || opcode == kNotEqual) return write((a == b) == (opcode == kEqual));
    if constexpr (std::is_floating_point_v<T>) {
      if (opcode != kMulAdd) return write(float_result(opcode, a, b));
      const volatile T product = a * b;
      const T fused = std::fma(a, b, c);
      write(element_at<T>(got, i) == fused && !std::isnan(fused) ? fused : product + c);
    } else {
      write(static_cast<T>(integer_result(opcode, a, b)));
    }
  }
}

TEST(MapLoops, AgreeWithScalarMathematics) {
  for (const MapForm& form : every_form()) {
    const Operands in = awkward_operands(form);
    const bool inexact = form.opcode >= kExp || (form.opcode == kPow && is_floating(form.dtype));
    for (const Isa isa : supported_isas()) {
      ASSERT_NE(find_map_loop(isa, form), nullptr) << describe(form, isa);
      if (inexact) continue;
      const Bytes got = map_all(isa, form, in);
      Bytes expected(got.size());
      with_type(form.dtype, [&]<class T>(T) {
        for (size_t i = 0; i < kPairCount; ++i) {
          write_expected<T>(form, in, i, got, expected.data());
        }
      });
      const auto wrong = first_difference(form.result, got.data(), expected.data(), kPairCount);
      EXPECT_FALSE(wrong) << describe(form, isa) << " at " << *wrong;
    }
  }
}

/// Runs slices of `in` in guarded memory, apart and in place, and compares them with `whole`.
void expect_slices_match(Isa isa, const MapForm& form, const Operands& in, const Bytes& whole) {
  static GuardedMemory memory[] = {GuardedMemory(2048), GuardedMemory(2048), GuardedMemory(2048),
                                   GuardedMemory(2048)};
  const MapLoop loop = find_map_loop(isa, form);
  const auto arity = static_cast<size_t>(info(form.opcode).arity);
  const auto width = static_cast<size_t>(size_of(form.result));
  for (const size_t count : kLoopLengths) {
    const size_t first = count * 5;
    for (size_t target = 0; target <= arity; ++target) {  // An operand, or memory of its own.
      std::array<uint8_t*, 3> data{};
      uint8_t* out = memory[3].place<uint8_t>(count * width, count % 3 != 0).data();
      for (size_t k = 0; k < arity; ++k) {
        const auto size = static_cast<size_t>(size_of(operand_dtype(form, k)));
        const bool scalar = (form.scalars >> k & 1) != 0;
        const std::span<uint8_t> room = memory[k].place<uint8_t>((scalar ? 1 : count) * size);
        data[k] =
            static_cast<uint8_t*>(std::memcpy(room.data(), &in[k][first * size], room.size()));
        if (k == target && !scalar && size == width) out = data[k];
      }
      loop(out, data[0], data[1], data[2], count);
      ASSERT_FALSE(first_difference(form.result, out, &whole[first * width], count))
          << describe(form, isa) << ", " << count << " long";
      ASSERT_TRUE(memory[3].intact()) << describe(form, isa) << ", " << count << " long";
    }
  }
}

TEST(MapLoops, GiveTheSameBitsAtAnyLengthAndInPlace) {
  for (const MapForm& form : every_form()) {
    const Operands in = awkward_operands(form);
    for (const Isa isa : supported_isas()) {
      expect_slices_match(isa, form, in, map_all(isa, form, in));
    }
  }
}

TEST(MapLoops, TakeAScalarForAnOperandThatRepeatsIt) {
  for (const MapForm& dense : every_form()) {
    for (unsigned scalars = 1; scalars < 1U << info(dense.opcode).arity; ++scalars) {
      const MapForm form{dense.opcode, dense.dtype, dense.result, scalars};
      if (find_map_loop(Isa::kBaseline, form) == nullptr) continue;
      Operands in = awkward_operands(form);
      for (size_t k = 0; k < in.size(); ++k) {
        if ((scalars >> k & 1) == 0) continue;
        const auto size = static_cast<size_t>(size_of(operand_dtype(form, k)));
        const Bytes value(&in[k][3 * k * size + size], &in[k][3 * k * size + 2 * size]);
        for (size_t i = 0; i < in[k].size(); ++i) in[k][i] = value[i % size];
      }
      for (const Isa isa : supported_isas()) {
        expect_slices_match(isa, form, in, map_all(isa, dense, in));
      }
    }
  }
}

TEST(MapLoops, OfferScalarsForTheCommonForms) {
  for (const Isa isa : supported_isas()) {
    for (const Opcode opcode :
         {kAdd, kSub, kMul, kDiv, kMax, kMin, kPow, kLess, kSelect, kMulAdd, kMulNoNan, kXdivy}) {
      const MapForm form{opcode, DType::kFloat32, opcode == kLess ? DType::kBool : DType::kFloat32,
                         2};
      EXPECT_NE(find_map_loop(isa, form), nullptr) << describe(form, isa);
    }
  }
}

}  // namespace
}  // namespace ebb::cpu
