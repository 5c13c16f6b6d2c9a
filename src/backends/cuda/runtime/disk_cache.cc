#include "backends/cuda/runtime/disk_cache.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <tuple>
#include <vector>

#include "ir/random.h"

namespace ebb::cuda {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".kernel";

std::string heading(std::string_view key, std::string_view value) {
  return fmt::format("{:016x} {:016x}\n", key.size(), checksum(value));
}

}  // namespace

uint64_t checksum(std::string_view bytes) {
  uint64_t sum = bytes.size();
  for (size_t at = 0; at < bytes.size(); at += sizeof sum) {
    uint64_t word = 0;
    bytes.copy(reinterpret_cast<char*>(&word), sizeof word, at);
    sum = ir::mix((sum + ir::kGoldenRatio) ^ word);
  }
  return sum;
}

DiskCache DiskCache::for_user() {
  if (const char* chosen = std::getenv("EBB_CACHE_DIR")) {
    return DiskCache(*chosen != '\0' ? fs::path(chosen) / "kernels" : fs::path());
  }
  for (const auto& [variable, below] :
       {std::pair("XDG_CACHE_HOME", "ebb"), std::pair("HOME", ".cache/ebb")}) {
    const char* root = std::getenv(variable);
    if (root != nullptr && *root == '/') return DiskCache(fs::path(root) / below / "kernels");
  }
  return DiskCache({});
}

fs::path DiskCache::path_of(std::string_view key) const {
  return folder_ / fmt::format("{:016x}{}", checksum(key), kExtension);
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path path = path_of(key);
  std::ostringstream read;
  read << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string entry = std::move(read).str();
  std::string value = entry.substr(std::min(entry.size(), heading("", "").size() + key.size()));
  if (!entry.starts_with(heading(key, value).append(key))) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return value;
}

void DiskCache::insert(std::string_view key, std::string_view value) const {
  if (folder_.empty()) return;
  std::error_code error;
  fs::create_directories(folder_, error);
  // A reader never sees half an entry, and trim() clears away what a killed writer leaves.
  const fs::path draft = folder_ / fmt::format("draft-{}{}", gettid(), kExtension);
  std::ofstream file(draft, std::ios::binary);
  file << heading(key, value) << key << value;
  file.close();
  if (file) fs::rename(draft, path_of(key), error);
  if (!file || error) fs::remove(draft, error);
}

void DiskCache::trim() const {
  std::vector<std::tuple<fs::file_time_type, int64_t, fs::path>> entries;
  int64_t total = 0;
  std::error_code error, ignored;
  for (fs::directory_iterator at(folder_, error), end; !error && at != end; at.increment(error)) {
    const auto bytes = static_cast<int64_t>(at->file_size(ignored));
    if (ignored || at->path().extension() != kExtension) continue;
    entries.emplace_back(at->last_write_time(ignored), bytes, at->path());
    total += bytes;
  }
  std::sort(entries.begin(), entries.end());
  for (const auto& [time, bytes, path] : entries) {
    if (total <= most_bytes_) return;
    fs::remove(path, ignored);
    total -= bytes;
  }
}

}  // namespace ebb::cuda
