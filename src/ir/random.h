// The counter-based generator behind the Random primitive. Every back end draws these same values,
// and kernels for the GPU compile this very file.
#pragma once

#ifndef __CUDACC_RTC__
#include <cstdint>
#endif

namespace ebb::ir {

constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

/// SplitMix64's output function (Steele, Lea and Flood, 2014).
constexpr uint64_t mix(uint64_t z) {
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

/// A key of its own for each `draw` under `key`.
constexpr uint64_t draw_key(uint64_t key, uint64_t draw) {
  return mix(key ^ mix((draw + 1) * kGoldenRatio));
}

/// Element `index` of a draw: a multiple of 2^-24 (float) or 2^-53 (double) in [0, 1).
template <class T>
constexpr T uniform(uint64_t key, uint64_t index) {
  constexpr int kDigits = sizeof(T) == sizeof(float) ? 24 : 53;
  const auto bits = static_cast<int64_t>(mix(key + (index + 1) * kGoldenRatio) >> (64 - kDigits));
  return static_cast<T>(bits) * (T{1} / static_cast<T>(int64_t{1} << kDigits));
}

}  // namespace ebb::ir
