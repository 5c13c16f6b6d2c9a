// Fused float32 formulas on one thread, each as a share of this core's measured bandwidth.
//
//     [EBB_MAX_ISA=avx2] bench_maps [--benchmark_filter=adam]
//
// `share` is the time that memcpy takes to read and write as many bytes as the formula must, over
// the formula's time; each is the quickest of many runs.
#include <benchmark/benchmark.h>
#include <ebb/ebb.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <limits>

namespace {

using namespace ebb;

struct Formula {
  const char* name;
  int inputs;
  Outputs (*build)(const Outputs& in);
};

constexpr Formula kFormulas[] = {
    {"axpy", 2, [](const Outputs& in) { return Outputs{0.5 * in[0] + in[1]}; }},
    {"bias_relu", 1, [](const Outputs& in) { return Outputs{relu(in[0] + in[0][0])}; }},
    {"tanh", 1, [](const Outputs& in) { return Outputs{tanh(in[0])}; }},
    {"gelu", 1, [](const Outputs& in) { return Outputs{gelu(in[0], {.approximate = true})}; }},
    {"softmax", 1, [](const Outputs& in) { return Outputs{softmax(in[0])}; }},
    {"layer_norm", 1,
     [](const Outputs& in) { return Outputs{layer_norm(in[0], in[0][0], in[0][1])}; }},
    {"transpose", 1, [](const Outputs& in) { return Outputs{transpose(in[0])}; }},
    {"adam", 4,
     [](const Outputs& in) {
       const Output m = 0.9 * in[1] + in[3], v = 0.999 * in[2] + square(in[3]);
       return Outputs{in[0] + -1e-3 * (m / (sqrt(v) + 1e-8)), m, v};
     }},
};

template <class F>
double seconds_of(const F& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  benchmark::ClobberMemory();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void time_formula(benchmark::State& state, const Formula& formula, const Shape& shape) {
  const Graph graph;
  Outputs inputs;
  std::vector<Tensor> values;
  for (int i = 0; i < formula.inputs; ++i) {
    inputs.push_back(placeholder(graph, DType::kFloat32, shape));
    values.push_back(Session(graph).run(random_uniform(graph, shape)));
  }
  const Outputs outputs = formula.build(inputs);
  Session session(graph, {.threads = 1});
  Callable call = session.prepare(inputs, {outputs.begin(), outputs.end()});

  const size_t bytes = (inputs.size() + outputs.size()) * shape.elements() * sizeof(float);
  std::vector<char> from(bytes / 2), to(bytes / 2);
  benchmark::DoNotOptimize(to.data());
  double copying = std::numeric_limits<double>::infinity(), best = copying;
  for (int i = 0; i < 50; ++i) {
    copying =
        std::min(copying, seconds_of([&] { std::memcpy(to.data(), from.data(), to.size()); }));
  }
  call.run(values);  // Makes the plan, and the memory for the results.
  while (state.KeepRunning()) best = std::min(best, seconds_of([&] { call.run(values); }));
  state.counters = {{"best_us", best * 1e6},
                    {"GB/s", 1e-9 * static_cast<double>(bytes) / best},
                    {"share", copying / best}};
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  // In the second-level cache, with rows of no whole number of vectors, and in main memory.
  for (const Shape& shape : {Shape{128, 128}, Shape{163, 101}, Shape{16384, 1024}}) {
    for (const Formula& formula : kFormulas) {
      const std::string name = fmt::format("{}/{}x{}", formula.name, shape[0], shape[1]);
      benchmark::RegisterBenchmark(name.c_str(), time_formula, formula, shape)->UseRealTime();
    }
  }
  benchmark::RunSpecifiedBenchmarks();
}
