// Throwing an Error with a formatted message.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <span>
#include <string>

#include "ebb/error.h"

namespace ebb {

template <class... Args>
[[noreturn]] void fail(Error::Code code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(code, fmt::vformat(format, fmt::make_format_args(args...)));
}

/// With the usual code, kInvalidArgument.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(Error::Code::kInvalidArgument, fmt::vformat(format, fmt::make_format_args(args...)));
}

/// "[1,-2,3]": for sizes, axes and indices in messages.
std::string listed(std::span<const int64_t> values);

/// "1.5 MiB"
std::string readable_bytes(int64_t bytes);

}  // namespace ebb
