// The part of cuDNN that Ebb uses, in plain loops: float32 in the NHWC layout, alpha 1 and beta 0.
#if __has_include(<cudnn.h>)
#include <cudnn.h>

#include <algorithm>
#include <array>
#include <vector>

#include "streams.h"

struct cudnnContext {
  cudaStream_t stream = nullptr;
};
struct cudnnTensorStruct {
  int n, c, h, w;
  int64_t size() const { return int64_t{n} * c * h * w; }
  int64_t at(int image, int y, int x) const { return ((int64_t{image} * h + y) * w + x) * c; }
};
struct cudnnFilterStruct : cudnnTensorStruct {};
struct cudnnConvolutionStruct {
  std::array<int, 2> padding, stride, dilation;
  int groups = 1;
};

namespace {

constexpr cudnnStatus_t kDone = CUDNN_STATUS_SUCCESS;

template <class T>
cudnnStatus_t make(T** descriptor) {
  *descriptor = new T{};
  return kDone;
}

template <class T>
cudnnStatus_t unmake(T* descriptor) {
  delete descriptor;
  return kDone;
}

cudnnStatus_t shape(cudnnTensorStruct& to, cudnnTensorFormat_t format, cudnnDataType_t type,
                    const cudnnTensorStruct& sizes) {
  to = sizes;
  return format == CUDNN_TENSOR_NHWC && type == CUDNN_DATA_FLOAT ? kDone
                                                                 : CUDNN_STATUS_NOT_SUPPORTED;
}

// The first does not repeat its results.
template <class Suggestion>
cudnnStatus_t suggest(int* count, Suggestion* suggestions) {
  suggestions[0] = {.determinism = CUDNN_NON_DETERMINISTIC};
  suggestions[1] = {.algo = static_cast<decltype(Suggestion::algo)>(1),
                    .determinism = CUDNN_DETERMINISTIC};
  *count = 2;
  return kDone;
}

cudnnStatus_t no_workspace(size_t* bytes) {
  *bytes = 0;
  return kDone;
}

// x, the filter and y. Any one of them is the sum of products of the other two.
struct Triple {
  std::array<cudnnTensorStruct, 3> shapes;
  std::array<const void*, 3> data;
  cudnnConvolutionStruct conv;

  void compute(int wanted) const {
    const auto& [x, filter, y] = shapes;
    const int first = (wanted + 1) % 3, second = (wanted + 2) % 3;
    const auto *a = static_cast<const float*>(data[first]),
               *b = static_cast<const float*>(data[second]);
    std::vector<double> sums(shapes[wanted].size());
    for (int position = 0; position < y.n * y.h * y.w; ++position) {
      for (int tap = 0; tap < filter.h * filter.w; ++tap) {
        const int row = position / y.w % y.h * conv.stride[0] + tap / filter.w * conv.dilation[0] -
                        conv.padding[0];
        const int column =
            position % y.w * conv.stride[1] + tap % filter.w * conv.dilation[1] - conv.padding[1];
        if (row < 0 || row >= x.h || column < 0 || column >= x.w) continue;
        for (int k = 0; k < y.c; ++k) {
          std::array<int64_t, 3> at{
              x.at(position / y.w / y.h, row, column) + k / (y.c / conv.groups) * filter.c,
              filter.at(k, 0, tap), int64_t{position} * y.c + k};
          for (int c = 0; c < filter.c; ++c, ++at[0], ++at[1])
            sums[at[wanted]] += a[at[first]] * b[at[second]];
        }
      }
    }
    std::copy(sums.begin(), sums.end(), static_cast<float*>(const_cast<void*>(data[wanted])));
  }
};

cudnnStatus_t start(cudnnHandle_t handle, int algorithm, const Triple& triple, int wanted) {
  const auto& [x, filter, y] = triple.shapes;
  if (algorithm != 1 || x.c != filter.c * triple.conv.groups || y.c != filter.n)
    return CUDNN_STATUS_BAD_PARAM;
  ebb::simulator::enqueue(handle->stream, [=] { triple.compute(wanted); });
  return kDone;
}

}  // namespace

using Handle = cudnnHandle_t;
using Images = cudnnTensorDescriptor_t;
using Filter = cudnnFilterDescriptor_t;
using Conv = cudnnConvolutionDescriptor_t;

