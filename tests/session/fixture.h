// Session tests, run on each back end.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "ebb/ebb.h"
#include "refusals.h"

namespace ebb::test {

using Doubles = std::vector<double>;
using enum Error::Code;

inline Doubles doubles_of(const Tensor& tensor) {
  return tensor.cast(DType::kFloat64).to_vector<double>();
}
inline Tensor vector_of(const Doubles& values) { return {{std::ssize(values)}, values}; }

class OnEachBackend : public testing::TestWithParam<Backend> {
 public:
  const Graph g;
  Session session{g, {.backend = GetParam()}};

  Output vector_placeholder(const char* name = "") const {
    return placeholder(g, DType::kFloat64, {-1}, name);
  }
  Doubles get(const Output& y, const Feeds& feeds = {}) {
    return doubles_of(session.run(y, feeds));
  }
};

/// `Suite` is an alias of OnEachBackend.
#define EBB_ON_EACH_BACKEND(Suite)                                                       \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(Backend::kCpu, Backend::kReference), \
                           [](const auto& test) { return test.index == 0 ? "Cpu" : "Reference"; })

}  // namespace ebb::test
