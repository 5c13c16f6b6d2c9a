// The numeric types that npy and safetensors files hold, and the dtypes they are read as.
#pragma once

#include <bit>
#include <optional>
#include <string_view>

#include "ebb/tensor.h"
#include "io/input_file.h"

namespace ebb::io {

static_assert(std::endian::native == std::endian::little, "Tensors are written as they lie.");

struct StoredType {
  std::string_view safetensors;  ///< "F32"
  std::string_view npy;          ///< "f4"
  int64_t size;
  DType dtype;
  /// Null if the bytes are already those of the dtype.
  Tensor (*convert)(const Tensor& bytes, const Shape& shape);
};

/// Null if there is none. `format` is the member that has the name.
const StoredType* find_stored_type(std::string_view StoredType::*format, std::string_view name);
const StoredType& stored_type_of(DType dtype);  ///< Not of strings.

/// The bytes of an array, unless a size is negative or no file could hold so many.
std::optional<int64_t> stored_bytes(std::span<const int64_t> sizes, int64_t element_size);

/// Reverses each group of `size` bytes.
void swap_byte_order(std::span<std::byte> bytes, int64_t size);

Tensor read_stored(const InputFile& file, int64_t offset, const StoredType& type,
                   const Shape& shape, std::endian order = std::endian::little);

}  // namespace ebb::io
