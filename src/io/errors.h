// What the readers and writers say when they fail.
#pragma once

#include <filesystem>
#include <new>
#include <string>
#include <string_view>

#include "tensor/fail.h"

namespace ebb::io {

/// Runs `action`, and starts its errors with `Cannot <verb> "<path>": `.
template <class Action>
auto naming_file(std::string_view verb, const std::filesystem::path& path, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail(error.code(), R"(Cannot {} "{}": {})", verb, path.string(), error.what());
  } catch (const std::bad_alloc&) {
    fail(Error::Code::kResourceExhausted, R"(Cannot {} "{}": it does not fit in memory.)", verb,
         path.string());
  }
}

[[noreturn]] void fail_damaged(const std::string& how);
/// `cause` is an errno.
[[noreturn]] void fail_to_open(const std::filesystem::path& path, int cause);
[[noreturn]] void fail_to_read(int cause);
[[noreturn]] void fail_to_write(int cause);
Error::Code code_of_failed_write(int cause);

/// Text from a file, between quotes: shortened, and with its control characters escaped.
std::string excerpt(std::string_view text);
/// The first few of `names`, quoted, and how many more there are; or "none".
std::string some_of(std::span<const std::string> names);

}  // namespace ebb::io
