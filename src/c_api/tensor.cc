#include "c_api/tensor.h"

#include <algorithm>
#include <cstring>

#include "c_api/buffer.h"
#include "tensor/access.h"
#include "tensor/fail.h"
#include "tensor/memory.h"

namespace ebb::c_api {
namespace {

bool is_aligned(const void* data) { return reinterpret_cast<uintptr_t>(data) % kAlignment == 0; }

std::string described(TF_DataType type, std::span<const int64_t> dims) {
  return graph_def::type_name(static_cast<proto::DataType>(type)) + listed(dims);
}

// -1 if a size is negative, or if there are too many.
int64_t product_of(std::span<const int64_t> dims, int64_t factor = 1) {
  for (const int64_t size : dims) {
    if (size < 0 || __builtin_mul_overflow(factor, size, &factor)) return -1;
  }
  return factor;
}

size_t bytes_needed(TF_DataType type, std::span<const int64_t> dims) {
  const int64_t bytes =
      product_of(dims, type == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(type));
  if (bytes < 0) refuse(TF_INVALID_ARGUMENT, "There can be no tensor {}.", described(type, dims));
  return bytes;
}

// The bytes of its elements, which may be fewer than it has.
std::span<const std::byte> content(const TF_Tensor& tensor, std::string_view what) {
  const size_t needed = bytes_needed(tensor.type, tensor.dims);
  if (tensor.length < needed || (needed > 0 && tensor.memory == nullptr)) {
    refuse(TF_INVALID_ARGUMENT, "{} is {}, which takes {} bytes, but it has {}.", what,
           described(tensor.type, tensor.dims), needed, tensor.memory ? tensor.length : 0);
  }
  return {static_cast<const std::byte*>(tensor.memory.get()), needed};
}

std::span<const TF_TString> strings_in(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const TF_TString*>(bytes.data()), bytes.size() / sizeof(TF_TString)};
}

std::string text_of(const TF_TString& string) {
  return {TF_StringGetDataPointer(&string), TF_StringGetSize(&string)};
}

OwnedTensor allocated(TF_DataType type, std::span<const int64_t> dims, size_t length) {
  if (length > INT64_MAX / 2) throw std::bad_alloc();
  Block block = allocate(std::max<int64_t>(length, 1));
  if (type == TF_STRING) std::fill_n(block.get(), length, std::byte{0});
  return std::make_unique<TF_Tensor>(
      TF_Tensor{type, {dims.begin(), dims.end()}, std::move(block), length});
}

OwnedTensor copy_of(TF_DataType type, std::span<const int64_t> dims,
                    std::span<const std::byte> bytes) {
  OwnedTensor tensor = allocated(type, dims, bytes.size());
  std::ranges::copy(bytes, static_cast<std::byte*>(tensor->memory.get()));
  return tensor;
}

OwnedTensor from_strings(std::span<const int64_t> dims, std::span<const std::string> values) {
  OwnedTensor tensor = allocated(TF_STRING, dims, values.size() * sizeof(TF_TString));
  const std::span strings(static_cast<TF_TString*>(tensor->memory.get()), values.size());
  tensor->memory = {strings.data(), [strings, block = tensor->memory](void* /*data*/) {
                      for (TF_TString& string : strings) TF_StringDealloc(&string);
                    }};
  for (size_t i = 0; i < values.size(); ++i) {
    TF_StringCopy(&strings[i], values[i].data(), values[i].size());
    if (TF_StringGetSize(&strings[i]) != values[i].size()) throw std::bad_alloc();
  }
  return tensor;
}

// The elements that a TensorProto lists one by one, as memory.
std::string listed_elements(const proto::TensorProto& tensor, size_t element_size) {
  std::string bytes = tensor.float8_val();
  const auto append = [&](const auto& values) {
    for (const auto value : values) {  // Little-endian, so a narrow integer is the first bytes.
      bytes.append(reinterpret_cast<const char*>(&value), std::min(sizeof(value), element_size));
    }
  };
  append(tensor.int_val());
  append(tensor.uint32_val());
  append(tensor.uint64_val());
  append(tensor.scomplex_val());
  append(tensor.dcomplex_val());
  return bytes;
}

OwnedTensor from_foreign_proto(const proto::TensorProto& source) {
  const auto type = static_cast<TF_DataType>(source.dtype());
  const std::vector<int64_t> dims = graph_def::to_shape(source.tensor_shape()).to_vector();
  const size_t size = TF_DataTypeSize(type), length = bytes_needed(type, dims);
  if (size == 0) refuse(TF_UNIMPLEMENTED, "Ebb has no tensors of {}.", described(type, dims));
  const bool whole = !source.tensor_content().empty();
  const std::string bytes = whole ? source.tensor_content() : listed_elements(source, size);
  if (whole ? bytes.size() != length : bytes.size() > length || bytes.size() % size != 0) {
    refuse(TF_INVALID_ARGUMENT, "A TensorProto of {} takes {} bytes, but has {}.",
           described(type, dims), length, bytes.size());
  }
  OwnedTensor tensor = allocated(type, dims, length);
  char* to = static_cast<char*>(tensor->memory.get());
  std::ranges::copy(bytes, to);
  for (size_t i = bytes.size(); i < length; ++i) to[i] = bytes.empty() ? 0 : to[i - size];
  return tensor;
}

}  // namespace

