// Table-driven tests of error messages.
#pragma once

#include <gtest/gtest.h>

#include <initializer_list>

#include "refusals.h"

namespace ebb::test {

struct Refusal {
  void (*attempt)();
  const char* message;  ///< Or a part of it.
  Error::Code code = Error::Code::kInvalidArgument;
};

inline void expect_refusals(std::initializer_list<Refusal> refusals) {
  for (const Refusal& refusal : refusals) {
    EXPECT_TRUE(refuses(refusal.attempt, {refusal.message}, refusal.code));
  }
}

}  // namespace ebb::test
