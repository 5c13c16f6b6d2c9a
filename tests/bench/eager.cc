// Ebb's side of compare_eager.py: the times of small eager ops, or memory over a long training run.
//
//     bench_eager ops|memory
#include <ebb/ebb.h>
#include <malloc.h>
#include <sys/resource.h>

#include <string_view>

#include "eager_timing.h"

namespace {

ebb::Tensor square_matrix(int size, int seed) {
  return {{size, size}, eager_values(size * size, seed)};
}

void time_ops(const ebb::Graph& g) {
  const ebb::Output a = constant(g, square_matrix(8, 1)), b = constant(g, square_matrix(8, 2));
  const auto digest = [](const ebb::Output& y) { return reduce_sum(y * y).value().item<float>(); };
  const auto time = [&](const char* name, const auto& op) {
    time_eager(name, kOpCalls, op, digest);
  };
  time("add", [&] { return a + b; });
  time("mul_literal", [&] { return a * 1.5; });
  time("tanh", [&] { return tanh(a); });
  time("matmul", [&] { return matmul(a, b); });
  time("sum", [&] { return reduce_sum(a); });

  const ebb::Variable w = variable(g, "w", square_matrix(8, 3));
  time("add_variable", [&] { return w + b; });
  ebb::Sgd sgd({.learning_rate = 0.01});
  const auto step = [&] {
    const ebb::Output loss = reduce_sum(square(tanh(matmul(a, w)) - b));
    sgd.minimize(loss, {w});
    return loss;
  };
  time_eager("sgd_step", kStepCalls, step, digest);
}

// Prints the bytes in use on the heap, and the peak of resident ones, as it goes.
void watch_memory(const ebb::Graph& g) {
  const ebb::Variable w1 = variable(g, "w1", glorot_uniform(g, {16, 16})),
                      w2 = variable(g, "w2", glorot_uniform(g, {16, 16}));
  ebb::Adam adam;
  fmt::print("steps heap resident\n");  // Also makes the stream's buffer, before any reading.
  for (int step = 1; step <= 100'000; ++step) {
    const ebb::Output x = random_normal(g, {16, 16});
    adam.minimize(reduce_mean(square(matmul(tanh(matmul(x, w1)), w2) - sin(x))));
    if (step != 1000 && step != 10'000 && step != 100'000) continue;
    const struct mallinfo2 heap = mallinfo2();
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::print("{} {} {}\n", step, heap.uordblks + heap.hblkhd, usage.ru_maxrss * 1024);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view mode = argc == 2 ? argv[1] : "";
  if (mode != "ops" && mode != "memory") {
    fmt::print(stderr, "usage: bench_eager ops|memory\n");
    return 2;
  }
  (mode == "ops" ? time_ops : watch_memory)(ebb::Graph::eager({.threads = 1}));
}
