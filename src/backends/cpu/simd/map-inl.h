// Makes a MapLoop of a function of vectors. A mask among its operands, or as its result, stands
// for bools in memory.
#if defined(EBB_SIMD_MAP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EBB_SIMD_MAP_INL_H
#undef EBB_SIMD_MAP_INL_H
#else
#define EBB_SIMD_MAP_INL_H
#endif

#include <type_traits>

#include "backends/cpu/simd/lanes-inl.h"
#include "backends/cpu/simd/loops.h"

HWY_BEFORE_NAMESPACE();
namespace ebb::cpu::HWY_NAMESPACE {

/// The same lanes, as a mask for another type.
#if EBB_AVX512
template <class To, class From>
HWY_INLINE hn::Mask<To> recast_mask(To to, From from, hn::Mask<From> mask) {
  uint8_t bits[8] = {};  // Compiles to nothing: a mask is already a bit for each lane.
  hn::StoreMaskBits(from, mask, bits);
  return hn::LoadMaskBits(to, bits);
}
#endif

template <class D>
HWY_INLINE hn::Mask<D> mask_of_bools(D d, Like<uint8_t, hn::Vec<D>> bools) {
  const hn::RebindToUnsigned<D> bits;
  const hn::Rebind<uint32_t, D> words;
  if constexpr (sizeof(hn::TFromD<D>) == 1) {
    return hn::TestBit(bools, hn::Set(d, 1));
  } else if constexpr (sizeof(hn::TFromD<D>) == 4) {
    return hn::RebindMask(d, hn::TestBit(hn::PromoteTo(bits, bools), hn::Set(bits, 1)));
  } else {
    const auto wide = hn::PromoteTo(bits, hn::PromoteTo(words, bools));
    return hn::RebindMask(d, hn::TestBit(wide, hn::Set(bits, 1)));
  }
}

template <class D>
HWY_INLINE Like<uint8_t, hn::Vec<D>> bools_of_mask([[maybe_unused]] D d, hn::Mask<D> mask) {
  const hn::Rebind<uint8_t, D> bytes;
  if constexpr (sizeof(hn::TFromD<D>) == 1) {
    return hn::IfThenElseZero(mask, hn::Set(bytes, 1));
  } else {
#if EBB_AVX512
    return hn::IfThenElseZero(recast_mask(bytes, d, mask), hn::Set(bytes, 1));
#else
    const hn::RebindToUnsigned<D> bits;
    return hn::TruncateTo(bytes, hn::IfThenElseZero(hn::RebindMask(bits, mask), hn::Set(bits, 1)));
#endif
  }
}

/// Reads an operand as X: a vector, or the mask that goes with D.
template <class D, class X, bool kScalar>
struct MapInput {
  const void* data;

  template <class Count>
  HWY_INLINE X at(size_t i, Count count) const {
    if constexpr (std::is_same_v<X, hn::Mask<D>>) {
      const auto* bools = static_cast<const uint8_t*>(data);
      return mask_of_bools(D(), load_lanes(hn::Rebind<uint8_t, D>(), bools + i, count));
    } else {
      return load_lanes(TagOf<X>(), static_cast<const LaneOf<X>*>(data) + i, count);
    }
  }
};

template <class D, class X>
struct MapInput<D, X, true> {
  HWY_INLINE explicit MapInput(const void* data) {
    LaneOf<X> element;
    hwy::CopyBytes<sizeof(element)>(static_cast<const uint8_t*>(data), &element);
    value = hn::Set(TagOf<X>(), element);
  }

  template <class Count>
  HWY_INLINE X at(size_t, Count) const {
    return value;
  }

