// The part of the CUDA driver that Ebb uses, for two imaginary GPUs whose memory is the host's.
// Work is done when it is asked for. A graph runs each node as late as its edges allow, so that a
// missing edge changes the result.
#include <cuda.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "grid.h"
#include "guarded.h"

using ebb::simulator::allocate_guarded;
using ebb::simulator::free_guarded;

struct CUctx_st {};
struct CUstream_st {};
struct CUevent_st {};

struct CUfunc_st {
  ebb::simulator::KernelFunction code;
  int words;
  unsigned most_shared_bytes = 48 << 10;
};

struct CUmod_st {
  int file;
  void* library;
  std::deque<CUfunc_st> functions;
};

struct CUgraphNode_st {
  size_t number;
  CUfunc_st function;
  std::vector<uint64_t> arguments;
  unsigned blocks, shared_bytes;
  std::vector<size_t> dependents;
  int dependencies = 0;
};

struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
};

struct CUgraphExec_st {
  std::vector<CUgraphNode_st> in_order;
};

namespace {

constexpr int kGpus = 2, kMostSharedBytes = 99 << 10;
constexpr size_t kAlignment = 256;
thread_local int contexts = 0;

// Does `work` unless the caller has forgotten to make a context current.
template <class Work>
CUresult in_context(const Work& work) {
  if (contexts == 0) return CUDA_ERROR_INVALID_CONTEXT;
  work();
  return CUDA_SUCCESS;
}

template <class T>
CUresult give(T* to, std::type_identity_t<T> value) {
  *to = value;
  return CUDA_SUCCESS;
}

template <class T>
CUresult create(T** handle) {
  return in_context([&] { *handle = new T; });
}

template <class T>
CUresult destroy(T* handle) {
  return in_context([&] { delete handle; });
}

CUresult nothing_to_do() {
  return in_context([] {});
}

}  // namespace

// clang-format off
CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return give(version, CUDA_VERSION); }
CUresult cuDeviceGetCount(int* count) { return give(count, kGpus); }
CUresult cuDeviceGet(CUdevice* device, int number) { return give(device, number); }
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { static CUctx_st one; return give(context, &one); }
CUresult cuCtxPushCurrent(CUcontext) { return give(&contexts, contexts + 1); }
CUresult cuCtxPopCurrent(CUcontext*) { return give(&contexts, contexts - 1); }
CUresult cuStreamCreate(CUstream* stream, unsigned) { return create(stream); }
CUresult cuStreamDestroy(CUstream stream) { return destroy(stream); }
CUresult cuStreamQuery(CUstream) { return nothing_to_do(); }
CUresult cuStreamSynchronize(CUstream) { return nothing_to_do(); }
CUresult cuStreamWaitEvent(CUstream, CUevent, unsigned) { return nothing_to_do(); }
CUresult cuEventCreate(CUevent* event, unsigned) { return create(event); }
CUresult cuEventDestroy(CUevent event) { return destroy(event); }
CUresult cuEventRecord(CUevent, CUstream) { return nothing_to_do(); }
CUresult cuGraphCreate(CUgraph* graph, unsigned) { return create(graph); }
CUresult cuGraphDestroy(CUgraph graph) { return destroy(graph); }
CUresult cuGraphExecDestroy(CUgraphExec graph) { return destroy(graph); }

// Only calls to cuBLASLt and cuDNN need these, and the simulator has neither.
CUresult cuStreamBeginCapture(CUstream, CUstreamCaptureMode) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuStreamEndCapture(CUstream, CUgraph*) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuGraphAddChildGraphNode(CUgraphNode*, CUgraph, const CUgraphNode*, size_t, CUgraph) { return CUDA_ERROR_NOT_SUPPORTED; }
// clang-format on

CUresult cuGetErrorString(CUresult error, const char** text) {
  return give(text, error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : nullptr);
}

CUresult cuDeviceGetName(char* name, int length, CUdevice) {
  std::strncpy(name, "simulated", length);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  const char* processors = std::getenv("EBB_SIMULATOR_PROCESSORS");
  const std::map<CUdevice_attribute, int> values{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
       processors != nullptr ? std::atoi(processors) : 132}};
  return give(value, values.at(attribute));
}

