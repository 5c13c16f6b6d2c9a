// From source to functions on a GPU, through a cache in memory and one on disk.
#pragma once

#include <vector>

#include "backends/cpu/thread_pool.h"
#include "backends/cuda/generate/launches.h"
#include "backends/cuda/runtime/driver.h"

namespace ebb::cuda {

struct Kernel {
  CUfunction function;
  int64_t shared_bytes;
  std::shared_ptr<const Module> module;
};

/// One for each of `sources`.
std::vector<Kernel> load_kernels(const Gpu& gpu, const std::vector<KernelSource>& sources,
                                 cpu::ThreadPool& pool);

}  // namespace ebb::cuda
