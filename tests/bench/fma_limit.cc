#include "bench/fma_limit.h"

#include <algorithm>
#include <chrono>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/fma_limit.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ebb::bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Runs enough independent chains to hide an FMA's latency. Returns how many multiply-adds it did.
double run_fma_chains(volatile float& unknown) {
  constexpr int kChains = HWY_ARCH_ARM_A64 ? 24 : 12, kSteps = 20'000;
  const hn::ScalableTag<float> d;
  const auto half = hn::Set(d, 0.5F + unknown);
  hn::Vec<decltype(d)> chains[kChains];
  for (auto& chain : chains) chain = hn::Set(d, unknown);
  for (int step = 0; step < kSteps; ++step) {
    HWY_UNROLL(24)
    for (auto& chain : chains) chain = hn::MulAdd(chain, half, half);
  }
  for (const auto& chain : chains) unknown = hn::GetLane(chain) * 0;
  return static_cast<double>(hn::Lanes(d)) * kChains * kSteps;
}

}  // namespace ebb::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ebb::bench {

double measure_fma_limit(cpu::Isa isa) {
  const auto run = EBB_FOR_ISA(isa, run_fma_chains);
  volatile float unknown = 0;
  double best = 0;
  for (int trial = 0; trial < 40; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    const double done = run(unknown);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, done / time.count());
  }
  return best;
}

}  // namespace ebb::bench
#endif
