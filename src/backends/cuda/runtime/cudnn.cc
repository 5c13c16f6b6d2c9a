// Convolutions by cuDNN, if the toolkit that Ebb was built with has it.
#include "backends/cuda/runtime/vendor.h"

#ifdef EBB_WITH_CUDNN
#include <cudnn.h>

#include <array>

#include "backends/cuda/runtime/graph.h"
#include "tensor/fail.h"

namespace ebb::cuda {
namespace {

template <class Pointer>
using OfCudnn = Described<Pointer, cudnnStatus_t>;

void expect_cudnn(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  fail(Error::Code::kUnavailable, "cuDNN failed with status {}.", static_cast<int>(status));
}

}  // namespace

struct CudnnHandle {
  explicit CudnnHandle(const Gpu& its_gpu) : gpu(its_gpu) { expect_cudnn(cudnnCreate(&handle)); }
  CudnnHandle(const CudnnHandle&) = delete;
  CudnnHandle& operator=(const CudnnHandle&) = delete;
  ~CudnnHandle() {
    const OnGpu scope(gpu);
    cudnnDestroy(handle);
  }

  SharedLibrary library{fmt::format("libcudnn.so.{}", CUDNN_MAJOR)};
  EBB_IMPORT(cudnnCreate);
  EBB_IMPORT(cudnnDestroy);
  EBB_IMPORT(cudnnSetStream);
  EBB_IMPORT(cudnnCreateTensorDescriptor);
  EBB_IMPORT(cudnnDestroyTensorDescriptor);
  EBB_IMPORT(cudnnSetTensor4dDescriptor);
  EBB_IMPORT(cudnnCreateFilterDescriptor);
  EBB_IMPORT(cudnnDestroyFilterDescriptor);
  EBB_IMPORT(cudnnSetFilter4dDescriptor);
  EBB_IMPORT(cudnnCreateConvolutionDescriptor);
  EBB_IMPORT(cudnnDestroyConvolutionDescriptor);
  EBB_IMPORT(cudnnSetConvolution2dDescriptor);
  EBB_IMPORT(cudnnSetConvolutionGroupCount);
  EBB_IMPORT(cudnnSetConvolutionMathType);
  EBB_IMPORT(cudnnGetConvolutionForwardAlgorithm_v7);
  EBB_IMPORT(cudnnGetConvolutionBackwardDataAlgorithm_v7);
  EBB_IMPORT(cudnnGetConvolutionBackwardFilterAlgorithm_v7);
  EBB_IMPORT(cudnnGetConvolutionForwardWorkspaceSize);
  EBB_IMPORT(cudnnGetConvolutionBackwardDataWorkspaceSize);
  EBB_IMPORT(cudnnGetConvolutionBackwardFilterWorkspaceSize);
  EBB_IMPORT(cudnnConvolutionForward);
  EBB_IMPORT(cudnnConvolutionBackwardData);
  EBB_IMPORT(cudnnConvolutionBackwardFilter);
  const Gpu& gpu;
  cudnnHandle_t handle = nullptr;
  std::mutex mutex;  // A handle is for one thread at a time.
};

namespace {

class CudnnConvolution final : public LibraryCall {
 public:
  CudnnConvolution(std::shared_ptr<CudnnHandle> library, const LibraryConvolution& spec, bool tf32)
      : dnn_(std::move(library)),
        mode_(spec.conv.mode),
        dtype_(spec.dtype),
        tf32_(tf32),
        x_(images(spec.x)),
        y_(images(spec.y)),
        filter_(create(dnn_->cudnnCreateFilterDescriptor, dnn_->cudnnDestroyFilterDescriptor)),
        conv_(create(dnn_->cudnnCreateConvolutionDescriptor,
                     dnn_->cudnnDestroyConvolutionDescriptor)) {
    const ir::Window& w = spec.conv.window;
    expect_cudnn(dnn_->cudnnSetFilter4dDescriptor(filter_.get(), type(), CUDNN_TENSOR_NHWC,
                                                  spec.y[3], spec.x[3] / spec.conv.groups,
                                                  w.size[0], w.size[1]));
    expect_cudnn(dnn_->cudnnSetConvolution2dDescriptor(
        conv_.get(), w.padding[0], w.padding[1], w.stride[0], w.stride[1], w.dilation[0],
        w.dilation[1], CUDNN_CROSS_CORRELATION, type()));
    expect_cudnn(dnn_->cudnnSetConvolutionGroupCount(conv_.get(), spec.conv.groups));
    expect_cudnn(
        dnn_->cudnnSetConvolutionMathType(conv_.get(), tf32 ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH));
    const std::scoped_lock lock(dnn_->mutex);
    switch (mode_) {
      case Mode::kForward:
        choose<cudnnConvolutionFwdAlgoPerf_t>(dnn_->cudnnGetConvolutionForwardAlgorithm_v7,
                                              dnn_->cudnnGetConvolutionForwardWorkspaceSize,
                                              x_.get(), filter_.get(), y_.get());
        break;
      case Mode::kInput:
        choose<cudnnConvolutionBwdDataAlgoPerf_t>(
            dnn_->cudnnGetConvolutionBackwardDataAlgorithm_v7,
            dnn_->cudnnGetConvolutionBackwardDataWorkspaceSize, filter_.get(), y_.get(), x_.get());
        break;
      case Mode::kFilter:
        choose<cudnnConvolutionBwdFilterAlgoPerf_t>(
            dnn_->cudnnGetConvolutionBackwardFilterAlgorithm_v7,
            dnn_->cudnnGetConvolutionBackwardFilterWorkspaceSize, x_.get(), y_.get(),
            filter_.get());
        break;
    }
  }

