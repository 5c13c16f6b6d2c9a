// The safetensors format, with errors that do not name the file.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "ebb/error.h"
#include "ebb/tensor.h"

namespace ebb::io {

using Metadata = std::map<std::string, std::string>;

/// Its value is the CRC-32, in 8 hexadecimal digits, of the file with zeros for those digits.
inline constexpr char kChecksumKey[] = "ebb.checksum";

struct Safetensors {
  std::map<std::string, Tensor> tensors;
  Metadata metadata;
};

/// Verifies the checksum, if there is one. Floats keep their width.
/// `if_unknown` is the code for a file that starts like no known format.
Safetensors load_safetensors(const std::filesystem::path& path,
                             Error::Code if_unknown = Error::Code::kInvalidArgument);
/// Gives kChecksumKey its value, if `metadata` has it.
void store_safetensors(const std::filesystem::path& path,
                       const std::map<std::string, Tensor>& tensors, Metadata metadata);

}  // namespace ebb::io
