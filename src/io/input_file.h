// Reading any part of a file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "ebb/error.h"
#include "io/descriptor.h"

namespace ebb::io {

/// It stays the same file even if another one takes its name.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);  ///< Throws if it is empty.

  int64_t size() const { return size_; }
  /// These throw if the file ends first.
  void read(int64_t offset, std::span<std::byte> out) const;
  std::string text(int64_t offset, int64_t bytes) const;
  uint64_t little_endian(int64_t offset, int bytes) const;

  /// Throws kDataLoss unless the file ends where its header says.
  void expect_size(int64_t promised) const;
  /// Throws that this is not `format`, as in "an npy file", and what it seems to be.
  [[noreturn]] void fail_not(std::string_view format,
                             Error::Code if_unknown = Error::Code::kInvalidArgument) const;

 private:
  Descriptor file_;
  int64_t size_ = 0;
};

}  // namespace ebb::io
