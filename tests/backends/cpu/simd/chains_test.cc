#include "backends/cpu/simd/chains.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "backends/cpu/simd/guarded.h"

namespace ebb::cpu {
namespace {

template <class T>
T link_value(LinkKind kind, T x, T a, T b) {
  using enum LinkKind;
  // clang-format off
  switch (kind) {
    case kLoad:         return a;
    case kStore:        return x;
    case kAdd:          return x + a;
    case kSub:          return x - a;
    case kSubFrom:      return a - x;
    case kMul:          return x * a;
    case kDiv:          return x / a;
    case kDivInto:      return a / x;
    case kMulNoNan:     return a == 0 ? 0 : x * a;
    case kMulNoNanInto: return x == 0 ? 0 : a * x;
    case kMax:          return std::isnan(a) ? a : std::max(x, a);
    case kSquareAdd:    return x * x + a;
    case kMulAdd:       return x * a + b;
    case kAddProduct:   return a * b + x;
    case kSelect:       return a != 0 ? x : b;
    case kSelectElse:   return a != 0 ? b : x;
    case kSquare:       return x * x;
    case kSqrt:         return std::sqrt(x);
    case kNeg:          return -x;
  }
  // clang-format on
  return 0;
}

enum class Arrangement { kDense, kSlice, kBias, kPerRow, kScalar };

// A matrix that ends at a guard page. Its values are short, so that no product is rounded.
template <class E>
class LinkMatrix {
 public:
  LinkMatrix(GuardedMemory& memory, Arrangement how, int32_t rows, int32_t columns) {
    const int32_t row_strides[] = {columns, columns + 3, 0, 1, 0};
    down_ = row_strides[static_cast<int>(how)];
    across_ = how < Arrangement::kPerRow ? 1 : 0;
    elements_ = memory.place<E>((rows - 1) * down_ + (columns - 1) * across_ + 1);
    static std::minstd_rand engine;
    using Limits = std::numeric_limits<E>;
    for (E& element : elements_) {
      const int pick = static_cast<int>(engine() % 16);
      if constexpr (std::is_floating_point_v<E>) {
        element = pick == 0   ? Limits::quiet_NaN()
                  : pick == 1 ? Limits::infinity()
                              : E(pick - 6) / 4;
      } else {
        element = pick % 2;
      }
    }
  }

  uintptr_t base() const { return reinterpret_cast<uintptr_t>(elements_.data()); }
  LinkOperand operand(int32_t index) const {
    return {{index, 0}, down_ * int32_t{sizeof(E)}, across_ == 0};
  }
  E at(int32_t row, int32_t column) const { return elements_[row * down_ + column * across_]; }

