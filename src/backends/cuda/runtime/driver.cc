#include "backends/cuda/runtime/driver.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "tensor/fail.h"

namespace ebb::cuda {
namespace {

constexpr int kLeastArchitecture = 80;  // For asynchronous copies to shared memory.

std::string cause_of(CUresult result) {
  const char* text = nullptr;
  driver().cuGetErrorString(result, &text);
  return text != nullptr ? text : fmt::format("error {}", static_cast<int>(result));
}

// Its errors hold only the cause.
Gpu open_gpu(int number) {
  const Driver& cuda = driver();
  const auto require = [](CUresult result) {
    if (result != CUDA_SUCCESS) fail("{}", cause_of(result));
  };
  int version = 0, count = 0;
  require(cuda.cuInit(0));
  require(cuda.cuDriverGetVersion(&version));
  if (version / 1000 < CUDA_VERSION / 1000) {
    fail("the driver supports CUDA {}, but Ebb was built for CUDA {}", version / 1000,
         CUDA_VERSION / 1000);
  }
  require(cuda.cuDeviceGetCount(&count));
  if (number >= count) fail("this process can see {} GPU{}", count, count == 1 ? "" : "s");

  CUdevice device = 0;
  std::array<char, 256> name{};
  require(cuda.cuDeviceGet(&device, number));
  require(cuda.cuDeviceGetName(name.data(), name.size() - 1, device));
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    require(cuda.cuDeviceGetAttribute(&value, which, device));
    return value;
  };
  Gpu gpu{number, name.data(),
          10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
              attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)};
  require(cuda.cuDeviceTotalMem(&gpu.memory, device));
  if (gpu.architecture < kLeastArchitecture) {
    fail("{} has compute capability {}.{}, but Ebb needs 8.0 or more", gpu.name,
         gpu.architecture / 10, gpu.architecture % 10);
  }
  require(cuda.cuDevicePrimaryCtxRetain(&gpu.context, device));
  return gpu;
}

}  // namespace

// Neither this nor the GPUs are ever destroyed, so that a static Session can still release its
// resources.
const Driver& driver() {
  static const Driver& loaded = *new Driver;
  return loaded;
}

const Gpu& Gpu::get(int number) {
  static std::mutex mutex;
  static auto& gpus = *new std::map<int, Gpu>;
  const std::scoped_lock lock(mutex);
  if (const auto found = gpus.find(number); found != gpus.end()) return found->second;
  try {
    return gpus.emplace(number, open_gpu(number)).first->second;
  } catch (const Error& error) {
    fail(Error::Code::kUnavailable, "Cannot use GPU {}: {}.", number, error.what());
  }
}

void expect(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  fail(result == CUDA_ERROR_OUT_OF_MEMORY ? Error::Code::kResourceExhausted
                                          : Error::Code::kUnavailable,
       "The GPU failed to {}: {}.", action, cause_of(result));
}

// If this fails, so does the next call, which reports it.
OnGpu::OnGpu(const Gpu& gpu) noexcept
    : pushed_(driver().cuCtxPushCurrent(gpu.context) == CUDA_SUCCESS) {}

OnGpu::~OnGpu() {
  CUcontext popped = nullptr;
  if (pushed_) driver().cuCtxPopCurrent(&popped);
}

DeviceMemory allocate_on(const Gpu& gpu, int64_t bytes) {
  const OnGpu scope(gpu);
  CUdeviceptr address = 0;
  expect(driver().cuMemAlloc(&address, std::max<int64_t>(bytes, 1)),
         "allocate " + readable_bytes(bytes));
  return {reinterpret_cast<std::byte*>(address), {&gpu}};
}

PinnedMemory allocate_pinned(const Gpu& gpu, int64_t bytes) {
  const OnGpu scope(gpu);
  void* memory = nullptr;
  expect(driver().cuMemHostAlloc(&memory, bytes, CU_MEMHOSTALLOC_DEVICEMAP),
         fmt::format("pin {} of the host's memory", readable_bytes(bytes)));
  return {static_cast<std::byte*>(memory), {&gpu}};
}

Stream make_stream(const Gpu& gpu) {
  const OnGpu scope(gpu);
  CUstream stream = nullptr;
  expect(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
  return {stream, {&gpu}};
}

Event make_event(const Gpu& gpu) {
  const OnGpu scope(gpu);
  CUevent event = nullptr;
  expect(driver().cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "create an event");
  return {event, {&gpu}};
}

}  // namespace ebb::cuda
