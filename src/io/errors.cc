#include "io/errors.h"

#include <cerrno>
#include <system_error>

namespace ebb::io {

void fail_damaged(const std::string& how) {
  fail(Error::Code::kDataLoss, "{}. Download or copy the file again.", how);
}

void fail_to_open(const std::filesystem::path& path, int cause) {
  if (cause == EISDIR) fail("it is a folder. Name one of the files in it.");
  if (cause != ENOENT && cause != ENOTDIR) {
    fail("it cannot be opened: {}.", std::generic_category().message(cause));
  }
  std::filesystem::path twin = path;
  twin = twin.extension() == ".gz" ? twin.replace_extension() : twin.concat(".gz");
  if (std::error_code ignored; is_regular_file(twin, ignored)) {
    fail(Error::Code::kNotFound, R"(there is no such file. Did you mean "{}"?)", twin.string());
  }
  fail(Error::Code::kNotFound,
       "there is no such file. Check the path, or download the data first.");
}

void fail_to_read(int cause) {
  fail("it cannot be read: {}.", std::generic_category().message(cause));
}

Error::Code code_of_failed_write(int cause) {
  if (cause == ENOENT || cause == ENOTDIR) return Error::Code::kNotFound;
  const bool full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
  return full ? Error::Code::kResourceExhausted : Error::Code::kInvalidArgument;
}

void fail_to_write(int cause) {
  const std::string message = std::generic_category().message(cause);
  const Error::Code code = code_of_failed_write(cause);
  if (code == Error::Code::kNotFound) fail(code, "its folder does not exist. Make that first.");
  if (code == Error::Code::kResourceExhausted) {
    fail(code, "there is no room for it ({}). Any earlier file of that name is as it was.",
         message);
  }
  fail(code, "{}.", message);
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 80;
  std::string shown = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool continues_a_character = (byte & 0xC0) == 0x80;
    if (shown.size() > kLongest + (continues_a_character ? 3 : 0)) return shown + "...\"";
    shown += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return shown + '"';
}

std::string some_of(std::span<const std::string> names) {
  constexpr size_t kMost = 12;
  std::string list;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i == kMost) return fmt::format("{} and {} more", list, names.size() - kMost);
    list += (i == 0 ? "" : ", ") + excerpt(names[i]);
  }
  return names.empty() ? "none" : list;
}

}  // namespace ebb::io
