#include "session/devices.h"

#include "backends/cpu/cpu.h"
#include "backends/cpu/thread_pool.h"
#include "backends/cuda/backend.h"
#include "backends/reference/reference.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

std::unique_ptr<plan::Backend> make_host_backend(const SessionOptions& options) {
  constexpr int kMostThreads = 1024;
  if (options.threads < 0 || options.threads > kMostThreads) {
    fail("SessionOptions::threads is {}, but must be from 0 to {}.", options.threads, kMostThreads);
  }
  if (options.memory_limit < 0) {
    fail("SessionOptions::memory_limit is {}, but must be 0 or more.", options.memory_limit);
  }
  switch (options.backend) {
    case Backend::kCpu:
    case Backend::kCuda:
      return cpu::make_backend(options.threads, reference::evaluate);
    case Backend::kReference:
      return reference::make_backend();
  }
  fail("SessionOptions::backend is {}, which is not a Backend.", static_cast<int>(options.backend));
}

bool names_anything(const DeviceName& name) {
  return name.job || name.replica || name.task || name.type || name.index;
}

bool is_of_variable(const Node& node) {
  return node.role() == Role::kAssign || node.role() == Role::kRead;
}

// The operation whose device `node` takes: the one it is colocated with, or itself; failing those,
// the variable that it reads or assigns, or the operation that it differentiates. Null if none has
// a device that `counts`.
const Node* placed_by(const Node& node, bool (*counts)(const DeviceName&)) {
  for (const Node* at = &node; at != nullptr;) {
    for (const Node* leader : at->context->colocated) {
      if (const Node* placed = placed_by(*leader, counts)) return placed;
    }
    if (counts(at->context->device)) return at;
    at = is_of_variable(*at) ? at->inputs[0].node : at->context->original;
  }
  return nullptr;
}

}  // namespace

const Node* placed_on_task(const Node& node) {
  // A backward node needs its forward one's values, whichever scope gradients() was called in.
  const Node* forward = is_of_variable(node) ? nullptr : node.context->original;
  if (const Node* placed = forward != nullptr ? placed_on_task(*forward) : nullptr) return placed;
  return placed_by(is_of_variable(node) ? *node.inputs[0].node : node,
                   [](const DeviceName& name) { return name.task.has_value(); });
}

Devices::Devices(const SessionOptions& options)
    : options_(options), host_(make_host_backend(options)) {
  if (options.backend == Backend::kCuda) backend(0);
}

std::string Devices::name(int device) {
  return device == plan::kHost ? "the CPU" : fmt::format("GPU {}", device);
}

const plan::Backend& Devices::backend(int device) {
  if (device == plan::kHost) return *host_;
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<plan::Backend>& gpu = gpus_[device];
  if (gpu) return *gpu;
  // Asking again could give another answer, and so move a variable.
  if (missing_.contains(device)) fail(Error::Code::kUnavailable, "{}", missing_[device]);
  try {
    const int threads = options_.threads > 0 ? options_.threads : cpu::available_cores();
    gpu = cuda::make_backend({device, threads, options_.tf32}, *host_, reference::evaluate);
  } catch (const Error& error) {
    missing_[device] = error.what();
    throw;
  }
  return *gpu;
}

std::optional<int> Devices::task_of(const Node& node) const {
  if (peers_ == nullptr) return std::nullopt;
  const Node* placed = placed_on_task(node);
  if (placed == nullptr) return std::nullopt;
  const int task = placed->context->device.task.value_or(0);
  if (task >= peers_->size && !options_.soft_placement) {
    fail(Error::Code::kUnavailable,
         "{} is placed on task {}, but the job has only tasks 0 to {}. Start more ranks, or set "
         "SessionOptions::soft_placement to share the tasks among these.",
         placed->label(), task, peers_->size - 1);
  }
  return task % peers_->size;
}

bool Devices::is_elsewhere(const Node& node) const {
  const std::optional<int> task = task_of(node);
  return task && *task != peers_->rank;
}

int Devices::place(const Node& node) {
  if (is_elsewhere(node)) return plan::kHost;
  const Node* placed = placed_by(node, names_anything);
  if (placed == nullptr) return options_.backend == Backend::kCuda ? 0 : plan::kHost;
  const int device = place_on(placed->context->device, node, *placed);
  const DeviceName& own = node.context->device;
  if (placed != &node && own.type && !options_.soft_placement &&
      place_on(own, node, node) != device) {
    fail("{} is placed on {}, but is colocated with {}, which is on {}.", node.label(), own.str(),
         placed->label(), name(device));
  }
  return device;
}

int Devices::place_on(const DeviceName& given, const Node& node, const Node& placed) {
  DeviceName wanted = given;
  if (peers_ != nullptr) {  // The task has been settled.
    wanted.task.reset();
    if (wanted.job == "worker") wanted.job.reset();
  }
  const bool gpu = wanted.type ? wanted.type == "GPU" : options_.backend == Backend::kCuda;
  const int device = gpu ? wanted.index.value_or(0) : plan::kHost;
  const DeviceName here{"localhost", 0, 0, gpu ? "GPU" : "CPU", std::max(device, 0)};
  std::string cause =
      peers_ != nullptr
          ? "This Session has only the CPU and GPUs of the tasks of /job:worker/replica:0."
          : "This Session has only the CPU and GPUs of /job:localhost/replica:0/task:0.";
  try {
    if (wanted.matches(here)) {
      backend(device);
      return device;
    }
  } catch (const Error& error) {
    cause = error.what();
  }
  if (options_.soft_placement) return plan::kHost;
  fail(Error::Code::kUnavailable,
       "{}{} is placed on {}. {} Set SessionOptions::soft_placement to run it on the CPU.",
       node.label(), &placed == &node ? "" : fmt::format(" goes with {}, which", placed.label()),
       given.str(), cause);
}

}  // namespace ebb
