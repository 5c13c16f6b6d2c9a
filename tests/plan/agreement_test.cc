// The CPU back end, with all its rewriting, fusion and buffer reuse, against the reference.
// RC_PARAMS="seed=2 max_success=10000" runs more graphs.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <sstream>

#include "backends/cpu/isa.h"
#include "backends/values.h"
#include "plan/random_graph.h"
#include "tensor/access.h"

namespace ebb::test {
namespace {

void require_agreement(const RandomGraph& made, DType dtype) {
  const std::vector<Tensor> expected = outcome(made, {.backend = Backend::kReference});
  for (const cpu::Isa isa : cpu::supported_isas()) {
    setenv("EBB_MAX_ISA", std::string(name(isa)).c_str(), /*replace=*/1);
    const std::vector<Tensor> alone = outcome(made, {.threads = 1});
    const std::vector<Tensor> shared = outcome(made, {.threads = 3});
    for (size_t i = 0; i < expected.size(); ++i) {
      const testing::AssertionResult close =
          close_to(alone.at(i), expected[i], dtype == DType::kFloat64 ? 1e-11 : 1e-4);
      if (!close) RC_FAIL(fmt::format("{}, result {}: {}", name(isa), i, close.message()));
      RC_ASSERT(TensorAccess::identical(alone[i], shared.at(i)));
    }
  }
  unsetenv("EBB_MAX_ISA");
}

// `make` is given a seed.
template <class Make>
void check_graphs(DType dtype, int count, const Make& make) {
  rc::detail::TestParams params;
  params.seed = 1;
  params.maxSuccess = count;
  if (std::getenv("RC_PARAMS") != nullptr) params = rc::detail::configuration().testParams;
  const auto property = [&] {
    const auto any_seed = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint32_t>());
    require_agreement(make(*rc::gen::noShrink(any_seed)), dtype);
  };
  const rc::detail::TestResult result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata(), params);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
}

void check_random_graphs(DType dtype, int64_t largest, int count, int64_t unit = 1) {
  check_graphs(dtype, count,
               [&](uint64_t seed) { return random_graph(seed, dtype, largest, unit); });
}

TEST(RandomGraphs, AgreeOnConvolutionalLayers) { check_graphs(DType::kFloat64, 40, random_layers); }
TEST(RandomGraphs, AgreeInFloat64) { check_random_graphs(DType::kFloat64, 9, 400); }
TEST(RandomGraphs, AgreeInFloat32) { check_random_graphs(DType::kFloat32, 40, 200); }
TEST(RandomGraphs, AgreeOnRowsOfWholeVectors) {
  check_random_graphs(DType::kFloat64, 72, 120, 8);
  check_random_graphs(DType::kFloat32, 128, 40, 32);
}
TEST(RandomGraphs, AgreeAcrossTilesAndThreadsInFloat64) {
  check_random_graphs(DType::kFloat64, 330, 25);
}
TEST(RandomGraphs, AgreeAcrossTilesAndThreadsInFloat32) {
  check_random_graphs(DType::kFloat32, 450, 20);
}

}  // namespace
}  // namespace ebb::test
