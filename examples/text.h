// Reading a text file.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <vector>

using Tokens = std::vector<int32_t>;

inline std::runtime_error bad_file(const std::filesystem::path& path, std::string_view problem) {
  return std::runtime_error(fmt::format("\"{}\" {}.", path.string(), problem));
}

/// Its bytes, less any UTF-8 byte order mark and the carriage returns that end lines.
inline std::string read_text(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || is_directory(path)) throw bad_file(path, "is not a file that can be read");
  std::string text;
  for (std::istreambuf_iterator<char> next(file), end; next != end; ++next) {
    if (*next == '\n' && text.ends_with('\r')) text.pop_back();
    text += *next;
  }
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw bad_file(path, "is in UTF-16. Convert it with: iconv -f UTF-16 -t UTF-8");
  }
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}
