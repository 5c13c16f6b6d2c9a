// Times one workload and prints one line of JSON, as peers.py does for the other libraries.
#include <fmt/core.h>
#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <iostream>

#include "allocation/counter.h"
#include "workloads.h"

namespace {

constexpr int kBlocks = 20;

struct Settings {
  std::string workload;
  int scale = 1;
  double seconds = 2;
  bool explain = false;
  ebb::SessionOptions session;
};

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int64_t peak_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024;
}

void measure(const Settings& settings) {
  const double start = now();
  const ebb::bench::Workload workload =
      ebb::bench::make_workload(settings.workload, settings.scale);
  ebb::Callable callable = prepare_step(workload, settings.session);
  const auto step = [&] { return callable.run(workload.data)[0].item<float>(); };
  const float loss_1 = step();
  const double first_step = now() - start;
  float loss_10 = 0;
  for (int i = 2; i <= 10; ++i) loss_10 = step();

  const auto time_block = [&](int64_t steps) {
    const double begin = now();
    for (int64_t i = 0; i < steps; ++i) step();
    return (now() - begin) / static_cast<double>(steps);
  };
  const int64_t steps = std::max(1L, std::lround(settings.seconds / kBlocks / time_block(3)));
  std::array<double, kBlocks> times{};
  const int64_t allocations_before = allocations;
  for (double& time : times) time = time_block(steps);
  const auto allocated = static_cast<double>(allocations - allocations_before);
  std::sort(times.begin(), times.end());
  const double median = (times[kBlocks / 2 - 1] + times[kBlocks / 2]) / 2;

  if (settings.explain) std::cerr << callable.explain();
  if (!std::isfinite(loss_1 + loss_10)) {
    throw std::runtime_error(fmt::format("the losses are {} and {}", loss_1, loss_10));
  }
  fmt::print(R"({{"peer": "ebb", "workload": "{}", "scale": {}, "threads": {}, )",
             settings.workload, settings.scale, settings.session.threads);
  fmt::print(R"("step_us": {:.3f}, "first_step_ms": {:.2f}, "peak_rss_mb": {}, )", median * 1e6,
             first_step * 1e3, peak_megabytes());
  fmt::print(R"("allocations_per_step": {:g}, "loss_1": {:.9g}, "loss_10": {:.9g}}}{})",
             allocated / static_cast<double>(kBlocks * steps), loss_1, loss_10, '\n');
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, ebb::Backend> backends{{"cpu", ebb::Backend::kCpu},
                                                     {"reference", ebb::Backend::kReference},
                                                     {"cuda", ebb::Backend::kCuda}};
  Settings settings;
  std::string backend = "cpu";
  CLI::App app("Times one training workload and prints one line of JSON.");
  app.add_option("workload", settings.workload)
      ->required()
      ->check(CLI::IsMember(ebb::bench::workload_names()));
  app.add_option("--scale", settings.scale, "Multiplies the batch size")
      ->check(CLI::Range(1, 1000));
  app.add_option("--threads", settings.session.threads, "0, the default, uses every core");
  app.add_option("--seconds", settings.seconds, "How long to measure for");
  app.add_option("--backend", backend)->check(CLI::IsMember(backends));
  app.add_flag("--explain", settings.explain, "Prints the plan to standard error");
  CLI11_PARSE(app, argc, argv);
  settings.session.backend = backends.at(backend);
  measure(settings);
} catch (const std::exception& error) {
  std::cerr << "bench: " << error.what() << '\n';
  return 1;
}
