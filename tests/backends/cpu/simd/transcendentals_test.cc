#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "backends/cpu/simd/exact.h"

namespace ebb::cpu {
namespace {

using ir::Opcode;

template <class T>
void expect_within(double ulp, Opcode opcode, const exact::Arguments<T>& arguments) {
  std::vector<exact::Worst> worst;
  exact::measure(opcode, arguments, worst);
  for (size_t k = 0; k < worst.size(); ++k) {
    EXPECT_LE(worst[k].ulp, ulp) << fmt::format("{} of {}, {} in {} on {}", info(opcode).name,
                                                worst[k].a, worst[k].b, kDTypeOf<T>,
                                                name(supported_isas()[k]));
  }
}

/// Every pair of the values at which something overflows, underflows or changes its rule.
template <class T>
exact::Arguments<T> edge_arguments(Opcode opcode) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> edges{0,
                       Limits::denorm_min(),
                       Limits::min() / 3,
                       Limits::min(),
                       1 - Limits::epsilon() / 2,
                       1 + Limits::epsilon(),
                       Limits::max() / 2,
                       Limits::max(),
                       Limits::infinity(),
                       Limits::quiet_NaN()};
  for (const double x : {1e-20, 0.5, 1.0, 2.0, 2.5, 3.0, 10.0, 88.7, 89.4, 103.0, 709.7, 745.0,
                         8388607.5, 16777215.0, 1e30}) {
    edges.push_back(static_cast<T>(x));
  }
  for (const T x : std::vector(edges)) edges.push_back(-x);
  const std::vector<T> firsts =
      opcode == Opcode::kPolygamma ? std::vector<T>{0, 1, 2, 3, 31, 32} : edges;
  exact::Arguments<T> arguments;
  for (const T a : firsts) {
    for (const T b : info(opcode).arity == 2 ? edges : std::vector<T>{0}) arguments.add(a, b);
  }
  return arguments;
}

template <class T>
void expect_accurate(Opcode opcode) {
  std::mt19937_64 random(1);
  expect_within(4, opcode, edge_arguments<T>(opcode));
  expect_within(4, opcode, exact::random_arguments<T>(opcode, 4000, random));
  expect_within(4, opcode, exact::delicate_arguments<T>(opcode, 200));
}

bool is_gamma_derivative(Opcode opcode) { return opcode >= Opcode::kDigamma; }

TEST(Transcendentals, AreWithin4UlpInFloat32) {
  for (const Opcode opcode : exact::transcendentals()) expect_accurate<float>(opcode);
}

TEST(Transcendentals, AreWithin4UlpInFloat64) {
  if (std::numeric_limits<long double>::digits < 64) {
    GTEST_SKIP() << "Nothing is wider than double.";
  }
  std::mt19937_64 random(2);
  for (const Opcode opcode : exact::transcendentals()) {
    if (exact::is_vectorised_in_float64(opcode)) {
      expect_accurate<double>(opcode);
    } else if (!is_gamma_derivative(opcode)) {  // These are libm's, whatever its accuracy.
      expect_within(16, opcode, exact::random_arguments<double>(opcode, 100, random));
    }
  }
}

TEST(Transcendentals, AreExactWhereUsersExpectIt) {
  constexpr float kInf = std::numeric_limits<float>::infinity();
  const struct {
    Opcode opcode;
    float a, b, result;
  } cases[] = {
      {Opcode::kExp, 0, 0, 1},      {Opcode::kExp, -1e9F, 0, 0},   {Opcode::kExpm1, -kInf, 0, -1},
      {Opcode::kCos, 0, 0, 1},      {Opcode::kCosh, 0, 0, 1},      {Opcode::kTanh, kInf, 0, 1},
      {Opcode::kTanh, -200, 0, -1}, {Opcode::kSigmoid, 0, 0, 0.5}, {Opcode::kSigmoid, 200, 0, 1},
      {Opcode::kErf, kInf, 0, 1},   {Opcode::kErf, -6, 0, -1},     {Opcode::kErfc, 0, 0, 1},
      {Opcode::kErfc, -kInf, 0, 2}, {Opcode::kPow, -3, 5, -243},   {Opcode::kPow, 2, -10, 0x1p-10F},
      {Opcode::kPow, 49, 0.5, 7},   {Opcode::kPow, 10, 7, 1e7F},   {Opcode::kPow, -1, kInf, 1},
  };
  for (const Isa isa : supported_isas()) {
    for (const auto& c : cases) {
      SCOPED_TRACE(fmt::format("{} of {}, {} on {}", info(c.opcode).name, c.a, c.b, name(isa)));
      EXPECT_EQ(exact::evaluate<float>(isa, c.opcode, {{c.a}, {c.b}})[0], c.result);
      EXPECT_EQ(exact::evaluate<double>(isa, c.opcode, {{c.a}, {c.b}})[0], c.result);
    }
  }
}

TEST(Transcendentals, StayWithinTheirBounds) {
  exact::Arguments<float> arguments;
  for (int i = 0; i < 20 * 256; ++i) arguments.add(static_cast<float>(i) / 256);
  exact::add_neighbours(arguments, std::numbers::pi_v<float> / 2, 2000);
  for (const Isa isa : supported_isas()) {
    for (const Opcode opcode :
         {Opcode::kSin, Opcode::kCos, Opcode::kTanh, Opcode::kSigmoid, Opcode::kErf}) {
      const std::vector<float> y = exact::evaluate(isa, opcode, arguments);
      EXPECT_EQ(*std::max_element(y.begin(), y.end()), 1)
          << info(opcode).name << " on " << name(isa);
    }
  }
}

TEST(Polygamma, MatchesMpmathAtAnyOrderAndSign) {
  constexpr double kInf = std::numeric_limits<double>::infinity();
  constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
  const struct {
    double order, x, result;
  } cases[] = {
      {0, 1.5, 0.036489973978576521},
      {0, -0.75, -2.8941202000429321},
      {0, -12.25, 5.6873799618363867},
      {1, -0.75, 18.975106932284889},
      {1, -9.25, 19.636734280660725},
      {1, -12.25, 19.660817549236368},
      {1, 0x1p100, 0x1p-100},
      {2, -0.5, -0.82879664423432},
      {2, -100.5, -9.8027202627197571e-5},  // The periodic part vanishes.
      {2, -3.25, 123.95521103942202},
      {3, 0.5, 97.409091034002437},
      {3, -2.75, 1558.4897512832936},
      {7, 2.5, 3.5652363525231314},
      {20, 15, -6.646012211762035e-7},
      {40, 30, -3.042973522079723e-13},
      {40, -7.25, 3.9455242101462683e+72},
      {200, 100, -9.1254246910962227e-28},  // 200! overflows.
      {1000, 370, -0.00073264565798063697},
      {1000, -2.25, kInf},
      {1e9, 2, -kInf},
      {1, -2, kInf},
      {2, -2, kNone},
      {0, 0, kNone},
      {1.5, 2, kNone},
      {-1, 2, kNone},
      {kInf, 2, kNone},
      {kNone, 2, kNone},
      {1, kNone, kNone},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(fmt::format("order {} at {}", c.order, c.x));
    const exact::Arguments<float> narrow{{static_cast<float>(c.order)}, {static_cast<float>(c.x)}};
    for (const Isa isa : supported_isas()) {
      EXPECT_LE(exact::ulp_error(exact::evaluate(isa, Opcode::kPolygamma, narrow)[0], c.result), 1);
    }
    const double y =
        exact::evaluate<double>(Isa::kBaseline, Opcode::kPolygamma, {{c.order}, {c.x}})[0];
    EXPECT_LE(exact::ulp_error(y, c.result), c.order > 170 ? 1e4 : 100);
    if (c.order != 0) continue;
    const double digamma =
        exact::evaluate<double>(Isa::kBaseline, Opcode::kDigamma, {{c.x}, {0}})[0];
    EXPECT_LE(exact::ulp_error(digamma, c.result), 100);
  }
}

}  // namespace
}  // namespace ebb::cpu
