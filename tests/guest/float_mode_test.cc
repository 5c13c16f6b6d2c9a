// The caller's floating-point mode: left as it was, and without effect on results.
#include <cfenv>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "guest/host.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace ebb::test {
namespace {

struct Mode {
  const char* name;
  void (*enter)();
};

const Mode kModes[] = {
    {"rounding up", [] { std::fesetround(FE_UPWARD); }},
    {"rounding to zero", [] { std::fesetround(FE_TOWARDZERO); }},
#if defined(__x86_64__)
    {"flushing subnormals", [] { _mm_setcsr(_mm_getcsr() | 0x8040); }},
    {"trapping", [] { feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW); }},
#endif
};

std::pair<int, unsigned> current_mode() {
#if defined(__x86_64__)
  return {std::fegetround() | fegetexcept(), _mm_getcsr() & ~0x3FU};
#else
  return {std::fegetround(), 0};
#endif
}

void in_mode(const Mode& mode, const std::function<void()>& work) {
  SCOPED_TRACE(mode.name);
  std::feclearexcept(FE_ALL_EXCEPT);
  mode.enter();
  const auto before = current_mode();
  EXPECT_NO_THROW(work());
  const auto after = current_mode();
  std::fesetenv(FE_DFL_ENV);
  EXPECT_EQ(after, before);
}

std::string bits_of(const std::vector<Tensor>& tensors) {
  std::string bits;
  for (const Tensor& tensor : tensors) {
    bits.append(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
  }
  return bits;
}

TEST(FloatMode, ChangesNoResult) {
  const Tensor values({8}, {0.1F, -2.7F, 1e-40F, -100.0F, 0.0F, 3e38F, 33.3F, 0.7F});
  const Tensor wide({3}, {0.1, 1e-40, 1e300});
  const Graph g;
  const Output x = placeholder(g, kF32, {8}), fixed = constant(g, values);
  const Outputs fetches{exp(x),
                        log(x) / x,
                        sin(x) * x,
                        exp(fixed) / 7,                         // Folded by the planner.
                        tanh(fill(g, {1 << 14, 1}, 0.3F) * x),  // Shared among threads.
                        determinant(reshape(sigmoid(x), {2, 2, 2})),
                        slope_through_lists(x)};
  for (const Backend backend : {Backend::kCpu, Backend::kReference}) {
    const auto compute = [&] {
      Session session(g, {.backend = backend, .threads = 3});
      std::vector<Tensor> results = session.run(fetches, {{x, values}});
      results.push_back(wide.cast(kF32));
      results.push_back(values.cast(DType::kFloat16));
      return bits_of(results);
    };
    const std::string expected = compute();
    for (const Mode& mode : kModes) in_mode(mode, [&] { EXPECT_TRUE(compute() == expected); });
  }
}

TEST(FloatMode, ChangesNoNumberInAFile) {
  const Scratch scratch;
  std::ofstream(scratch.path / "a.csv") << "x\n0.1\n0.3\n";  // One rounds up, the other down.
  for (const Mode& mode : kModes) {
    in_mode(mode, [&] {
      const Tensor x = read_csv(scratch.path / "a.csv").column("x");
      EXPECT_TRUE(bits_of({x}) == bits_of({Tensor({2}, {0.1, 0.3})}));
    });
  }
}

TEST(FloatMode, IsTheCallersInACustomOpAndAfterAnError) {
  static std::pair<int, unsigned> seen;
  register_op({.type = "SeeFloatMode",
               .infer =
                   [](const Outputs& in, const Attrs&) {
                     return std::vector{TensorType{kF32, in[0].shape()}};
                   },
               .compute =
                   [](const std::vector<Tensor>& in, const Attrs&) {
                     seen = current_mode();
                     return in;
                   }});
  const Graph g;
  const Output x = placeholder(g, kF32, {1, 1});
  const Output root = cholesky(g.add("SeeFloatMode", {x * x * x}).output(0));
  Session session(g);
  for (const Mode& mode : kModes) {
    in_mode(mode, [&] {
      const Feeds feeds{{x, Tensor({1, 1}, {-1.0F})}};
      EXPECT_TRUE(refuses([&] { session.run(root, feeds); }, {"not positive definite"}));
      EXPECT_EQ(seen, current_mode());
    });
  }
}

}  // namespace
}  // namespace ebb::test