  X value;
};

template <class D, class X, class Count>
HWY_INLINE void write_result(X x, void* out, size_t i, Count count) {
  if constexpr (std::is_same_v<X, hn::Mask<D>>) {
    auto* bools = static_cast<uint8_t*>(out);
    store_lanes(bools_of_mask(D(), x), hn::Rebind<uint8_t, D>(), bools + i, count);
  } else {
    store_lanes(x, TagOf<X>(), static_cast<LaneOf<X>*>(out) + i, count);
  }
}

/// How long a function is, which decides how many copies of it a loop deserves.
enum class Length {
  kShort,   ///< A few instructions: unrolled.
  kMedium,  ///< One copy for whole vectors, and one for the tail.
  kLong,    ///< One copy for both.
};

template <class D, auto kFunction, Length kLength, class... Inputs>
HWY_INLINE void run_map(void* out, size_t count, const Inputs&... in) {
  constexpr size_t kStep = kLanesOf<D>;
  if constexpr (kLength == Length::kLong) {
    for (size_t i = 0; i < count; i += kStep) {
      write_result<D>(kFunction(in.at(i, count - i)...), out, i, count - i);
    }
  } else {
    constexpr size_t kUnrolled = 4 * kStep;
    const size_t rest = count % kStep;
    const size_t whole = count - rest;
    const size_t unrolled = kLength == Length::kShort && kStep > 1 ? count - count % kUnrolled : 0;
    for (size_t i = 0; i < unrolled; i += kUnrolled) {
#pragma GCC unroll 4
      for (size_t j = 0; j < kUnrolled; j += kStep) {
        write_result<D>(kFunction(in.at(i + j, AllLanes{})...), out, i + j, AllLanes{});
      }
    }
    for (size_t i = unrolled; i < whole; i += kStep) {
      write_result<D>(kFunction(in.at(i, AllLanes{})...), out, i, AllLanes{});
    }
    if (rest != 0) write_result<D>(kFunction(in.at(whole, rest)...), out, whole, rest);
  }
}

/// Finds a function's operand types. The last is always a vector.
template <class F>
struct MapOperands;

template <class R, class A>
struct MapOperands<R (*)(A)> {
  template <auto kFunction, Length kLength, unsigned kScalars>
  static void loop(void* out, const void* a, const void*, const void*, size_t count) {
    using D = TagOf<A>;
    run_map<D, kFunction, kLength>(out, count, MapInput<D, A, false>{a});
  }
};

template <class R, class A, class B>
struct MapOperands<R (*)(A, B)> {
  template <auto kFunction, Length kLength, unsigned kScalars>
  static void loop(void* out, const void* a, const void* b, const void*, size_t count) {
    using D = TagOf<B>;
    run_map<D, kFunction, kLength>(out, count, MapInput<D, A, (kScalars & 1) != 0>{a},
                                   MapInput<D, B, (kScalars & 2) != 0>{b});
  }
};

template <class R, class A, class B, class C>
struct MapOperands<R (*)(A, B, C)> {
  template <auto kFunction, Length kLength, unsigned kScalars>
  static void loop(void* out, const void* a, const void* b, const void* c, size_t count) {
    using D = TagOf<C>;
    run_map<D, kFunction, kLength>(out, count, MapInput<D, A, (kScalars & 1) != 0>{a},
                                   MapInput<D, B, (kScalars & 2) != 0>{b},
                                   MapInput<D, C, (kScalars & 4) != 0>{c});
  }
};

template <auto kFunction, Length kLength = Length::kShort, unsigned kScalars = 0>
inline constexpr MapLoop kLoopOf =
    &MapOperands<decltype(kFunction)>::template loop<kFunction, kLength, kScalars>;

/// The loop for `scalars` if that is 0 or one of kOffered, and otherwise null.
template <auto kFunction, Length kLength, unsigned... kOffered>
MapLoop loop_with_scalars(unsigned scalars) {
  MapLoop loop = scalars == 0 ? kLoopOf<kFunction, kLength> : nullptr;
  ((loop = scalars == kOffered ? kLoopOf<kFunction, kLength, kOffered> : loop), ...);
  return loop;
}

}  // namespace ebb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
