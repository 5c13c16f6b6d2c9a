// All that the kernels need of the GPU itself. The tests' simulator replaces this one file.
#pragma once

#include "types.cuh"

#define EBB_KERNEL(name, words, blocks_per_processor)                          \
  extern "C" __global__ void __launch_bounds__(kThreads, blocks_per_processor) \
      name(const __grid_constant__ Words<words> arguments)
#define EBB_INLINE __forceinline__

extern __shared__ __align__(16) char shared_pool[];

EBB_INLINE char* shared_memory() { return shared_pool; }
EBB_INLINE int thread_index() { return threadIdx.x; }
EBB_INLINE int block_index() { return blockIdx.x; }

/// Every thread of a block must reach these two together.
EBB_INLINE void barrier() { __syncthreads(); }
/// The `value` of the thread whose index differs in the bits of `mask`, which is below 32.
template <class T>
EBB_INLINE T exchange(T value, int mask) {
  return __shfl_xor_sync(0xFFFFFFFF, value, mask);
}

/// A kernel may be started before those that it depends on have finished. This waits for them, and
/// lets the next ones start.
EBB_INLINE void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// The host sees this thread's earlier writes before its later ones.
EBB_INLINE void fence_for_host() { __threadfence_system(); }

/// Starts to copy 4, 8 or 16 bytes from global to shared memory, or to write zeros if not `valid`.
template <int kBytes>
EBB_INLINE void start_copy(void* to, const void* from, bool valid) {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(from),
               "n"(kBytes), "r"(valid ? kBytes : 0));
}
/// Ends a batch of copies.
EBB_INLINE void commit_copies() { asm volatile("cp.async.commit_group;"); }
/// Waits for all but this thread's latest `kOpen` batches.
template <int kOpen>
EBB_INLINE void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kOpen) : "memory");
}