Tensor to_ebb(const TF_Tensor& tensor, std::string_view what) {
  const std::optional<DType> dtype = graph_def::to_dtype(static_cast<proto::DataType>(tensor.type));
  if (!dtype) {
    refuse(TF_UNIMPLEMENTED, "{} is {}, a dtype that Ebb lacks.", what,
           described(tensor.type, tensor.dims));
  }
  const std::span<const std::byte> bytes = content(tensor, what);
  if (dtype == DType::kString) {
    Tensor strings = Tensor::zeros(*dtype, tensor.dims);
    std::ranges::transform(strings_in(bytes), strings.mutable_values<std::string>().begin(),
                           text_of);
    return strings;
  }
  if (dtype == DType::kBool) {  // Any byte but 0 is true to C, and only 1 to Ebb.
    return TensorAccess::borrow(DType::kUInt8, tensor.dims, bytes.data()).cast(*dtype);
  }
  return TensorAccess::borrow(*dtype, tensor.dims, bytes.data());
}

OwnedTensor from_ebb(Tensor tensor) {
  const std::vector<int64_t> dims = tensor.shape().to_vector();
  if (tensor.dtype() == DType::kString) return from_strings(dims, tensor.values<std::string>());
  const auto type = static_cast<TF_DataType>(graph_def::to_proto(tensor.dtype()));
  const auto holder = std::make_shared<Tensor>(std::move(tensor));
  const std::span<std::byte> bytes = holder->mutable_bytes();
  if (bytes.empty() || !is_aligned(bytes.data())) return copy_of(type, dims, bytes);
  return std::make_unique<TF_Tensor>(TF_Tensor{type, dims, {holder, bytes.data()}, bytes.size()});
}

proto::TensorProto to_proto(const TF_Tensor& tensor, std::string_view what) {
  if (tensor.type == TF_STRING || tensor.type == TF_BOOL) {
    return graph_def::to_proto(to_ebb(tensor, what));
  }
  if (TF_DataTypeSize(tensor.type) == 0) {
    refuse(TF_UNIMPLEMENTED, "{} is {}, which cannot be serialized.", what,
           described(tensor.type, tensor.dims));
  }
  const std::span<const std::byte> bytes = content(tensor, what);
  proto::TensorProto result;
  result.set_dtype(static_cast<proto::DataType>(tensor.type));
  *result.mutable_tensor_shape() = graph_def::to_proto(Shape(tensor.dims));
  if (!bytes.empty()) result.set_tensor_content(bytes.data(), bytes.size());
  return result;
}

OwnedTensor from_proto(const proto::TensorProto& tensor) {
  if (!graph_def::to_dtype(tensor.dtype())) return from_foreign_proto(tensor);
  return from_ebb(graph_def::to_tensor(tensor));
}

}  // namespace ebb::c_api

using namespace ebb::c_api;

