// Table-driven tests of error messages.
#pragma once

#include <gtest/gtest.h>

#include <initializer_list>

#include "ebb/error.h"

namespace ebb::test {

struct Refusal {
  void (*attempt)();
  const char* message;  ///< How it begins.
  Error::Code code = Error::Code::kInvalidArgument;
};

inline void expect_refusals(std::initializer_list<Refusal> refusals) {
  for (const Refusal& refusal : refusals) {
    try {
      refusal.attempt();
      ADD_FAILURE() << "Nothing threw: " << refusal.message;
    } catch (const Error& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with(refusal.message)) << error.what();
      EXPECT_EQ(error.code(), refusal.code) << error.what();
    }
  }
}

}  // namespace ebb::test
