#include "backends/cuda/runtime/shared_library.h"

#include <dlfcn.h>

#include "tensor/fail.h"

namespace ebb::cuda {

SharedLibrary::SharedLibrary(std::string name)
    : name_(std::move(name)), handle_(dlopen(name_.c_str(), RTLD_NOW)) {
  if (handle_ != nullptr) return;
  const std::string cause = dlerror();
  handle_ = dlopen((EBB_CUDA_LIBRARY_DIR "/" + name_).c_str(), RTLD_NOW);
  if (handle_ == nullptr) fail(Error::Code::kUnavailable, "{}", cause);
}

void* SharedLibrary::find(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) {
    fail(Error::Code::kUnavailable, "{} is too old: it has no {}", name_, symbol);
  }
  return address;
}

}  // namespace ebb::cuda
