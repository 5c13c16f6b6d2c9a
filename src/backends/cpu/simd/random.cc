// The loop that draws uniform numbers: ir/random.h, a vector at a time.
#include "ir/random.h"

#include "backends/cpu/simd/loops.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/random.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {
namespace {

using Counters = Vector<uint64_t>;

HWY_INLINE Counters mix_lanes(Counters z) {
  const TagOf<Counters> d;
  z = hn::Mul(hn::Xor(z, hn::ShiftRight<30>(z)), hn::Set(d, 0xBF58476D1CE4E5B9));
  z = hn::Mul(hn::Xor(z, hn::ShiftRight<27>(z)), hn::Set(d, 0x94D049BB133111EB));
  return hn::Xor(z, hn::ShiftRight<31>(z));
}

template <class T>
HWY_INLINE Like<T, Counters> uniform_lanes(Counters counters) {
  using V = Like<T, Counters>;
  constexpr int kDigits = std::numeric_limits<T>::digits;
  const hn::RebindToSigned<TagOf<V>> integers;
  const Counters bits = hn::ShiftRight<64 - kDigits>(mix_lanes(counters));
  const V unit = splat<V>(1 / static_cast<double>(int64_t{1} << kDigits));
  if constexpr (std::is_same_v<T, float>) {
    const auto narrow = hn::TruncateTo(hn::RebindToUnsigned<TagOf<V>>(), bits);
    return hn::Mul(hn::ConvertTo(TagOf<V>(), hn::BitCast(integers, narrow)), unit);
  } else {
    return hn::Mul(hn::ConvertTo(TagOf<V>(), hn::BitCast(integers, bits)), unit);
  }
}

template <class T>
void draw_uniform(void* out, uint64_t key, uint64_t first, size_t count) {
  const TagOf<Counters> d;
  constexpr size_t kStep = kLanesOf<TagOf<Counters>>;
  Counters counters = hn::Add(hn::Set(d, key + first * ir::kGoldenRatio),
                              hn::Mul(hn::Iota(d, 1), hn::Set(d, ir::kGoldenRatio)));
  for (size_t i = 0; i < count; i += kStep) {
    store_lanes(uniform_lanes<T>(counters), hn::Rebind<T, TagOf<Counters>>(),
                static_cast<T*>(out) + i, count - i);
    counters = hn::Add(counters, hn::Set(d, kStep * ir::kGoldenRatio));
  }
}

RandomLoop random_loop(DType dtype) {
  return dtype == DType::kFloat32 ? draw_uniform<float> : draw_uniform<double>;
}

}  // namespace
}  // namespace ebb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ebb::cpu {

RandomLoop find_random_loop(Isa isa, DType dtype) { return EBB_FOR_ISA(isa, random_loop)(dtype); }

}  // namespace ebb::cpu
#endif
