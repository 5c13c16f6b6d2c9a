// The types of device code, which has no standard library.
#pragma once

using uint8_t = unsigned char;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long long;
using uint64_t = unsigned long long;

/// Of every block.
constexpr int kThreads = 256;

/// A kernel's argument: an address, or the bits of a scalar. As a pointer among a kernel's
/// arguments, the compiler knows it to be in global memory.
using Word = char*;
template <int kCount>
struct Words {
  Word at[kCount];
};

template <class T>
T* global(Word address) {
  return reinterpret_cast<T*>(address);
}

struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

template <class T, int kCount>
struct Array {
  T at[kCount];
  T& operator[](int i) { return at[i]; }
  const T& operator[](int i) const { return at[i]; }
};

/// Neighbours that are moved at once.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Pack : Array<T, kCount> {};

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;
template <class T>
constexpr bool kIsFloat = kSame<T, float> || kSame<T, double>;
template <class T>
constexpr bool kIsHalf = kSame<T, Float16> || kSame<T, BFloat16>;

/// The low bytes of `from`.
template <class To, class From>
To from_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class T>
constexpr T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
T highest() {
  if constexpr (kIsFloat<T>) {
    return from_bits<float>(0x7F800000);
  } else if constexpr (sizeof(T) == 1) {
    return static_cast<T>(255);
  } else {
    return static_cast<T>(~uint64_t{0} >> (65 - 8 * sizeof(T)));
  }
}

template <class T>
T lowest() {
  if constexpr (sizeof(T) == 1) {
    return T{0};
  } else {
    return -highest<T>() - (kIsFloat<T> ? 0 : 1);
  }
}

#define EBB_UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
