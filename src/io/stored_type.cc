#include "io/stored_type.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "tensor/access.h"
#include "tensor/fail.h"

namespace ebb::io {
namespace {

template <class Stored, class T>
Tensor converted(const Tensor& bytes, const Shape& shape) {
  Tensor tensor = TensorAccess::uninitialized(kDTypeOf<T>, shape);
  const std::byte* from = bytes.bytes().data();
  for (T& element : tensor.mutable_values<T>()) {
    Stored stored;
    std::memcpy(&stored, from, sizeof stored);
    from += sizeof stored;
    if constexpr (std::is_same_v<Stored, uint64_t>) {
      if (stored > uint64_t{std::numeric_limits<T>::max()}) {
        fail(Error::Code::kUnimplemented, "it has the uint64 {}, which int64 cannot hold.", stored);
      }
    }
    element = static_cast<T>(stored);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
  }
  return tensor;
}

// A dtype is written as its first entry.
constexpr StoredType kStoredTypes[] = {
    {"F32", "f4", 4, DType::kFloat32, nullptr},
    {"F64", "f8", 8, DType::kFloat64, nullptr},
    {"F16", "f2", 2, DType::kFloat16, nullptr},
    {"BF16", "V2", 2, DType::kBFloat16, nullptr},
    {"I32", "i4", 4, DType::kInt32, nullptr},
    {"I64", "i8", 8, DType::kInt64, nullptr},
    {"U8", "u1", 1, DType::kUInt8, nullptr},
    {"BOOL", "b1", 1, DType::kBool, converted<uint8_t, bool>},
    {"I8", "i1", 1, DType::kInt32, converted<int8_t, int32_t>},
    {"I16", "i2", 2, DType::kInt32, converted<int16_t, int32_t>},
    {"U16", "u2", 2, DType::kInt32, converted<uint16_t, int32_t>},
    {"U32", "u4", 4, DType::kInt64, converted<uint32_t, int64_t>},
    {"U64", "u8", 8, DType::kInt64, converted<uint64_t, int64_t>},
};

}  // namespace

const StoredType* find_stored_type(std::string_view StoredType::*format, std::string_view name) {
  for (const StoredType& type : kStoredTypes) {
    if (type.*format == name) return &type;
  }
  return nullptr;
}

const StoredType& stored_type_of(DType dtype) {
  for (const StoredType& type : kStoredTypes) {
    if (type.dtype == dtype) return type;
  }
  fail("the format cannot hold the dtype {}.", dtype);
}

std::optional<int64_t> stored_bytes(std::span<const int64_t> sizes, int64_t element_size) {
  constexpr int64_t kLimit = int64_t{1} << 56;
  int64_t bytes = element_size;
  bool empty = false;
  for (const int64_t size : sizes) {
    if (size < 0 || (size > 0 && bytes > kLimit / size)) return std::nullopt;
    empty |= size == 0;
    bytes *= std::max<int64_t>(size, 1);
  }
  return empty ? 0 : bytes;
}

void swap_byte_order(std::span<std::byte> bytes, int64_t size) {
  for (auto at = bytes.begin(); at != bytes.end(); at += size) std::reverse(at, at + size);
}

Tensor read_stored(const InputFile& file, int64_t offset, const StoredType& type,
                   const Shape& shape, std::endian order) {
  Tensor tensor = type.convert == nullptr
                      ? TensorAccess::uninitialized(type.dtype, shape)
                      : TensorAccess::uninitialized(DType::kUInt8, {shape.elements() * type.size});
  file.read(offset, tensor.mutable_bytes());
  if (order != std::endian::native) swap_byte_order(tensor.mutable_bytes(), type.size);
  return type.convert == nullptr ? tensor : type.convert(tensor, shape);
}

}  // namespace ebb::io
