// Compiled kernels, kept between processes. Losing any of it only costs time, so nothing here
// fails.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace ebb::cuda {

uint64_t checksum(std::string_view bytes);

/// A file for each entry, which holds its whole key and a checksum. Processes may share a folder.
class DiskCache {
 public:
  /// With an empty `folder`, it keeps nothing.
  explicit DiskCache(std::filesystem::path folder, int64_t most_bytes = int64_t{256} << 20)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}
  /// "kernels" in $EBB_CACHE_DIR, else in $XDG_CACHE_HOME/ebb, else in $HOME/.cache/ebb.
  static DiskCache for_user();

  std::optional<std::string> find(std::string_view key) const;
  void insert(std::string_view key, std::string_view value) const;
  /// Removes the entries that were used least recently, until the rest fit.
  void trim() const;

 private:
  std::filesystem::path path_of(std::string_view key) const;

  std::filesystem::path folder_;
  int64_t most_bytes_;
};

}  // namespace ebb::cuda