cudnnStatus_t cudnnCreate(Handle* it) { return make(it); }
cudnnStatus_t cudnnCreateTensorDescriptor(Images* it) { return make(it); }
cudnnStatus_t cudnnCreateFilterDescriptor(Filter* it) { return make(it); }
cudnnStatus_t cudnnCreateConvolutionDescriptor(Conv* it) { return make(it); }
cudnnStatus_t cudnnDestroy(Handle it) { return unmake(it); }
cudnnStatus_t cudnnDestroyTensorDescriptor(Images it) { return unmake(it); }
cudnnStatus_t cudnnDestroyFilterDescriptor(Filter it) { return unmake(it); }
cudnnStatus_t cudnnDestroyConvolutionDescriptor(Conv it) { return unmake(it); }
cudnnStatus_t cudnnSetConvolutionMathType(Conv, cudnnMathType_t) { return kDone; }

cudnnStatus_t cudnnSetStream(Handle it, cudaStream_t stream) {
  it->stream = stream;
  return kDone;
}

cudnnStatus_t cudnnSetTensor4dDescriptor(Images it, cudnnTensorFormat_t format,
                                         cudnnDataType_t type, int n, int c, int h, int w) {
  return shape(*it, format, type, {n, c, h, w});
}

cudnnStatus_t cudnnSetFilter4dDescriptor(Filter it, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int k, int c, int h, int w) {
  return shape(*it, format, type, {k, c, h, w});
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(Conv it, int pad_h, int pad_w, int u, int v,
                                              int dilation_h, int dilation_w,
                                              cudnnConvolutionMode_t mode, cudnnDataType_t) {
  *it = {{pad_h, pad_w}, {u, v}, {dilation_h, dilation_w}};
  return mode == CUDNN_CROSS_CORRELATION ? kDone : CUDNN_STATUS_NOT_SUPPORTED;
}

cudnnStatus_t cudnnSetConvolutionGroupCount(Conv it, int groups) {
  it->groups = groups;
  return kDone;
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(Handle, Images, Filter, Conv, Images, int,
                                                     int* count,
                                                     cudnnConvolutionFwdAlgoPerf_t* all) {
  return suggest(count, all);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(Handle, Filter, Images, Conv, Images, int,
                                                          int* count,
                                                          cudnnConvolutionBwdDataAlgoPerf_t* all) {
  return suggest(count, all);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(
    Handle, Images, Images, Conv, Filter, int, int* count,
    cudnnConvolutionBwdFilterAlgoPerf_t* all) {
  return suggest(count, all);
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(Handle, Images, Filter, Conv, Images,
                                                      cudnnConvolutionFwdAlgo_t, size_t* bytes) {
  return no_workspace(bytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(Handle, Filter, Images, Conv, Images,
                                                           cudnnConvolutionBwdDataAlgo_t,
                                                           size_t* bytes) {
  return no_workspace(bytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(Handle, Images, Images, Conv, Filter,
                                                             cudnnConvolutionBwdFilterAlgo_t,
                                                             size_t* bytes) {
  return no_workspace(bytes);
}

cudnnStatus_t cudnnConvolutionForward(Handle handle, const void*, Images x, const void* x_data,
                                      Filter w, const void* w_data, Conv conv,
                                      cudnnConvolutionFwdAlgo_t algorithm, void*, size_t,
                                      const void*, Images y, void* y_data) {
  return start(handle, algorithm, {{*x, *w, *y}, {x_data, w_data, y_data}, *conv}, 2);
}

cudnnStatus_t cudnnConvolutionBackwardData(Handle handle, const void*, Filter w, const void* w_data,
                                           Images y, const void* y_data, Conv conv,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void*, size_t,
                                           const void*, Images x, void* x_data) {
  return start(handle, algorithm, {{*x, *w, *y}, {x_data, w_data, y_data}, *conv}, 0);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(Handle handle, const void*, Images x,
                                             const void* x_data, Images y, const void* y_data,
                                             Conv conv, cudnnConvolutionBwdFilterAlgo_t algorithm,
                                             void*, size_t, const void*, Filter w, void* w_data) {
  return start(handle, algorithm, {{*x, *w, *y}, {x_data, w_data, y_data}, *conv}, 1);
}
#endif
