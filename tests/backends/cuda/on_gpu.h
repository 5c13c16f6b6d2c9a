// Tests on GPU 0, which is the simulator's or a real one. They are skipped where there is neither.
#pragma once

#include <gtest/gtest.h>

#include "backends/values.h"
#include "ebb/ebb.h"
#include "refusals.h"
#include "tensor/access.h"

namespace ebb::test {

class OnGpu : public testing::Test {
 public:
  static constexpr SessionOptions kOnGpu{.backend = Backend::kCuda};
  static constexpr DType kFloat = DType::kFloat32, kDouble = DType::kFloat64;

  void SetUp() override {
    try {
      const Session probe(g, kOnGpu);
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  Output fed(const Tensor& value) {
    feeds.push_back({placeholder(g, value.dtype(), value.shape()), value});
    return feeds.back().output;
  }
  Output input(const ir::Dims& dims, DType dtype = kFloat) {
    return fed(noise(dtype, dims, feeds.size()));
  }

  /// The GPU gives the reference back end's values, and the same bits again. Returns its plan.
  std::string expect_agreement(const Outputs& ys, double tolerance,
                               const SessionOptions& options = kOnGpu) {
    Session reference(g, {.backend = Backend::kReference, .soft_placement = true}),
        session(g, options);
    reference.initialize();
    session.initialize();
    Outputs inputs;
    std::vector<Tensor> values;
    for (const Feed& feed : feeds) {
      inputs.push_back(feed.output);
      values.push_back(feed.value);
    }
    Callable step = session.prepare(inputs, {ys.begin(), ys.end()});
    const std::vector<Tensor> expected = reference.run(ys, feeds), first = session.run(ys, feeds);
    const std::span<const Tensor> second = step.run(values);
    for (size_t i = 0; i < ys.size(); ++i) {
      EXPECT_TRUE(close_to(first[i], expected[i], tolerance))
          << "result " << i << ", " << ys[i].name();
      EXPECT_TRUE(TensorAccess::identical(first[i], second[i])) << ys[i].name();
    }
    return step.explain();
  }

  const Graph g;
  Feeds feeds;
};

inline bool mentions(const std::string& text, std::string_view phrase) {
  return text.find(phrase) != std::string::npos;
}

}  // namespace ebb::test