CUresult cuMemHostAlloc(void** memory, size_t bytes, unsigned) {
  const CUresult result = in_context([&] { *memory = allocate_guarded(bytes, kAlignment); });
  return result == CUDA_SUCCESS && *memory == nullptr ? CUDA_ERROR_OUT_OF_MEMORY : result;
}

CUresult cuMemFreeHost(void* memory) {
  return in_context([&] { free_guarded(memory); });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  void* memory = nullptr;
  const CUresult result = cuMemHostAlloc(&memory, bytes, 0);
  *address = reinterpret_cast<CUdeviceptr>(memory);
  return result;
}

CUresult cuMemFree(CUdeviceptr address) { return cuMemFreeHost(reinterpret_cast<void*>(address)); }

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream) {
  return in_context([&] { std::memcpy(reinterpret_cast<void*>(to), from, bytes); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream) {
  return in_context([&] { std::memset(reinterpret_cast<void*>(to), value, bytes); });
}

// The image is the size of a shared library, then its bytes.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  ssize_t size = 0;
  std::memcpy(&size, image, sizeof size);
  const int file = memfd_create("kernels", MFD_CLOEXEC);
  if (write(file, static_cast<const char*>(image) + sizeof size, size) != size)
    return CUDA_ERROR_UNKNOWN;
  void* library = dlopen(
      ("/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
  if (library == nullptr) return CUDA_ERROR_INVALID_IMAGE;
  return in_context([&] { *module = new CUmod_st{file, library}; });
}

CUresult cuModuleUnload(CUmodule module) {
  dlclose(module->library);
  close(module->file);
  return destroy(module);
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  void* code = dlsym(module->library, name);
  if (code == nullptr) return CUDA_ERROR_NOT_FOUND;
  const auto* words =
      static_cast<const int*>(dlsym(module->library, (name + std::string("_words")).c_str()));
  module->functions.push_back({reinterpret_cast<ebb::simulator::KernelFunction>(code), *words});
  return give(function, &module->functions.back());
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute, int bytes) {
  return bytes > kMostSharedBytes ? CUDA_ERROR_INVALID_VALUE
                                  : give(&function->most_shared_bytes, bytes);
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode*, size_t,
                              const CUDA_KERNEL_NODE_PARAMS* launch) {
  const CUfunc_st& function = *launch->func;
  if (launch->sharedMemBytes > function.most_shared_bytes || function.words > 512 ||
      launch->gridDimX == 0) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const auto* words = static_cast<const uint64_t*>(launch->kernelParams[0]);
  graph->nodes.push_back({graph->nodes.size(),
                          function,
                          {words, words + function.words},
                          launch->gridDimX,
                          launch->sharedMemBytes});
  return give(node, &graph->nodes.back());
}

CUresult cuGraphAddDependencies(CUgraph, const CUgraphNode* from, const CUgraphNode* to,
                                const CUgraphEdgeData*, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    from[i]->dependents.push_back(to[i]->number);
    ++to[i]->dependencies;
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiate(CUgraphExec* ready_graph, CUgraph graph, unsigned long long) {
  if (const CUresult result = create(ready_graph); result != CUDA_SUCCESS) return result;
  std::deque<CUgraphNode_st> nodes = graph->nodes;
  std::set<size_t, std::greater<>> ready;
  for (const CUgraphNode_st& node : nodes) {
    if (node.dependencies == 0) ready.insert(node.number);
  }
  while (!ready.empty()) {
    const CUgraphNode_st& node = nodes[ready.extract(ready.begin()).value()];
    (*ready_graph)->in_order.push_back(node);
    for (const size_t dependent : node.dependents) {
      if (--nodes[dependent].dependencies == 0) ready.insert(dependent);
    }
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  return in_context([&] {
    for (const CUgraphNode_st& node : graph->in_order) {
      ebb::simulator::run_grid(node.function.code, node.arguments.data(), node.blocks,
                               node.shared_bytes);
    }
  });
}
