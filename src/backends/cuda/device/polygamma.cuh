// The two opcodes that CUDA's mathematical library lacks.
#pragma once

#include "intrinsics.cuh"

#define NAN from_bits<float>(0x7FC00000)
#define HUGE_VAL highest<double>()
#include "ir/gamma.h"

template <class T>
T op_digamma(T a) {
  return ebb::ir::digamma(a);
}

template <class T>
T op_polygamma(T a, T b) {
  return ebb::ir::polygamma(a, b);
}
