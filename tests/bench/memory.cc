// Shows that a Session's memory is flat once its plan cache is full: trains a small network on
// 10,000 batch sizes in a shuffled order, and then for a million steps on one.
#include <ebb/ebb.h>
#include <unistd.h>

#include <fstream>

#include "heap_bytes.h"

namespace {

void report(std::string_view what, int64_t count) {
  const int64_t heap = ebb::test::heap_bytes();
  int64_t pages = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident;
  fmt::print("{:>8} {:<6} heap {:>6} KiB, resident {:>6} KiB\n", count, what, heap / 1024,
             resident * sysconf(_SC_PAGESIZE) / 1024);
}

}  // namespace

int main() {
  constexpr int64_t kSizes = 10'000, kSteps = 1'000'000;
  const ebb::Graph g;
  const ebb::Output x = placeholder(g, ebb::DType::kFloat32, {-1, 16});
  const ebb::Dense hidden(g, "hidden", 16, 32), head(g, "head", 32, 16);
  const ebb::Output loss = reduce_mean(square(head(tanh(hidden(x))) - x));
  const ebb::Operation train = ebb::Adam().minimize(loss);
  ebb::Session session(g, {.threads = 1});
  session.initialize();
  const ebb::Tensor data = session.run(random_normal(g, {kSizes, 16}));

  report("sizes", 0);
  for (int64_t done = 1; done <= kSizes; ++done) {
    const int64_t size = done * 6181 % kSizes + 1;  // Each once: the two have no common factor.
    session.run({loss, train}, {{x, data.rows(0, size)}});
    if (done % (kSizes / 10) == 0) report("sizes", done);
  }
  for (int64_t done = 1; done <= kSteps; ++done) {
    session.run({loss, train}, {{x, data.rows(0, 32)}});
    if (done == 1 || done % (kSteps / 10) == 0) report("steps", done);
  }
}
