// Clipping gradients.
#include "autodiff/expect.h"

namespace ebb::test {
namespace {

TEST(ClipByGlobalNorm, ScalesAllByOneFactor) {
  struct Case {
    const char* why;
    float a;
    double b, limit;
    Numbers clipped;
  };
  const Case cases[] = {
      {"above the limit", 3, -4, 2.5, {1.5, -2}},
      {"below it", 3, -4, 6, {3, -4}},
      {"all zero", 0, 0, 1, {0, 0}},
      {"squares that overflow float32", 3e30F, 4e30, 5, {3, 4}},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(c.why);
    const Graph g;
    const Variable a = variable(g, "a", c.a), b = variable(g, "b", c.b);
    const std::vector<GradientAndVariable> clipped = clip_by_global_norm({{a, a}, {b, b}}, c.limit);
    const Output both = stack({cast(clipped[0].gradient, kF64), clipped[1].gradient});
    expect_numbers(evaluate(both), c.clipped, 1e-6);
  }
}

TEST(ClipByGlobalNorm, DoesNotHideAnInfinity) {
  const Graph g;
  const Variable v = variable(g, "v", {1.0, HUGE_VAL});
  expect_result(is_nan(clip_by_global_norm({{v, v}}, 1)[0].gradient), {1, 1});
}

TEST(ClipByGlobalNorm, SumsRepeatedRowsAndStaysSparse) {
  const Graph g;
  const Variable v = variable(g, "v", zeros(g, {3, 1}, kF64));
  const Output ids = placeholder(g, DType::kInt32, {-1}), limit = placeholder(g, kF32, {});
  const Output clipped =
      clip_by_global_norm(Sgd().compute_gradients(gather(v, ids)), limit)[0].gradient;
  EXPECT_TRUE(as_indexed_slices(clipped));
  const double norm = std::sqrt(5.0);
  expect_result(clipped, {0, 2 / norm, 1 / norm}, {{ids, Tensor({3}, {1, 2, 1})}, {limit, 1}});
  expect_result(clipped, {1, 0, 0}, {{ids, Tensor({2}, {0, 0})}, {limit, 1}});
  expect_result(clipped, {0, 0, 0}, {{ids, Tensor::zeros(DType::kInt32, {0})}, {limit, 1}});
}

TEST(ClipByValue, BoundsInfinityAndKeepsNan) {
  const Graph g;
  const Variable v = variable(g, "v", {-HUGE_VAL, 0.5, 3.0, std::nan("")});
  const Output clipped = clip_by_value({{v, v}}, 2)[0].gradient;
  expect_result(where(is_nan(clipped), 99, clipped), {-2, 0.5, 2, 99});
  const std::vector<GradientAndVariable> all{{v, v}};
  expect_refused(g, {{"clip_by_value: the limit", [&] { clip_by_value(all, -1); }}});
}

TEST(ClipByGlobalNorm, RefusesBadArguments) {
  const Graph g;
  const Variable v = variable(g, "v", {1.0, 2.0});
  expect_refused(g, {
                        {"is empty", [] { clip_by_global_norm({}, 1); }},
                        {"above 0, but is 0",
                         [&] {
                           clip_by_global_norm({{v, v}}, 0);
                         }},
                        {"must be a scalar",
                         [&] {
                           clip_by_global_norm({{v, v}}, v);
                         }},
                    });
}

}  // namespace
}  // namespace ebb::test
