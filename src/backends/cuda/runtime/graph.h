// A run's launches as one CUDA graph.
#pragma once

#include <span>

#include "backends/cuda/runtime/kernels.h"

namespace ebb::cuda {

/// `spaces` gives the address of each Space, which the graph keeps.
ReadyGraph make_graph(const Gpu& gpu, const std::vector<Launch>& launches,
                      const std::vector<Kernel>& kernels, std::span<const uint64_t> spaces);

/// Throws unless `call` can be part of a graph. Nothing runs.
void rehearse(const Gpu& gpu, const LibraryCall& call);

}  // namespace ebb::cuda
