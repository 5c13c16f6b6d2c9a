// What device code needs of a GPU, for a host compiler. It includes no standard header, which keeps
// compiling quick.
#pragma once

#include "thread.h"

#define memcpy __builtin_memcpy
#include "types.cuh"

#define EBB_KERNEL(name, words, blocks_per_processor)                               \
  extern "C" __attribute__((visibility("default"))) const int name##_words = words; \
  extern "C" __attribute__((visibility("default"))) void name(const Words<words>& arguments)
#define EBB_INLINE inline

#define EBB_UNARY(name)                                         \
  inline float name(float x) { return __builtin_##name##f(x); } \
  inline double name(double x) { return __builtin_##name(x); }
#define EBB_BINARY(name)                                                    \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); } \
  inline double name(double x, double y) { return __builtin_##name(x, y); }

// clang-format off
EBB_UNARY(fabs) EBB_UNARY(floor) EBB_UNARY(ceil) EBB_UNARY(rint) EBB_UNARY(round) EBB_UNARY(sqrt)
EBB_UNARY(exp) EBB_UNARY(expm1) EBB_UNARY(log) EBB_UNARY(log1p) EBB_UNARY(erf) EBB_UNARY(erfc)
EBB_UNARY(sin) EBB_UNARY(cos) EBB_UNARY(tan) EBB_UNARY(asin) EBB_UNARY(acos) EBB_UNARY(atan)
EBB_UNARY(sinh) EBB_UNARY(cosh) EBB_UNARY(tanh) EBB_UNARY(asinh) EBB_UNARY(acosh) EBB_UNARY(atanh)
EBB_UNARY(lgamma) EBB_UNARY(tgamma)
EBB_BINARY(pow) EBB_BINARY(atan2) EBB_BINARY(fmod) EBB_BINARY(copysign)
    // clang-format on

    inline float fma(float x, float y, float z) {
  return __builtin_fmaf(x, y, z);
}
inline double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
inline double ldexp(double x, int exponent) { return __builtin_ldexp(x, exponent); }
inline double frexp(double x, int* exponent) { return __builtin_frexp(x, exponent); }
inline bool isinf(double x) { return __builtin_isinf(x); }

inline char* shared_memory() { return ebb_simulated_thread.shared; }
inline int thread_index() { return ebb_simulated_thread.index; }
inline int block_index() { return ebb_simulated_thread.block; }
inline void barrier() { ebb_simulated_barrier(); }
inline void await_earlier_kernels() {}
inline void fence_for_host() {}

template <class T>
T exchange(T value, int mask) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof value);
  return from_bits<T>(ebb_simulated_exchange(bits, mask));
}

template <int kBytes>
void start_copy(void* to, const void* from, bool valid) {
  ebb_simulated_copy(to, valid ? from : nullptr, kBytes);
}
inline void commit_copies() { ebb_simulated_commit(); }
template <int kOpen>
void await_copies() {
  ebb_simulated_await(kOpen);
}
