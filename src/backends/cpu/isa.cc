#include "backends/cpu/isa.h"

#include <hwy/targets.h>

#include <array>
#include <cstdlib>

#include "tensor/fail.h"

namespace ebb::cpu {
namespace {

constexpr std::array<std::string_view, 4> kNames{"baseline", "sse4", "avx2", "avx512"};

}  // namespace

std::string_view name(Isa isa) { return kNames[static_cast<size_t>(isa)]; }

std::vector<Isa> supported_isas() {
  static const int64_t kTargets = hwy::SupportedTargets();
  std::vector<Isa> isas{Isa::kBaseline};
  if ((kTargets & HWY_SSE4) != 0) isas.push_back(Isa::kSse4);
  if ((kTargets & HWY_AVX2) != 0) isas.push_back(Isa::kAvx2);
  if ((kTargets & HWY_AVX3) != 0) isas.push_back(Isa::kAvx512);
  return isas;
}

Isa chosen_isa() {
  std::vector<Isa> isas = supported_isas();
  const char* limit = std::getenv("EBB_MAX_ISA");
  if (limit == nullptr || *limit == '\0') return isas.back();
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (kNames[i] != limit) continue;
    while (isas.back() > static_cast<Isa>(i)) isas.pop_back();
    return isas.back();
  }
  fail("EBB_MAX_ISA is \"{}\", but must be baseline, sse4, avx2 or avx512.", limit);
}

}  // namespace ebb::cpu
