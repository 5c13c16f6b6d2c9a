// Measures the worst error of each transcendental function on each instruction set, and prints
// the tables of docs/accuracy.md. Fails if any is beyond 4 ULP.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <bit>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "backends/cpu/simd/exact.h"

namespace {

namespace exact = ebb::cpu::exact;
using ebb::ir::Opcode;

constexpr double kAllowedUlp = 4;
constexpr size_t kBatch = 4096;
constexpr uint64_t kFloatCount = uint64_t{1} << 32;

struct Options {
  uint64_t stride = 509;
  size_t samples = 1'000'000;
  int zeros = 100'000;
  std::vector<std::string> only;
};

void sweep_floats(Opcode opcode, uint64_t stride, std::vector<exact::Worst>& worst) {
  for (uint64_t bits = 0; bits < kFloatCount;) {
    exact::Arguments<float> arguments;
    for (size_t i = 0; i < kBatch && bits < kFloatCount; ++i, bits += stride) {
      arguments.add(std::bit_cast<float>(static_cast<uint32_t>(bits)));
    }
    exact::measure(opcode, arguments, worst);
  }
}

template <class T>
std::vector<exact::Worst> worst_errors(Opcode opcode, const Options& options) {
  std::vector<exact::Worst> worst;
  if (std::is_same_v<T, float> && info(opcode).arity == 1) {
    sweep_floats(opcode, options.stride, worst);
  }
  std::mt19937_64 random(1);
  for (size_t done = 0; done < options.samples; done += kBatch) {
    exact::measure(opcode, exact::random_arguments<T>(opcode, kBatch, random), worst);
  }
  exact::measure(opcode, exact::delicate_arguments<T>(opcode, options.zeros), worst);
  return worst;
}

/// Returns the largest error in the table.
template <class T>
double print_table(const Options& options) {
  std::string heading = fmt::format("| {} |", ebb::kDTypeOf<T>);
  std::string rule = "|---|";
  for (const ebb::cpu::Isa isa : ebb::cpu::supported_isas()) {
    heading += fmt::format(" {} |", name(isa));
    rule += "--:|";
  }
  fmt::print("\n{} Worst at |\n{}---|\n", heading, rule);

  double largest = 0;
  for (const Opcode opcode : exact::transcendentals()) {
    const ebb::ir::OpcodeInfo& function = info(opcode);
    if (std::is_same_v<T, double> && !exact::is_vectorised_in_float64(opcode)) continue;
    if (!options.only.empty() &&
        std::count(options.only.begin(), options.only.end(), function.name) == 0)
      continue;
    fmt::print("| {} |", function.name);
    exact::Worst overall;
    for (const exact::Worst& worst : worst_errors<T>(opcode, options)) {
      fmt::print(" {:.2f} |", worst.ulp);
      if (worst.ulp > overall.ulp) overall = worst;
    }
    const std::string second =
        function.arity == 2 ? fmt::format(", {}", static_cast<T>(overall.b)) : "";
    fmt::print(" {}{} |\n", static_cast<T>(overall.a), second);
    largest = std::max(largest, overall.ulp);
  }
  return largest;
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> names;
  for (const Opcode opcode : exact::transcendentals()) names.emplace_back(info(opcode).name);

  Options options;
  CLI::App app("Measures the worst error, in ULP, of each transcendental function.");
  app.option_defaults()->always_capture_default();
  app.add_option("--stride", options.stride, "Try every n-th float32; 1 tries them all")
      ->check(CLI::Range(uint64_t{1}, kFloatCount));
  app.add_option("--samples", options.samples, "Random arguments for each function")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--zeros", options.zeros, "How many zeros and poles to look closely at")
      ->check(CLI::Range(0, 1 << 23));
  app.add_option("--only", options.only, "Functions to measure; all by default")
      ->check(CLI::IsMember(names));
  CLI11_PARSE(app, argc, argv);

  const double singles = print_table<float>(options);
  const double doubles = print_table<double>(options);
  return std::max(singles, doubles) <= kAllowedUlp ? 0 : 1;
}
