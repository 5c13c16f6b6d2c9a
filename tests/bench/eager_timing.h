// How bench_eager and its peer in libtorch take and print their times, so that both do it alike.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <thread>
#include <vector>

/// The same values in (-1, 1) for both programs.
inline std::vector<float> eager_values(int count, int seed) {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = std::sin(static_cast<float>(seed * 1000 + i));
  return values;
}

/// Prints "name nanoseconds check". The time is that of making and dropping one result: the median
/// of 25 blocks of `calls`. The check is `digest` of the last result.
template <class Op, class Digest>
void time_eager(const char* name, int calls, const Op& op, const Digest& digest) {
  // Until a process has had a second thread, its locks and reference counts skip their atomics.
  std::thread([] {}).join();
  using Clock = std::chrono::steady_clock;
  std::array<double, 25> times{};
  for (double& time : times) {
    const Clock::time_point start = Clock::now();
    for (int i = 0; i < calls; ++i) op();
    time = std::chrono::duration<double, std::nano>(Clock::now() - start).count() / calls;
  }
  std::sort(times.begin(), times.end());
  std::printf("%s %.1f %.7g\n", name, times[times.size() / 2], static_cast<double>(digest(op())));
}

inline constexpr int kOpCalls = 2000, kStepCalls = 100;
