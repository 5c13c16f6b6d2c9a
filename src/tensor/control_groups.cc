#include "tensor/control_groups.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <string_view>

namespace ebb {
namespace {

// Empty if it cannot be read. A stream would parse numbers by the program's locale.
std::string small_file(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return "";
  std::array<char, 8192> text;
  const ssize_t bytes = read(file, text.data(), text.size());
  close(file);
  return {text.data(), static_cast<size_t>(std::max<ssize_t>(bytes, 0))};
}

std::string_view take_field(std::string_view& text, char end) {
  const std::string_view field = text.substr(0, text.find(end));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

// "No limit" is written as "max", as -1 or as nearly 2^63.
std::optional<int64_t> stated_limit(std::string_view text) {
  int64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value > 0 && value < int64_t{1} << 62 ? std::optional(value) : std::nullopt;
}

std::optional<int64_t> cores_of_group(const std::string& folder) {
  std::string both = small_file(folder + "/cpu.max");
  if (both.empty()) {
    both = small_file(folder + "/cpu.cfs_quota_us");
    both += ' ' + small_file(folder + "/cpu.cfs_period_us");
  }
  std::string_view rest = both;
  const std::optional<int64_t> quota = stated_limit(take_field(rest, ' '));
  const std::optional<int64_t> period = stated_limit(rest);
  if (!quota || !period) return std::nullopt;
  return (*quota - 1) / *period + 1;
}

std::optional<int64_t> bytes_of_group(const std::string& folder) {
  const std::string bytes = small_file(folder + "/memory.max");
  return stated_limit(bytes.empty() ? small_file(folder + "/memory.limit_in_bytes") : bytes);
}

std::optional<int64_t> tightest_limit(const std::string& root, const std::string& controller,
                                      std::optional<int64_t> (*limit_of)(const std::string&)) {
  std::optional<int64_t> tightest;
  const std::string groups = small_file(root + "/proc/self/cgroup");
  for (std::string_view rest = groups; !rest.empty();) {
    // Each line is "number:controllers:path". Version 2 names no controllers.
    take_field(rest, ':');
    const std::string controllers(take_field(rest, ':'));
    std::string path(take_field(rest, '\n'));
    const bool named = (',' + controllers + ',').find(',' + controller + ',') != std::string::npos;
    if (!named && !controllers.empty()) continue;
    const std::string mount = root + "/sys/fs/cgroup" + (named ? '/' + controller : "");
    if (path.ends_with('/')) path.pop_back();
    // Going all the way up also finds a container's own group, which is mounted as the top one.
    for (size_t end = path.size(); end != std::string::npos; end = path.rfind('/')) {
      path.resize(end);
      const std::optional<int64_t> limit = limit_of(mount + path);
      if (limit && (!tightest || *limit < *tightest)) tightest = limit;
    }
  }
  return tightest;
}

}  // namespace

std::optional<int> cpu_quota(const std::string& root) {
  const std::optional<int64_t> cores = tightest_limit(root, "cpu", cores_of_group);
  if (!cores) return std::nullopt;
  return static_cast<int>(std::min<int64_t>(*cores, std::numeric_limits<int>::max()));
}

std::optional<int64_t> memory_quota(const std::string& root) {
  return tightest_limit(root, "memory", bytes_of_group);
}

}  // namespace ebb
