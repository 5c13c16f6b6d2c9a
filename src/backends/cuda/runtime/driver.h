// The CUDA driver, and owners of its resources.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "backends/cuda/runtime/shared_library.h"

namespace ebb::cuda {

struct Driver {
  SharedLibrary library{"libcuda.so.1"};
  EBB_IMPORT(cuGetErrorString);
  EBB_IMPORT(cuInit);
  EBB_IMPORT(cuDriverGetVersion);
  EBB_IMPORT(cuDeviceGetCount);
  EBB_IMPORT(cuDeviceGet);
  EBB_IMPORT(cuDeviceGetName);
  EBB_IMPORT(cuDeviceGetAttribute);
  EBB_IMPORT(cuDeviceTotalMem);
  EBB_IMPORT(cuDevicePrimaryCtxRetain);
  EBB_IMPORT(cuCtxPushCurrent);
  EBB_IMPORT(cuCtxPopCurrent);
  EBB_IMPORT(cuMemAlloc);
  EBB_IMPORT(cuMemFree);
  EBB_IMPORT(cuMemHostAlloc);
  EBB_IMPORT(cuMemFreeHost);
  EBB_IMPORT(cuMemcpyHtoDAsync);
  EBB_IMPORT(cuMemcpyDtoHAsync);
  EBB_IMPORT(cuMemsetD8Async);
  EBB_IMPORT(cuStreamCreate);
  EBB_IMPORT(cuStreamDestroy);
  EBB_IMPORT(cuStreamQuery);
  EBB_IMPORT(cuStreamSynchronize);
  EBB_IMPORT(cuStreamWaitEvent);
  EBB_IMPORT(cuStreamBeginCapture);
  EBB_IMPORT(cuStreamEndCapture);
  EBB_IMPORT(cuEventCreate);
  EBB_IMPORT(cuEventDestroy);
  EBB_IMPORT(cuEventRecord);
  EBB_IMPORT(cuModuleLoadData);
  EBB_IMPORT(cuModuleUnload);
  EBB_IMPORT(cuModuleGetFunction);
  EBB_IMPORT(cuFuncSetAttribute);
  EBB_IMPORT(cuGraphCreate);
  EBB_IMPORT(cuGraphDestroy);
  EBB_IMPORT(cuGraphAddKernelNode);
  EBB_IMPORT(cuGraphAddChildGraphNode);
  EBB_IMPORT(cuGraphAddDependencies);
  EBB_IMPORT(cuGraphInstantiate);
  EBB_IMPORT(cuGraphExecDestroy);
  EBB_IMPORT(cuGraphLaunch);
};

/// Throws kUnavailable if there is none.
const Driver& driver();

/// Throws kResourceExhausted or kUnavailable unless `result` is a success. `action` follows "to".
void expect(CUresult result, std::string_view action);

/// A GPU's primary context, which the program's own CUDA code shares. It is never released.
struct Gpu {
  int number;
  std::string name;
  int architecture;  ///< 90 for compute capability 9.0.
  int processors;
  size_t memory;  ///< In bytes.
  CUcontext context;

  /// Throws kUnavailable with the cause.
  static const Gpu& get(int number);
};

/// Makes a GPU this thread's for a while. Whatever calls the driver needs one.
class OnGpu {
 public:
  explicit OnGpu(const Gpu& gpu) noexcept;
  OnGpu(const OnGpu&) = delete;
  OnGpu& operator=(const OnGpu&) = delete;
  ~OnGpu();

 private:
  bool pushed_;
};

/// Calls the driver's function `kRelease` on any thread.
template <auto kRelease>
struct Release {
  const Gpu* gpu = nullptr;
  template <class T>
  void operator()(T* handle) const {
    const OnGpu scope(*gpu);
    if constexpr (std::is_invocable_v<decltype(Driver().*kRelease), T*>) {
      (driver().*kRelease)(handle);
    } else {
      (driver().*kRelease)(reinterpret_cast<CUdeviceptr>(handle));
    }
  }
};

using DeviceMemory = std::unique_ptr<std::byte, Release<&Driver::cuMemFree>>;
using PinnedMemory = std::unique_ptr<std::byte, Release<&Driver::cuMemFreeHost>>;
using Stream = std::unique_ptr<CUstream_st, Release<&Driver::cuStreamDestroy>>;
using Event = std::unique_ptr<CUevent_st, Release<&Driver::cuEventDestroy>>;
using Module = std::unique_ptr<CUmod_st, Release<&Driver::cuModuleUnload>>;
using GraphDraft = std::unique_ptr<CUgraph_st, Release<&Driver::cuGraphDestroy>>;
using ReadyGraph = std::unique_ptr<CUgraphExec_st, Release<&Driver::cuGraphExecDestroy>>;

DeviceMemory allocate_on(const Gpu& gpu, int64_t bytes);
/// The host's, which kernels can reach at the same address.
PinnedMemory allocate_pinned(const Gpu& gpu, int64_t bytes);
Stream make_stream(const Gpu& gpu);
Event make_event(const Gpu& gpu);

inline CUdeviceptr address_of(const std::byte* memory) {
  return reinterpret_cast<CUdeviceptr>(memory);
}

}  // namespace ebb::cuda
