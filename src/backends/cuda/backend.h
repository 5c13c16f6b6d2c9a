// The CUDA back end: a plan becomes generated kernels and library calls, replayed as a CUDA graph.
#pragma once

#include <memory>

#include "plan/backend.h"

namespace ebb::cuda {

struct Options {
  int gpu = 0;
  int threads = 1;  ///< For compiling, and for copying large feeds.
  bool tf32 = false;
};

/// Throws kUnavailable, with the cause, if that GPU cannot be used. `host` runs the checks that
/// need only feeds, and must outlive the result. `evaluate` folds constants.
std::unique_ptr<plan::Backend> make_backend(const Options& options, const plan::Backend& host,
                                            plan::Evaluator evaluate);

}  // namespace ebb::cuda
