// cuBLASLt and cuDNN. Each is loaded when a plan first wants it, which takes a second or more.
#pragma once

#include <mutex>
#include <optional>

#include "backends/cuda/generate/libraries.h"
#include "backends/cuda/runtime/driver.h"

namespace ebb::cuda {

struct CublasHandle;
struct CudnnHandle;

class VendorLibraries final : public Libraries {
 public:
  VendorLibraries(const Gpu& gpu, bool tf32) : gpu_(gpu), tf32_(tf32) {}

  std::shared_ptr<const LibraryCall> prepare(const LibraryProduct& product) override;
  std::shared_ptr<const LibraryCall> prepare(const LibraryConvolution& convolution) override;

 private:
  // Null if the library is absent.
  template <class Handle>
  std::shared_ptr<Handle> open(std::optional<std::shared_ptr<Handle>>& handle) {
    const std::scoped_lock lock(mutex_);
    try {
      if (!handle) handle = std::make_shared<Handle>(gpu_);
    } catch (const Error&) {
      handle = nullptr;
    }
    return *handle;
  }

  const Gpu& gpu_;
  bool tf32_;
  std::mutex mutex_;
  std::optional<std::shared_ptr<CublasHandle>> cublas_;
  std::optional<std::shared_ptr<CudnnHandle>> cudnn_;
};

/// Both libraries compute `one * result + zero * destination`, given those in the result's type.
struct Scales {
  explicit Scales(DType dtype)
      : zero(&kDoubleZero),
        one(dtype == DType::kFloat32 ? static_cast<const void*>(&kFloatOne) : &kDoubleOne) {}
  static constexpr float kFloatOne = 1;
  static constexpr double kDoubleOne = 1, kDoubleZero = 0;
  const void *zero, *one;
};

/// Owns a library's descriptor or handle, given its function for that.
template <class Pointer, class Status>
using Described = std::unique_ptr<std::remove_pointer_t<Pointer>, Status (*)(Pointer)>;

}  // namespace ebb::cuda
