// Requiring an Error.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string_view>

#include "ebb/error.h"

namespace ebb::test {

/// Whether `action` throws an Error of `code` with each of `phrases` in its message.
inline testing::AssertionResult refuses(const std::function<void()>& action,
                                        std::initializer_list<std::string_view> phrases,
                                        Error::Code code = Error::Code::kInvalidArgument) {
  try {
    action();
  } catch (const Error& error) {
    if (error.code() != code) return testing::AssertionFailure() << "wrong code: " << error.what();
    for (const std::string_view phrase : phrases) {
      if (std::string_view(error.what()).find(phrase) != std::string_view::npos) continue;
      return testing::AssertionFailure() << "no \"" << phrase << "\" in: " << error.what();
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace ebb::test
