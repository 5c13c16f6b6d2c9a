// Ties Isa to Highway's targets. A file of vector code includes this before <hwy/foreach_target.h>.
//
// Highway's own dispatch is not used, since its choice is global: limiting it would reach into the
// program that embeds Ebb, and one test process could not compare instruction sets.
#pragma once

#include <hwy/detect_compiler_arch.h>

#if HWY_ARCH_X86
#define HWY_DISABLED_TARGETS \
  ~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_BASELINE_SCALAR | HWY_BASELINE_TARGETS)
#else
// Vectors must have a size known to the compiler, which rules out the scalable instruction sets.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#define HWY_COMPILE_ONLY_STATIC
#endif

#include "backends/cpu/isa.h"

/// The address of `function`, defined in HWY_NAMESPACE, as compiled for `isa`.
#define EBB_FOR_ISA(isa, function)                                                               \
  ::ebb::cpu::pick<decltype(&HWY_STATIC_DISPATCH(function))>(                                    \
      isa, &HWY_STATIC_DISPATCH(function), HWY_CHOOSE_SSE4(function), HWY_CHOOSE_AVX2(function), \
      HWY_CHOOSE_AVX3(function))

namespace ebb::cpu {

template <class F>
F pick(Isa isa, F baseline, F sse4, F avx2, F avx512) {
  const F all[] = {baseline, sse4, avx2, avx512};
  const F chosen = all[static_cast<int>(isa)];
  // Highway leaves out the targets below what the compiler was told to assume.
  return chosen != nullptr ? chosen : baseline;
}

}  // namespace ebb::cpu
