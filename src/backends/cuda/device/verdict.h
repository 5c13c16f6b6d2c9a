// How kernels tell the host that a run has failed. Both sides compile this file.
#pragma once

#ifndef __CUDACC_RTC__
#include <cstdint>
#endif

namespace ebb::cuda {

struct Verdict {
  int64_t failed;     ///< 0, or 1 more than the Id of the first node that failed.
  int64_t index;      ///< Of the element or matrix.
  uint64_t value[2];  ///< The bytes of that element, or of an ir::BadPivot.
};

/// What a run leaves in the host's memory once its results are there.
struct Receipt {
  Verdict verdict;
  uint64_t arrived;
};

}  // namespace ebb::cuda
