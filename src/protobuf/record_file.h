// TensorFlow's container for messages: each has its length and checksums.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

namespace ebb {

/// A file that only grows, by whole records. For one thread at a time.
class RecordFile {
 public:
  /// Null if `path` is taken.
  static std::unique_ptr<RecordFile> create(const std::filesystem::path& path);
  RecordFile(const RecordFile&) = delete;
  RecordFile& operator=(const RecordFile&) = delete;
  ~RecordFile();

  void append(std::string_view message);  ///< Unbuffered. If it throws, nothing is added.
  const std::filesystem::path& path() const { return path_; }

 private:
  explicit RecordFile(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
  int descriptor_ = -1;
  int64_t size_ = 0;
};

/// Throws the Error for an `errno` met in writing to `path`.
[[noreturn]] void fail_to_write(const std::filesystem::path& path, int error);

}  // namespace ebb
