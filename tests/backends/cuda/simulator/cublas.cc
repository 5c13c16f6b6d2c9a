// The part of cuBLASLt that Ebb uses, in plain loops. Its matrices are column-major.
#include <cublasLt.h>

#include <cstring>
#include <map>

#include "streams.h"

namespace {

// Any descriptor.
struct Attributes {
  cudaDataType type = CUDA_R_32F;
  int64_t rows = 0, columns = 0, pitch = 0;
  std::map<int, int64_t> values;

  int64_t operator[](int name) const { return values.contains(name) ? values.at(name) : 0; }
};

const Attributes& described(const void* descriptor) {
  return *static_cast<const Attributes*>(descriptor);
}

template <class Descriptor>
cublasStatus_t describe(Descriptor* descriptor, const Attributes& attributes = {}) {
  *descriptor = reinterpret_cast<Descriptor>(new Attributes(attributes));
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t forget(const void* descriptor) {
  delete &described(descriptor);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set(void* descriptor, int name, const void* value, size_t bytes) {
  std::memcpy(&static_cast<Attributes*>(descriptor)->values[name], value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

struct Matrices {
  Attributes layout;
  const void* data;
  bool transposed = false;

  int64_t rows() const { return transposed ? layout.columns : layout.rows; }
  int64_t columns() const { return transposed ? layout.rows : layout.columns; }
  template <class T>
  T* matrix(int64_t batch) const {
    return static_cast<T*>(const_cast<void*>(data)) +
           batch * layout[CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET];
  }
  int64_t offset(int64_t i, int64_t j) const {
    return transposed ? j + i * layout.pitch : i + j * layout.pitch;
  }
};

template <class T>
void multiply(const Matrices& a, const Matrices& b, const Matrices& d, const T* bias) {
  for (int64_t batch = 0; batch < d.layout[CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT]; ++batch) {
    const T *left = a.matrix<T>(batch), *right = b.matrix<T>(batch);
    for (int64_t j = 0; j < d.columns(); ++j) {
      for (int64_t i = 0; i < d.rows(); ++i) {
        double sum = bias != nullptr ? bias[i] : 0;
        for (int64_t k = 0; k < a.columns(); ++k)
          sum += left[a.offset(i, k)] * right[b.offset(k, j)];
        d.matrix<T>(batch)[d.offset(i, j)] = static_cast<T>(sum);
      }
    }
  }
}

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return describe(handle); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return forget(handle); }
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t it) { return forget(it); }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t it) { return forget(it); }
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* it) {
  return describe(it);
}
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t it) { return forget(it); }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* it, cublasComputeType_t,
                                        cudaDataType_t) {
  return describe(it);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* it, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t pitch) {
  if (pitch < static_cast<int64_t>(rows)) return CUBLAS_STATUS_INVALID_VALUE;
  return describe(it, {type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), pitch});
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t it,
                                              cublasLtMatmulDescAttributes_t name,
                                              const void* value, size_t bytes) {
  return set(it, name, value, bytes);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t it,
                                                cublasLtMatrixLayoutAttribute_t name,
                                                const void* value, size_t bytes) {
  return set(it, name, value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t it,
                                                    cublasLtMatmulPreferenceAttributes_t name,
                                                    const void* value, size_t bytes) {
  return set(it, name, value, bytes);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t, int,
                                              cublasLtMatmulHeuristicResult_t choices[],
                                              int* found) {
  choices[0] = {.workspaceSize = 1000};
  *found = 1;
  return CUBLAS_STATUS_SUCCESS;
}

// Only with alpha 1 and beta 0.
cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void*,
                              const void* a_data, cublasLtMatrixLayout_t a_layout,
                              const void* b_data, cublasLtMatrixLayout_t b_layout, const void*,
                              const void*, cublasLtMatrixLayout_t, void* d_data,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t*,
                              void* workspace, size_t workspace_bytes, cudaStream_t stream) {
  const Attributes& how = described(operation);
  const Matrices a{described(a_layout), a_data, how[CUBLASLT_MATMUL_DESC_TRANSA] == CUBLAS_OP_T};
  const Matrices b{described(b_layout), b_data, how[CUBLASLT_MATMUL_DESC_TRANSB] == CUBLAS_OP_T};
  const Matrices d{described(d_layout), d_data};
  if (a.rows() != d.rows() || a.columns() != b.rows() || b.columns() != d.columns())
    return CUBLAS_STATUS_INVALID_VALUE;
  const int64_t bias = how[CUBLASLT_MATMUL_DESC_EPILOGUE] == CUBLASLT_EPILOGUE_BIAS
                           ? how[CUBLASLT_MATMUL_DESC_BIAS_POINTER]
                           : 0;
  ebb::simulator::enqueue(stream, [=] {
    std::memset(workspace, 0xFF, workspace_bytes);
    if (d.layout.type == CUDA_R_32F) return multiply(a, b, d, reinterpret_cast<const float*>(bias));
    multiply(a, b, d, reinterpret_cast<const double*>(bias));
  });
  return CUBLAS_STATUS_SUCCESS;
}
