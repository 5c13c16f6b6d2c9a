// Reading a file from start to end.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

namespace ebb::io {

/// The bytes of a file or a pipe, decompressed if they are gzipped.
class ByteSource {
 public:
  explicit ByteSource(const std::filesystem::path& path);

  /// The most that the whole file can yield, going by its size; unlimited for a pipe.
  double capacity() const;
  /// Whether it is sure to yield that much.
  bool knows_its_size() const;
  int64_t position() const { return position_; }

  bool read(void* out, size_t bytes);  ///< False if the file ends first.
  /// Throws kResourceExhausted if there is more than `most` in the whole file.
  std::string read_rest(int64_t most);

 private:
  struct Close {
    void operator()(gzFile file) const { gzclose(file); }
  };

  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, Close> file_;
  int64_t position_ = 0;
};

}  // namespace ebb::io