 private:
  std::span<E> elements_;
  int32_t down_, across_;
};

// Loads x, follows one link, and stores the result.
template <class T, class A>
void expect_link(LinkKind kind, Arrangement of_a, Arrangement of_b, int32_t rows, int32_t columns) {
  static GuardedMemory for_x(1 << 16), for_a(1 << 16), for_b(1 << 16), for_y(1 << 16);
  const LinkMatrix<T> x(for_x, Arrangement::kDense, rows, columns), b(for_b, of_b, rows, columns);
  const LinkMatrix<A> a(for_a, of_a, rows, columns);
  for (const Isa isa : supported_isas()) {
    const LinkMatrix<T> y(for_y, Arrangement::kDense, rows, columns);
    // An operand that a link lacks lies at address 0, where UBSan allows no pointer arithmetic.
    const uintptr_t bases[] = {0, x.base(), a.base(), b.base(), y.base()};
    const Link links[] = {{LinkKind::kLoad, x.operand(1), {}},
                          {kind, a.operand(2), b.operand(3)},
                          {LinkKind::kStore, y.operand(4), {}}};
    const DType dtype = sizeof(T) == 4 ? DType::kFloat32 : DType::kFloat64;
    find_chain_loop(isa, dtype)({links, std::size(links)}, bases, rows, columns);
    bool right = for_y.intact();
    for (int32_t i = 0; i < rows; ++i) {
      for (int32_t j = 0; j < columns; ++j) {
        const T expected = link_value<T>(kind, x.at(i, j), a.at(i, j), b.at(i, j));
        right = right && (std::isnan(expected) ? std::isnan(y.at(i, j)) : y.at(i, j) == expected);
      }
    }
    ASSERT_TRUE(right) << fmt::format("link {} on [{},{}], arranged as {} and {}, on {}",
                                      static_cast<int>(kind), rows, columns, static_cast<int>(of_a),
                                      static_cast<int>(of_b), name(isa));
  }
}

template <class T>
void expect_every_link(int32_t rows, int32_t columns) {
  using enum Arrangement;
  const std::pair<Arrangement, Arrangement> arrangements[] = {
      {kDense, kSlice}, {kSlice, kPerRow}, {kBias, kScalar}, {kPerRow, kBias}, {kScalar, kPerRow}};
  for (int index = 0; index < kLinkKinds; ++index) {
    const auto kind = static_cast<LinkKind>(index);
    if (kind == LinkKind::kStore) continue;
    for (const auto& [a, b] : arrangements) {
      if (!selects(kind)) expect_link<T, T>(kind, a, b, rows, columns);
      if (selects(kind) && a < kPerRow) expect_link<T, uint8_t>(kind, a, b, rows, columns);
    }
  }
}

// Bases 0 to 3 are the gradient, its sum, the sum of its squares and the weight; 4 has scalars.
template <class T>
std::vector<Link> adam_links() {
  using enum LinkKind;
  const LinkOperand g{{0, 0}}, m{{1, 0}}, v{{2, 0}}, w{{3, 0}};
  const auto c = [](int32_t i) { return LinkOperand{{4, i * int32_t{sizeof(T)}}, 0, true}; };
  // clang-format off
  return {{kLoad, m, {}}, {kMulAdd, c(0), g}, {kAdd, c(1), {}}, {kSub, c(2), {}}, {kStore, m, {}},
          {kLoad, g, {}}, {kSquareAdd, c(3), {}}, {kAddProduct, v, c(4)}, {kStore, v, {}},
          {kSqrt, {}, {}}, {kAdd, c(5), {}}, {kDivInto, m, {}}, {kMulAdd, c(6), w}, {kStore, w, {}}};
  // clang-format on
}

// The bytes of the four arrays after `loop` has followed adam_links().
template <class T>
std::string after_adam(ChainLoop loop, size_t count) {
  static GuardedMemory memory[] = {GuardedMemory(4096), GuardedMemory(4096), GuardedMemory(4096),
                                   GuardedMemory(4096)};
  const T scalars[] = {0.9, 0.25, 0.125, 0.01, 0.999, 1e-3, -0.1};
  uintptr_t bases[5] = {0, 0, 0, 0, reinterpret_cast<uintptr_t>(scalars)};
  std::minstd_rand engine(count);
  for (int i = 0; i < 4; ++i) {
    const std::span<T> values = memory[i].place<T>(count);
    for (T& value : values) value = static_cast<T>(engine() % 1000) / 77;
    bases[i] = reinterpret_cast<uintptr_t>(values.data());
  }
  loop(adam_links<T>(), bases, 1, static_cast<ptrdiff_t>(count));
  std::string bytes;
  for (int i = 0; i < 4; ++i) bytes.append(reinterpret_cast<char*>(bases[i]), count * sizeof(T));
  return bytes;
}

template <class T>
void expect_adam_like_any_chain(DType dtype) {
  for (const Isa isa : supported_isas()) {
    const ChainLoop own = find_adam_loop(isa, dtype, adam_links<T>());
    ASSERT_NE(own, nullptr);
    for (const size_t count : kLoopLengths) {
      EXPECT_TRUE(after_adam<T>(own, count) == after_adam<T>(find_chain_loop(isa, dtype), count))
          << count << " elements on " << name(isa);
    }
  }
}

TEST(Chains, GiveTheSameBitsInAdamsOwnLoop) {
  expect_adam_like_any_chain<float>(DType::kFloat32);
  expect_adam_like_any_chain<double>(DType::kFloat64);
}

TEST(Chains, LeaveWhatOnlyResemblesAdamToTheGeneralLoop) {
  const struct {
    const char* why;
    void (*change)(std::vector<Link>&);
  } cases[] = {
      {"a link fewer", [](std::vector<Link>& links) { links.pop_back(); }},
      {"another kind", [](std::vector<Link>& links) { links[3].kind = LinkKind::kSubFrom; }},
      {"a rate for each weight", [](std::vector<Link>& links) { links[12].a = links[5].a; }},
      {"another gradient", [](std::vector<Link>& links) { links[5].a.first.offset = 64; }},
      {"a new value read", [](std::vector<Link>& links) { links[12].b = links[8].a; }},
  };
  for (const auto& c : cases) {
    std::vector<Link> links = adam_links<float>();
    c.change(links);
    EXPECT_EQ(find_adam_loop(Isa::kBaseline, DType::kFloat32, links), nullptr) << c.why;
  }
}

TEST(Chains, FollowEachLinkAlongOneRowOfAnyLength) {
  for (const int32_t columns : {1, 7, 16, 17, 64, 127, 256, 339}) {
    expect_every_link<float>(1, columns);
    expect_every_link<double>(1, columns);
  }
}

TEST(Chains, FollowEachLinkThroughAMatrix) {
  for (const auto& [rows, columns] : {std::pair(4, 16), {21, 32}, {3, 64}, {9, 80}, {5, 256}}) {
    expect_every_link<float>(rows, columns);
    expect_every_link<double>(rows, columns / 2);
  }
}

}  // namespace
}  // namespace ebb::cpu