  int64_t workspace_bytes() const override { return static_cast<int64_t>(workspace_); }

  void enqueue(CUstream stream, std::span<const uint64_t> addresses) const override {
    const auto at = [&](size_t i) { return reinterpret_cast<void*>(addresses[i]); };
    const Scales scales(dtype_);
    const std::scoped_lock lock(dnn_->mutex);
    const auto call = [&](auto function, auto algorithm, auto first, void* a, auto second, void* b,
                          auto result) {
      return function(dnn_->handle, scales.one, first, a, second, b, conv_.get(), algorithm, at(3),
                      workspace_, scales.zero, result, at(2));
    };
    expect_cudnn(dnn_->cudnnSetStream(dnn_->handle, stream));
    const cudnnStatus_t status =
        mode_ == Mode::kForward
            ? call(dnn_->cudnnConvolutionForward, cudnnConvolutionFwdAlgo_t(algorithm_), x_.get(),
                   at(0), filter_.get(), at(1), y_.get())
        : mode_ == Mode::kInput
            ? call(dnn_->cudnnConvolutionBackwardData, cudnnConvolutionBwdDataAlgo_t(algorithm_),
                   filter_.get(), at(1), y_.get(), at(0), x_.get())
            : call(dnn_->cudnnConvolutionBackwardFilter,
                   cudnnConvolutionBwdFilterAlgo_t(algorithm_), x_.get(), at(0), y_.get(), at(1),
                   filter_.get());
    dnn_->cudnnSetStream(dnn_->handle, nullptr);  // That stream is about to be destroyed.
    expect_cudnn(status);
  }

 private:
  using Mode = ir::Conv::Mode;

  cudnnDataType_t type() const {
    return dtype_ == DType::kFloat32 ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE;
  }

  template <class Pointer>
  static OfCudnn<Pointer> create(cudnnStatus_t (*make)(Pointer*),
                                 cudnnStatus_t (*destroy)(Pointer)) {
    Pointer made = nullptr;
    expect_cudnn(make(&made));
    return {made, destroy};
  }

  OfCudnn<cudnnTensorDescriptor_t> images(const ir::Dims& dims) const {
    auto made = create(dnn_->cudnnCreateTensorDescriptor, dnn_->cudnnDestroyTensorDescriptor);
    expect_cudnn(dnn_->cudnnSetTensor4dDescriptor(made.get(), CUDNN_TENSOR_NHWC, type(), dims[0],
                                                  dims[3], dims[1], dims[2]));
    return made;
  }

  // The first of cuDNN's suggestions that repeats its results. None is timed, so the choice repeats
  // too.
  template <class Suggestion>
  void choose(auto suggest, auto workspace_for, auto first, auto second, auto result) {
    constexpr size_t kMostWorkspace = size_t{512} << 20;
    std::array<Suggestion, 16> suggestions{};
    int count = 0;
    expect_cudnn(suggest(dnn_->handle, first, second, conv_.get(), result, suggestions.size(),
                         &count, suggestions.data()));
    for (const Suggestion& one : std::span(suggestions).first(count)) {
      if (one.status != CUDNN_STATUS_SUCCESS || one.determinism != CUDNN_DETERMINISTIC) continue;
      if (tf32_)
        expect_cudnn(dnn_->cudnnSetConvolutionMathType(
            conv_.get(), one.mathType == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION ? CUDNN_DEFAULT_MATH
                                                                               : one.mathType));
      const cudnnStatus_t status =
          workspace_for(dnn_->handle, first, second, conv_.get(), result, one.algo, &workspace_);
      algorithm_ = one.algo;
      if (status == CUDNN_STATUS_SUCCESS && workspace_ <= kMostWorkspace) return;
    }
    expect_cudnn(CUDNN_STATUS_NOT_SUPPORTED);
  }

  std::shared_ptr<CudnnHandle> dnn_;
  Mode mode_;
  DType dtype_;
  bool tf32_;
  OfCudnn<cudnnTensorDescriptor_t> x_, y_;
  OfCudnn<cudnnFilterDescriptor_t> filter_;
  OfCudnn<cudnnConvolutionDescriptor_t> conv_;
  int algorithm_ = 0;
  size_t workspace_ = 0;
};

// It counts in 32 bits, and pads both ends of an axis alike.
bool suits_cudnn(const LibraryConvolution& spec) {
  const ir::Window& window = spec.conv.window;
  for (const int axis : {0, 1}) {
    const int64_t reach = (window.size[axis] - 1) * window.dilation[axis] + 1;
    const int64_t padded = spec.x[axis + 1] + 2 * window.padding[axis];
    if (window.padding[axis] < 0 || padded < reach ||
        std::max(padded, window.stride[axis]) > INT32_MAX ||
        (padded - reach) / window.stride[axis] + 1 != spec.y[axis + 1]) {
      return false;
    }
  }
  return std::max(ir::product(spec.x), ir::product(spec.y)) <= INT32_MAX;
}

}  // namespace

std::shared_ptr<const LibraryCall> VendorLibraries::prepare(
    const LibraryConvolution& convolution) try {
  if (!suits_cudnn(convolution)) return nullptr;
  const OnGpu scope(gpu_);
  std::shared_ptr<CudnnHandle> library = open(cudnn_);
  if (!library) return nullptr;
  auto call = std::make_shared<CudnnConvolution>(std::move(library), convolution, tf32_);
  rehearse(gpu_, *call);
  return call;
} catch (const Error&) {
  return nullptr;
}

}  // namespace ebb::cuda
#else
std::shared_ptr<const ebb::cuda::LibraryCall> ebb::cuda::VendorLibraries::prepare(
    const LibraryConvolution& /*convolution*/) {
  return nullptr;
}
#endif
