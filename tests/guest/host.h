// What the tests of Ebb inside another program share.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "ebb/ebb.h"
#include "refusals.h"

#if defined(__SANITIZE_THREAD__)
#define EBB_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define EBB_THREAD_SANITIZER
#endif
#endif

namespace ebb::test {

namespace fs = std::filesystem;

inline constexpr DType kF32 = DType::kFloat32;
inline constexpr Error::Code kExhausted = Error::Code::kResourceExhausted;

/// A new folder, until the end of the scope.
struct Scratch {
  Scratch() { fs::create_directories(path); }
  ~Scratch() { fs::remove_all(path); }
  const fs::path path = fmt::format("{}ebb-guest-{}", testing::TempDir(), getpid());
};

inline std::string content_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// A step of training that is large enough for its kernels to use three threads.
struct Training {
  explicit Training(int threads = 3) : session(g, {.threads = threads, .seed = 1234567}) {
    session.initialize();
  }
  float step() { return session.run({loss, train})[0].item<float>(); }

  Graph g;
  Dense layer{g, "layer", 32, 1024};
  Output loss = reduce_mean(square(tanh(layer(random_normal(g, {128, 32}))) - 0.25));
  Operation train = Adam().minimize(loss);
  Session session;
};

/// The slope at `x` of x² + x³, by way of a loop and a list whose first element is read twice.
inline Output slope_through_lists(const Output& x) {
  const Output powers =
      scan([](const Output& a, const Output& b) { return a * b; }, stack({x, x}), x);
  const TensorArray list = TensorArray(x.graph(), kF32, 1).write(0, reduce_sum(powers, 0));
  return gradient(list.read(0) * 0.25 + list.read(0) * 0.75, x);
}

}  // namespace ebb::test
