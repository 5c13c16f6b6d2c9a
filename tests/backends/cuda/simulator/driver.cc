// The part of the CUDA driver that Ebb uses, for two imaginary GPUs whose memory is the host's.
// A graph runs each node as late as its edges allow, so that a missing edge changes the result.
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
#include "streams.h"

using namespace ebb::simulator;

struct CUctx_st {};

struct CUfunc_st {
  KernelFunction code;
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
  Work work;
  std::vector<size_t> dependents;
  int dependencies = 0;
};

struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
};

struct CUgraphExec_st {
  std::vector<Work> in_order;
};

namespace {

constexpr int kGpus = 2, kMostSharedBytes = 99 << 10;
constexpr size_t kAlignment = 256;
thread_local int contexts = 0;

// On a small GPU, modest shapes get the tiles and the shared arena that large ones get on a real
// one.
bool is_small() { return std::getenv("EBB_SIMULATOR_SMALL") != nullptr; }

// Does `work` unless the caller has forgotten to make a context current.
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

CUresult add_node(CUgraphNode* node, CUgraph graph, Work work) {
  graph->nodes.push_back({graph->nodes.size(), std::move(work)});
  return give(node, &graph->nodes.back());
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
CUresult cuGraphCreate(CUgraph* graph, unsigned) { return create(graph); }
CUresult cuGraphDestroy(CUgraph graph) { return destroy(graph); }
CUresult cuGraphExecDestroy(CUgraphExec graph) { return destroy(graph); }
// clang-format on

CUresult cuGetErrorString(CUresult error, const char** text) {
  return give(text, error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : nullptr);
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) {
  return give(bytes, is_small() ? 1 : size_t{80} << 30);
}

CUresult cuDeviceGetName(char* name, int length, CUdevice) {
  std::strncpy(name, "simulated", length);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  const std::map<CUdevice_attribute, int> values{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, is_small() ? 2 : 132}};
  return give(value, values.at(attribute));
}

CUresult cuMemHostAlloc(void** memory, size_t bytes, unsigned) {
  const CUresult result = in_context([&] { *memory = allocate_guarded(bytes, kAlignment); });
  return result == CUDA_SUCCESS && *memory == nullptr ? CUDA_ERROR_OUT_OF_MEMORY : result;
}

CUresult cuMemFreeHost(void* memory) {
  finish_all_work();
  return in_context([&] { free_guarded(memory); });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  void* memory = nullptr;
  const CUresult result = cuMemHostAlloc(&memory, bytes, 0);
  *address = reinterpret_cast<CUdeviceptr>(memory);
  return result;
}

CUresult cuMemFree(CUdeviceptr address) { return cuMemFreeHost(reinterpret_cast<void*>(address)); }

// Pinned memory may be read at any time until the copy ends, and any other is read at once.
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  const std::string staged(static_cast<const char*>(from), bytes);
  const bool pinned = is_guarded(from);
  return in_context([&] {
    enqueue(stream, [=] {
      if (pinned && std::memcmp(from, staged.data(), bytes) != 0) {
        give_up("the host changed memory that was being copied.");
      }
      std::memcpy(reinterpret_cast<void*>(to), staged.data(), bytes);
    });
  });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return in_context([&] {
    enqueue(stream, [=] { std::memcpy(to, reinterpret_cast<const void*>(from), bytes); });
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return in_context(
      [&] { enqueue(stream, [=] { std::memset(reinterpret_cast<void*>(to), value, bytes); }); });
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
  module->functions.push_back({reinterpret_cast<KernelFunction>(code), *words});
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
  const auto* first = static_cast<const uint64_t*>(launch->kernelParams[0]);
  const std::vector<uint64_t> words(first, first + function.words);
  return add_node(node, graph, [words, code = function.code, launched = *launch] {
    run_grid(code, words.data(), launched.gridDimX, launched.sharedMemBytes);
  });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  return in_context([&] { begin_capture(stream); });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  CUgraphNode node = nullptr;
  return add_node(&node, *graph = new CUgraph_st, end_capture(stream));
}

// A captured graph has one node.
CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode*, size_t,
                                  CUgraph child) {
  return add_node(node, graph, child->nodes.at(0).work);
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
    (*ready_graph)->in_order.push_back(node.work);
    for (const size_t dependent : node.dependents) {
      if (--nodes[dependent].dependencies == 0) ready.insert(dependent);
    }
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
  return in_context([&] {
    for (const Work& work : graph->in_order) enqueue(stream, work);
  });
}
