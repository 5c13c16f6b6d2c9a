// Reading data from files.
#pragma once

#include <filesystem>

#include "ebb/tensor.h"

namespace ebb {

/// The tensor in an IDX file, the format of MNIST and its relatives, whether plain or gzipped.
///
///     ebb::Tensor images = ebb::read_idx("train-images-idx3-ubyte.gz");  // uint8[60000,28,28]
///
/// Unsigned bytes are read as uint8, the signed integer types as int32, and floats as they are.
/// Throws kNotFound if there is no such file, kInvalidArgument if it cannot be read or is not IDX,
/// and kDataLoss if it is corrupt, or shorter or longer than its header says.
Tensor read_idx(const std::filesystem::path& path);

}  // namespace ebb
