#include "c_api/devices.h"

#include <memory>
#include <random>
#include <vector>

#include "c_api/status.h"
#include "ebb/error.h"
#include "tensor/memory.h"
#ifdef EBB_WITH_CUDA
#include "backends/cuda/runtime/driver.h"
#endif

struct TF_DeviceList {
  struct Device {
    const char* type;
    std::string name;
    int64_t memory;
    uint64_t incarnation;
  };
  std::vector<Device> devices;
};

namespace ebb::c_api {
namespace {

const TF_DeviceList::Device& device_at(const TF_DeviceList* list, int index) {
  const auto& all = given(list, "The list").devices;
  if (index < 0 || index >= std::ssize(all)) {
    refuse(TF_INVALID_ARGUMENT, "The device index {} is not in [0, {}).", index, all.size());
  }
  return all[index];
}

std::vector<int64_t> gpu_memories() {
  std::vector<int64_t> bytes;
#ifdef EBB_WITH_CUDA
  try {
    for (;;) bytes.push_back(cuda::Gpu::get(bytes.size()).memory);
  } catch (const Error& error) {
    if (error.code() != Error::Code::kUnavailable) throw;
  }
#endif
  return bytes;
}

}  // namespace

uint64_t new_incarnation() {
  std::random_device source;
  return std::uniform_int_distribution<uint64_t>(1, INT64_MAX)(source);
}

TF_DeviceList* list_devices(uint64_t incarnation) {
  auto list = std::make_unique<TF_DeviceList>();
  const auto add = [&](const char* type, int number, int64_t memory) {
    list->devices.push_back(
        {type, fmt::format("/job:localhost/replica:0/task:0/device:{}:{}", type, number), memory,
         incarnation++});
  };
  add("CPU", 0, machine_memory());
  int number = 0;
  for (const int64_t memory : gpu_memories()) add("GPU", number++, memory);
  return list.release();
}

}  // namespace ebb::c_api

using namespace ebb::c_api;

void TF_DeleteDeviceList(TF_DeviceList* list) { delete list; }
int TF_DeviceListCount(const TF_DeviceList* list) { return list->devices.size(); }

const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status) {
  return guarded(status, nullptr, [&] { return device_at(list, index).name.c_str(); });
}

const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status) {
  return guarded(status, nullptr, [&] { return device_at(list, index).type; });
}

int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index, TF_Status* status) {
  return guarded(status, -1, [&] { return device_at(list, index).memory; });
}

uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index, TF_Status* status) {
  return guarded(status, 0, [&] { return device_at(list, index).incarnation; });
}