size_t TF_DataTypeSize(TF_DataType type) {
  switch (type) {
    case TF_BOOL:
    case TF_INT4:
    case TF_UINT4:
    case TF_INT8:
    case TF_UINT8:
    case TF_QINT8:
    case TF_QUINT8:
    case TF_FLOAT8_E5M2:
    case TF_FLOAT8_E4M3FN:
    case TF_FLOAT8_E4M3FNUZ:
    case TF_FLOAT8_E4M3B11FNUZ:
    case TF_FLOAT8_E5M2FNUZ:
      return 1;
    case TF_INT16:
    case TF_UINT16:
    case TF_QINT16:
    case TF_QUINT16:
    case TF_HALF:
    case TF_BFLOAT16:
      return 2;
    case TF_INT32:
    case TF_UINT32:
    case TF_QINT32:
    case TF_FLOAT:
      return 4;
    case TF_INT64:
    case TF_UINT64:
    case TF_DOUBLE:
    case TF_COMPLEX64:
      return 8;
    case TF_COMPLEX128:
      return 16;
    default:
      return 0;
  }
}

TF_Tensor* TF_NewTensor(TF_DataType type, const int64_t* dims, int num_dims, void* data,
                        size_t length, void (*deallocator)(void* data, size_t length, void* arg),
                        void* deallocator_arg) {
  return guarded(nullptr, nullptr, [&] {
    std::shared_ptr<void> memory(data, [=](void* held) {
      if (deallocator != nullptr) deallocator(held, length, deallocator_arg);
    });
    const std::span sizes = given_array(dims, num_dims, "dims");
    const std::span bytes = given_array(static_cast<const std::byte*>(data), length, "data");
    OwnedTensor tensor =
        TF_DataTypeSize(type) > 0 && !is_aligned(data)
            ? copy_of(type, sizes, bytes)
            : std::make_unique<TF_Tensor>(
                  TF_Tensor{type, {sizes.begin(), sizes.end()}, std::move(memory), length, true});
    content(*tensor, "The tensor");
    return tensor.release();
  });
}

TF_Tensor* TF_AllocateTensor(TF_DataType type, const int64_t* dims, int num_dims, size_t length) {
  return guarded(nullptr, nullptr, [&] {
    OwnedTensor tensor = allocated(type, given_array(dims, num_dims, "dims"), length);
    content(*tensor, "The tensor");
    return tensor.release();
  });
}

void TF_DeleteTensor(TF_Tensor* tensor) { delete tensor; }

TF_DataType TF_TensorType(const TF_Tensor* tensor) { return tensor->type; }
int TF_NumDims(const TF_Tensor* tensor) { return tensor->dims.size(); }
int64_t TF_Dim(const TF_Tensor* tensor, int axis) {
  return axis >= 0 && axis < TF_NumDims(tensor) ? tensor->dims[axis] : -1;
}
int64_t TF_TensorElementCount(const TF_Tensor* tensor) { return product_of(tensor->dims); }
size_t TF_TensorByteSize(const TF_Tensor* tensor) { return tensor->length; }
void* TF_TensorData(const TF_Tensor* tensor) { return tensor->memory.get(); }
size_t TF_TensorDefaultAlignment() { return ebb::kAlignment; }
bool TF_TensorIsAligned(const TF_Tensor* tensor) { return is_aligned(tensor->memory.get()); }

TF_Tensor* TF_TensorMaybeMove(TF_Tensor* tensor) {
  return !tensor->from_caller && tensor->memory.use_count() == 1 ? tensor : nullptr;
}

void TF_SetShape(TF_Tensor* tensor, const int64_t* dims, int num_dims) {
  guarded(nullptr, [&] {
    const std::span sizes = given_array(dims, num_dims, "dims");
    tensor->dims.assign(sizes.begin(), sizes.end());
  });
}

void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType type, TF_Tensor* to,
                          const int64_t* dims, int num_dims, TF_Status* status) {
  guarded(status, [&] {
    TF_Tensor result = given(from, "The tensor to bitcast");
    const std::span sizes = given_array(dims, num_dims, "dims");
    if (TF_DataTypeSize(from->type) == 0 || TF_DataTypeSize(type) == 0 ||
        bytes_needed(from->type, from->dims) != bytes_needed(type, sizes)) {
      refuse(TF_INVALID_ARGUMENT, "Cannot bitcast {} to {}: both must be as many bytes of numbers.",
             described(from->type, from->dims), described(type, sizes));
    }
    result.type = type;
    result.dims.assign(sizes.begin(), sizes.end());
    given(to, "The tensor to set") = std::move(result);
  });
}

void TF_TensorFromProto(const TF_Buffer* from, TF_Tensor* to, TF_Status* status) {
  guarded(status, [&] {
    given(to, "The tensor to set") = *from_proto(parsed<proto::TensorProto>(from, "TensorProto"));
  });
}
