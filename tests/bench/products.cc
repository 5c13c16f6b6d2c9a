// Float32 products and convolutions, each as a share of this core's measured FMA limit.
//
//     [EBB_MAX_ISA=avx2] bench_products [--benchmark_filter=mlp] [THREADS]
//
// `share` and `best_us` are those of the quickest run, which a busy machine disturbs least. Runs
// take turns on copies of their operands that together overflow the second-level cache, as the
// weights of a training step do; small operands have few copies, and stay in it.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "backends/cpu/kernels.h"
#include "backends/cpu/machine.h"
#include "bench/fma_limit.h"
#include "tensor/memory.h"

namespace ebb::bench {
namespace {

struct Problem {
  ir::Node node;
  std::vector<cpu::Operand> operands;
  int64_t multiply_adds;
};

cpu::Operand float_operand(int32_t buffer, const ir::Dims& dims, bool transposed = false) {
  ir::Dims strides = ir::dense_strides(dims);
  if (transposed) strides = {strides[0], 1, dims[1]};
  return {DType::kFloat32, dims, strides, {buffer}};
}

Block filled_floats(int64_t count) {
  Block block = allocate(count * 4);
  auto* values = reinterpret_cast<float*>(block.get());
  for (int64_t i = 0; i < count; ++i) values[i] = static_cast<float>(i % 61 - 30) / 31;
  return block;
}

void time_problem(benchmark::State& state, const Problem& problem, int threads) {
  const cpu::KernelSpec spec{problem.node, problem.operands, {2}, cpu::chosen_isa()};
  const auto kernel =
      problem.node.is<ir::MatMul>() ? make_matmul(spec, nullptr, true) : make_conv(spec);
  const int64_t stride = round_up(kernel->scratch().per_worker, kAlignment);
  const Block shared = allocate(kernel->scratch().shared), workers = allocate(stride * threads);
  cpu::ThreadPool pool(threads);

  const int64_t sizes[] = {ir::product(spec.operands[0].dims), ir::product(spec.operands[1].dims),
                           problem.node.size()};
  const int64_t copies =
      std::min<int64_t>(8, ceil_div(cpu::caches().level2, sizes[0] + sizes[1] + sizes[2]));
  std::vector<Block> blocks;
  std::vector<std::byte*> buffers;
  buffers.reserve(3 * copies);
  for (int64_t i = 0; i < 3 * copies; ++i) {
    buffers.push_back(blocks.emplace_back(filled_floats(sizes[i % 3])).get());
  }

  const double limit = measure_fma_limit(spec.isa) * threads;
  const int64_t rounds = ceil_div(100'000, problem.multiply_adds * copies);  // Outlasts the clock.
  double best = std::numeric_limits<double>::infinity();
  while (state.KeepRunningBatch(rounds * copies)) {
    const auto start = std::chrono::steady_clock::now();
    for (int64_t round = 0; round < rounds; ++round) {
      for (int64_t copy = 0; copy < copies; ++copy) {
        kernel->run({&buffers[3 * copy], pool, shared.get(), workers.get(), stride});
      }
    }
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    best = std::min(best, time.count() / static_cast<double>(rounds * copies));
  }
  const double speed = static_cast<double>(problem.multiply_adds) / best;
  state.counters = {{"best_us", best * 1e6}, {"GFLOPS", 2e-9 * speed}, {"share", speed / limit}};
}

void add_problem(const std::string& name, const Problem& problem, int threads) {
  benchmark::RegisterBenchmark(name.c_str(), time_problem, problem, threads)->UseRealTime();
}

void add_products(int threads) {
  const struct {
    const char* use;
    int64_t m, n, k;
    std::string transposed = "";
    int64_t batch = 1;
  } cases[] = {
      {"mlp", 128, 256, 784},         {"mlp", 128, 128, 256},
      {"mlp", 128, 10, 128},          {"mlp", 784, 256, 128, "a"},
      {"mlp", 256, 128, 128, "a"},    {"mlp", 128, 10, 128, "a"},
      {"mlp", 128, 256, 128, "b"},    {"mlp", 128, 128, 10, "b"},
      {"pinn", 1024, 64, 64},         {"pinn", 64, 64, 1024, "a"},
      {"pinn", 1024, 64, 2},          {"pinn", 1024, 1, 64},
      {"pinn", 1024, 2, 64, "b"},     {"pinn", 64, 1, 1024, "a"},
      {"pinn", 2, 64, 1024, "a"},     {"lstm", 32, 512, 192},
      {"lstm", 32, 192, 512, "b"},    {"lstm", 192, 512, 1024, "a"},
      {"cnn", 64, 256, 3136},         {"cnn", 64, 3136, 256, "b"},
      {"cnn", 3136, 256, 64, "a"},    {"gpt", 768, 512, 128},
      {"gpt", 768, 128, 512},         {"gpt", 768, 128, 512, "b"},
      {"gpt", 512, 128, 768, "a"},    {"gpt", 64, 64, 32, "b", 48},
      {"gpt", 64, 32, 64, "", 48},    {"rollout", 16, 16, 3},
      {"rollout", 16, 1, 16},         {"rollout", 16, 3, 16, "b"},
      {"rollout", 3, 16, 16, "a"},    {"rollout", 16, 16, 1, "b"},
      {"square", 1024, 1024, 1024},   {"square", 1024, 1024, 1024, "a"},
      {"odd", 131, 257, 515},         {"vector", 1, 1024, 1024},
      {"vector", 1, 1024, 1024, "b"},
  };
  for (const auto& c : cases) {
    add_problem(fmt::format("{}/{}x{}x{}{}{}", c.use, c.m, c.n, c.k,
                            c.transposed.empty() ? "" : "/transposed_", c.transposed),
                {{.primitive = ir::MatMul{}, .dims = {c.batch, c.m, c.n}},
                 {float_operand(0, {c.batch, c.m, c.k}, c.transposed == "a"),
                  float_operand(1, {c.batch, c.k, c.n}, c.transposed == "b")},
                 c.batch * c.m * c.n * c.k},
                threads);
  }
}

/// Square, and padded to keep their size. Taps that fall in the padding are not counted as work.
void add_convolutions(int threads) {
  const struct {
    int64_t images, side, inputs, outputs, taps, groups;
  } cases[] = {{64, 28, 1, 32, 5, 1},
               {64, 14, 32, 64, 5, 1},
               {1, 56, 64, 64, 3, 1},
               {8, 7, 256, 256, 3, 1},
               {8, 28, 96, 96, 3, 96}};
  for (const auto& c : cases) {
    const ir::Dims x = {c.images, c.side, c.side, c.inputs},
                   y = {c.images, c.side, c.side, c.outputs};
    const ir::Dims filter = {c.taps, c.taps, c.inputs / c.groups, c.outputs};
    const int64_t padding = c.taps / 2, inside = c.side * c.taps - padding * (padding + 1);
    const ir::Window window{{c.taps, c.taps}, {1, 1}, {1, 1}, {padding, padding}};
    const auto add = [&](const char* name, ir::Conv::Mode mode, const ir::Dims& a,
                         const ir::Dims& b, const ir::Dims& result) {
      add_problem(fmt::format("conv/{0}x{1}x{1}x{2}/{3}x{3}x{4}x{5}/{6}", c.images, c.side,
                              c.inputs, c.taps, filter[2], c.outputs, name),
                  {{.primitive = ir::Conv{mode, window, c.groups}, .dims = result},
                   {float_operand(0, a), float_operand(1, b)},
                   c.images * inside * inside * filter[2] * c.outputs},
                  threads);
    };
    add("forward", ir::Conv::Mode::kForward, x, filter, y);
    add("input", ir::Conv::Mode::kInput, y, filter, x);
    add("filter", ir::Conv::Mode::kFilter, x, y, filter);
  }
}

}  // namespace
}  // namespace ebb::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const std::string_view given = argc > 1 ? argv[1] : "1";
  int threads = 0;
  const char* end = std::from_chars(given.begin(), given.end(), threads).ptr;
  if (argc > 2 || end != given.end() || threads < 1) {
    fmt::print(stderr, "usage: {} [--benchmark_...] [THREADS]\n", argv[0]);
    return 2;
  }
  ebb::bench::add_products(threads);
  ebb::bench::add_convolutions(threads);
  benchmark::RunSpecifiedBenchmarks();
}
