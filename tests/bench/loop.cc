// Shows that a loop and its gradient cost in proportion to the iterations: prints the times of the
// first run and of a later one, and the memory that they added.
//
//     bench_loop ITERATIONS
#include <ebb/ebb.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

namespace {

double peak_mebibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

}  // namespace

int main(int argc, char** argv) {
  const int64_t iterations = argc == 2 ? std::strtoll(argv[1], nullptr, 10) : 0;
  if (iterations <= 0) {
    fmt::print(stderr, "usage: bench_loop ITERATIONS\n");
    return 2;
  }
  const ebb::Graph g;
  const ebb::Output count = placeholder(g, ebb::DType::kInt64, {});
  const ebb::Variable w = variable(g, "w", glorot_uniform(g, {16, 16}));
  const ebb::Outputs end =
      ebb::while_loop([&](const ebb::Outputs& s) { return s[0] < count; },
                      [&](const ebb::Outputs& s) {
                        return ebb::Outputs{s[0] + 1, s[1] + 1e-4 * tanh(matmul(s[1], w))};
                      },
                      {constant(g, int64_t{0}), ones(g, {4, 16})});
  ebb::Session session(g, {.threads = 1});
  session.initialize();
  ebb::Callable call = session.prepare({count}, {gradient(end[1], w)});
  call(1);

  const auto milliseconds = [&] {
    const auto start = std::chrono::steady_clock::now();
    call(iterations);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() * 1e3;
  };
  const double before = peak_mebibytes(), first = milliseconds();
  double best = first;
  for (int i = 0; i < 10; ++i) best = std::min(best, milliseconds());
  fmt::print("first run {:.2f} ms, best of ten more {:.2f} ms, memory {:.1f} MiB\n", first, best,
             peak_mebibytes() - before);
}
