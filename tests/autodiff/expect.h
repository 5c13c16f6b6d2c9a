// What the tests of gradients and of optimizers share.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "ebb/ebb.h"
#include "refusals.h"

namespace ebb::test {

using Numbers = std::vector<double>;

inline constexpr DType kF32 = DType::kFloat32, kF64 = DType::kFloat64;

inline Tensor vector_of(const Numbers& values) { return {{std::ssize(values)}, values}; }

inline void expect_numbers(const Tensor& got, const Numbers& expected, double tolerance = 1e-12) {
  const Numbers numbers = got.cast(kF64).to_vector<double>();
  ASSERT_EQ(numbers.size(), expected.size()) << got;
  for (size_t i = 0; i < numbers.size(); ++i) {
    EXPECT_NEAR(numbers[i], expected[i], tolerance * std::max(1.0, std::abs(expected[i])))
        << "element " << i << " of " << got;
  }
}

/// The value of `y` in a new session, with variables initialized.
inline Tensor evaluate(const Output& y, const Feeds& feeds = {}) {
  Session session(y.graph());
  session.initialize();
  return session.run(y, feeds);
}

inline void expect_result(const Output& y, const Numbers& expected, const Feeds& feeds = {}) {
  expect_numbers(evaluate(y, feeds), expected);
}

/// A call that must throw, and what its message must hold.
struct Mistake {
  const char* phrase;
  std::function<void()> call;
  Error::Code code = Error::Code::kInvalidArgument;
};

/// Each of `mistakes` must also leave `graph` as it was.
inline void expect_refused(const Graph& graph, const std::vector<Mistake>& mistakes) {
  for (const Mistake& mistake : mistakes) {
    SCOPED_TRACE(mistake.phrase);
    const size_t before = graph.operations().size();
    EXPECT_TRUE(refuses(mistake.call, {mistake.phrase}, mistake.code));
    EXPECT_EQ(graph.operations().size(), before);
  }
}

}  // namespace ebb::test
