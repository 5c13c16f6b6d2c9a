// Products by cuBLASLt. Its matrices are column-major, so it is asked for the transpose: b' a'.
#include <cublasLt.h>

#include <algorithm>

#include "backends/cuda/runtime/graph.h"
#include "backends/cuda/runtime/vendor.h"
#include "tensor/fail.h"
#include "tensor/memory.h"

namespace ebb::cuda {
namespace {

template <class Pointer>
using OfCublas = Described<Pointer, cublasStatus_t>;

void expect_cublas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(Error::Code::kUnavailable, "cuBLASLt failed with status {}.", static_cast<int>(status));
}

}  // namespace

struct CublasHandle {
  explicit CublasHandle(const Gpu& its_gpu) : gpu(its_gpu) {
    expect_cublas(cublasLtCreate(&handle));
  }
  CublasHandle(const CublasHandle&) = delete;
  CublasHandle& operator=(const CublasHandle&) = delete;
  ~CublasHandle() {
    const OnGpu scope(gpu);
    cublasLtDestroy(handle);
  }

  SharedLibrary library{fmt::format("libcublasLt.so.{}", CUBLAS_VER_MAJOR)};
  EBB_IMPORT(cublasLtCreate);
  EBB_IMPORT(cublasLtDestroy);
  EBB_IMPORT(cublasLtMatmulDescCreate);
  EBB_IMPORT(cublasLtMatmulDescDestroy);
  EBB_IMPORT(cublasLtMatmulDescSetAttribute);
  EBB_IMPORT(cublasLtMatrixLayoutCreate);
  EBB_IMPORT(cublasLtMatrixLayoutDestroy);
  EBB_IMPORT(cublasLtMatrixLayoutSetAttribute);
  EBB_IMPORT(cublasLtMatmulPreferenceCreate);
  EBB_IMPORT(cublasLtMatmulPreferenceDestroy);
  EBB_IMPORT(cublasLtMatmulPreferenceSetAttribute);
  EBB_IMPORT(cublasLtMatmulAlgoGetHeuristic);
  EBB_IMPORT(cublasLtMatmul);
  const Gpu& gpu;
  cublasLtHandle_t handle = nullptr;
};

namespace {

class CublasProduct final : public LibraryCall {
 public:
  CublasProduct(std::shared_ptr<CublasHandle> library, const LibraryProduct& product, bool tf32)
      : lt_(std::move(library)),
        product_(product),
        tf32_(tf32),
        left_(layout(product.b, product.n, product.k)),
        right_(layout(product.a, product.k, product.m)),
        result_(layout({false, product.n, product.m * product.n}, product.n, product.m)) {
    constexpr uint64_t kMostWorkspace = 32 << 20;
    cublasLtMatmulPreference_t preference = nullptr;
    expect_cublas(lt_->cublasLtMatmulPreferenceCreate(&preference));
    const OfCublas<cublasLtMatmulPreference_t> owner(preference,
                                                     lt_->cublasLtMatmulPreferenceDestroy);
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t what, auto value) {
      expect_cublas(
          lt_->cublasLtMatmulPreferenceSetAttribute(preference, what, &value, sizeof value));
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostWorkspace);
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
           uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, static_cast<uint32_t>(product.b.alignment));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, static_cast<uint32_t>(product.a.alignment));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, uint32_t{kAlignment});
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, uint32_t{kAlignment});
    int found = 0;
    expect_cublas(lt_->cublasLtMatmulAlgoGetHeuristic(lt_->handle, operation(0).get(), left_.get(),
                                                      right_.get(), result_.get(), result_.get(),
                                                      preference, 1, &choice_, &found));
    if (found == 0) expect_cublas(CUBLAS_STATUS_NOT_SUPPORTED);
  }

  int64_t workspace_bytes() const override { return static_cast<int64_t>(choice_.workspaceSize); }

  void enqueue(CUstream stream, std::span<const uint64_t> addresses) const override {
    const auto at = [&](size_t i) { return reinterpret_cast<void*>(addresses[i]); };
    const Scales scales(product_.dtype);
    expect_cublas(lt_->cublasLtMatmul(
        lt_->handle, operation(product_.adds_bias ? addresses[4] : 0).get(), scales.one, at(1),
        left_.get(), at(0), right_.get(), scales.zero, at(2), result_.get(), at(2), result_.get(),
        &choice_.algo, at(3), choice_.workspaceSize, stream));
  }

 private:
  bool is_double() const { return product_.dtype == DType::kFloat64; }
  cudaDataType_t type() const { return is_double() ? CUDA_R_64F : CUDA_R_32F; }

  OfCublas<cublasLtMatrixLayout_t> layout(const LibraryProduct::Operand& x, int64_t rows,
                                          int64_t columns) const {
    if (x.transposed) std::swap(rows, columns);
    cublasLtMatrixLayout_t made = nullptr;
    expect_cublas(lt_->cublasLtMatrixLayoutCreate(&made, type(), rows, columns, x.pitch));
    OfCublas<cublasLtMatrixLayout_t> owner(made, lt_->cublasLtMatrixLayoutDestroy);
    const auto set = [&](cublasLtMatrixLayoutAttribute_t what, auto value) {
      expect_cublas(lt_->cublasLtMatrixLayoutSetAttribute(made, what, &value, sizeof value));
    };
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(product_.batch));
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, x.batch_stride);
    return owner;
  }

  OfCublas<cublasLtMatmulDesc_t> operation(uint64_t bias) const {
    const cublasComputeType_t arithmetic = is_double() ? CUBLAS_COMPUTE_64F
                                           : tf32_     ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                       : CUBLAS_COMPUTE_32F;
    cublasLtMatmulDesc_t made = nullptr;
    expect_cublas(lt_->cublasLtMatmulDescCreate(&made, arithmetic, type()));
    OfCublas<cublasLtMatmulDesc_t> owner(made, lt_->cublasLtMatmulDescDestroy);
    const auto set = [&](cublasLtMatmulDescAttributes_t what, auto value) {
      expect_cublas(lt_->cublasLtMatmulDescSetAttribute(made, what, &value, sizeof value));
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, product_.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, product_.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    // Its ReLU is not used, since that is not promised to keep a NaN.
    if (product_.adds_bias) set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    if (bias != 0) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
    return owner;
  }

  std::shared_ptr<CublasHandle> lt_;
  LibraryProduct product_;
  bool tf32_;
  OfCublas<cublasLtMatrixLayout_t> left_, right_, result_;
  cublasLtMatmulHeuristicResult_t choice_{};
};

}  // namespace

std::shared_ptr<const LibraryCall> VendorLibraries::prepare(const LibraryProduct& product) try {
  const OnGpu scope(gpu_);
  std::shared_ptr<CublasHandle> library = open(cublas_);
  if (!library || std::max({product.batch, product.m, product.n, product.k}) > INT32_MAX)
    return nullptr;
  auto call = std::make_shared<CublasProduct>(std::move(library), product, tf32_);
  rehearse(gpu_, *call);
  return call;
} catch (const Error&) {
  return nullptr;
}

}  // namespace ebb::cuda
