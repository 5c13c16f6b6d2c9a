#include "backends/cuda/runtime/graph.h"

#include "backends/cuda/generate/libraries.h"

namespace ebb::cuda {
namespace {

// From this architecture on, a kernel can start while the one before it ends. It then waits for
// that one itself, in await_earlier_kernels().
constexpr int kOverlapsLaunches = 90;

GraphDraft capture(const Gpu& gpu, const LibraryCall& call, std::span<const uint64_t> addresses) {
  const Stream stream = make_stream(gpu);
  CUgraph graph = nullptr;
  expect(driver().cuStreamBeginCapture(stream.get(), CU_STREAM_CAPTURE_MODE_RELAXED),
         "record a call");
  try {
    call.enqueue(stream.get(), addresses);
  } catch (...) {
    driver().cuStreamEndCapture(stream.get(), &graph);
    const GraphDraft abandoned(graph, {&gpu});
    throw;
  }
  expect(driver().cuStreamEndCapture(stream.get(), &graph), "record a call");
  return {graph, {&gpu}};
}

GraphDraft empty_graph(const Gpu& gpu) {
  CUgraph graph = nullptr;
  expect(driver().cuGraphCreate(&graph, 0), "create a graph");
  return {graph, {&gpu}};
}

CUgraphNode add_call(const Gpu& gpu, CUgraph graph, const LibraryCall& call,
                     std::span<const uint64_t> addresses) {
  CUgraphNode node = nullptr;
  const GraphDraft child = capture(gpu, call, addresses);
  expect(driver().cuGraphAddChildGraphNode(&node, graph, nullptr, 0, child.get()),
         "add a call to a graph");
  return node;
}

CUgraphNode add_node(const Gpu& gpu, CUgraph graph, const Launch& launch,
                     const std::vector<Kernel>& kernels, std::vector<uint64_t> words) {
  if (launch.call) return add_call(gpu, graph, *launch.call, words);
  CUgraphNode node = nullptr;
  const Kernel& kernel = kernels[launch.kernel];
  void* argument = words.data();
  const CUDA_KERNEL_NODE_PARAMS parameters{
      .func = kernel.function,
      .gridDimX = static_cast<unsigned>(launch.blocks),
      .gridDimY = 1,
      .gridDimZ = 1,
      .blockDimX = kThreads,
      .blockDimY = 1,
      .blockDimZ = 1,
      .sharedMemBytes = static_cast<unsigned>(kernel.shared_bytes),
      .kernelParams = &argument};
  expect(driver().cuGraphAddKernelNode(&node, graph, nullptr, 0, &parameters),
         "add a kernel to a graph");
  return node;
}

}  // namespace

void rehearse(const Gpu& gpu, const LibraryCall& call) {
  constexpr int kMostAddresses = 5;
  const DeviceMemory anywhere = allocate_on(gpu, 1);
  const GraphDraft graph = empty_graph(gpu);
  add_call(gpu, graph.get(), call,
           std::vector<uint64_t>(kMostAddresses, address_of(anywhere.get())));
}

ReadyGraph make_graph(const Gpu& gpu, const std::vector<Launch>& launches,
                      const std::vector<Kernel>& kernels, std::span<const uint64_t> spaces) {
  const GraphDraft owner = empty_graph(gpu);
  CUgraph graph = owner.get();
  std::vector<CUgraphNode> nodes;
  for (const Launch& launch : launches) {
    std::vector<uint64_t> words;
    words.reserve(launch.arguments.size());
    for (const Address& argument : launch.arguments)
      words.push_back(spaces[argument.space] + argument.offset);
    nodes.push_back(add_node(gpu, graph, launch, kernels, std::move(words)));
    for (const int earlier : launch.after) {
      CUgraphEdgeData edge{};
      if (gpu.architecture >= kOverlapsLaunches && !launch.call && !launches[earlier].call) {
        edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
        edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
      }
      expect(driver().cuGraphAddDependencies(graph, &nodes[earlier], &nodes.back(), &edge, 1),
             "order a graph");
    }
  }
  CUgraphExec ready = nullptr;
  expect(driver().cuGraphInstantiate(&ready, graph, 0), "prepare a graph");
  return {ready, {&gpu}};
}

}  // namespace ebb::cuda
