// Shows that the work on a graph grows with its size and no faster: builds, differentiates, plans,
// runs and destroys a chain of LENGTH ops, and prints the time of each.
//
//     bench_chain LENGTH
#include <ebb/ebb.h>
#include <sys/resource.h>

#include <chrono>
#include <cmath>
#include <cstdlib>

namespace {

class Stopwatch {
 public:
  void lap(const char* stage) {
    const Clock::time_point now = Clock::now();
    fmt::print("{} {:.3f} s, ", stage, std::chrono::duration<double>(now - last_).count());
    last_ = now;
  }
  double total() const { return std::chrono::duration<double>(last_ - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now(), last_ = start_;
};

// Whether the derivative was right.
bool time_chain(int64_t length, Stopwatch& watch) {
  const ebb::Graph graph;
  const ebb::Output x = ebb::placeholder(graph, ebb::DType::kFloat64, {});
  ebb::Output y = x;
  double value = 0.5, slope = 1;
  for (int64_t i = 0; i < length; i += 2) {
    y = sin(y) * 1.000001;
    slope *= std::cos(value) * 1.000001;
    value = std::sin(value) * 1.000001;
  }
  watch.lap("build");
  const ebb::Output dy = ebb::gradient(y, x);
  watch.lap("differentiate");
  ebb::Session session(graph);
  ebb::Callable call = session.prepare({x}, {dy});
  call(0.5);
  watch.lap("plan and run");
  const double result = call(0.5)[0].item<double>();
  watch.lap("run again");
  return std::abs(result / slope - 1) < 1e-6;
}

}  // namespace

int main(int argc, char** argv) {
  const int64_t length = argc == 2 ? std::strtoll(argv[1], nullptr, 10) : 0;
  if (length <= 0) {
    fmt::print(stderr, "usage: bench_chain LENGTH\n");
    return 2;
  }
  Stopwatch watch;
  const bool right = time_chain(length, watch);
  watch.lap("destroy");
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("total {:.3f} s, peak {} MiB\n", watch.total(), usage.ru_maxrss / 1024);
  if (!right) fmt::print(stderr, "The derivative is wrong.\n");
  return right ? 0 : 1;
}
