// Reduce and Scan, where no fused group takes them.
#include <algorithm>
#include <array>

#include "backends/cuda/generate/writer.h"

namespace ebb::cuda {
namespace {

using ir::Reduction;

constexpr int64_t kLargestTotal = 16;  // Bytes.

bool gives_index(Reduction reduction) {
  return reduction == Reduction::kArgMax || reduction == Reduction::kArgMin;
}

// The name in device/totals.cuh.
std::string way_to(Reduction reduction, DType dtype) {
  constexpr std::array kNames{"Sum", "Prod", "Max", "Min", "ArgMax", "ArgMin"};
  const bool rounds = reduction == Reduction::kSum || reduction == Reduction::kProd;
  return fmt::format("{}<{}>", kNames[static_cast<size_t>(reduction)],
                     rounds ? wide_type_of(dtype) : type_of(dtype));
}

// How many threads share a line: enough to keep the device busy, and to read neighbours together.
int64_t threads_along(const ir::Axis& axis, int64_t wanted_threads) {
  constexpr int64_t kWarp = 32, kLeastNeighbours = 8, kLeastEach = 4;
  const int64_t useful = power_of_two_above(ceil_div(axis.size, kLeastEach));
  const int64_t needed = power_of_two_above(ceil_div(wanted_threads, axis.outer * axis.inner));
  if (axis.inner == 1) return std::min({useful, std::max(needed, kWarp), int64_t{kThreads}});
  const int64_t neighbours = std::min(power_of_two_above(axis.inner), kLeastNeighbours);
  return std::min({useful, needed, kThreads / neighbours});
}

// With `totals`, `x` holds those of an earlier pass. With several `slices`, `y` gets theirs.
void add_reduce_pass(Generator& out, const ir::Reduce& reduce, DType dtype, const Pointer& x,
                     bool totals, const Pointer& y, int64_t along, int64_t slices) {
  const ir::Axis& axis = reduce.axis;
  const bool index = gives_index(reduce.reduction);
  const std::string how = way_to(reduce.reduction, dtype), total = how + "::Total";
  StepWriter step(out, "reduce");
  step.include("lines.cuh");
  const std::string from = step.input(x, totals ? total : type_of(dtype));
  const std::string to =
      step.output(y, slices > 1 ? total : type_of(index ? DType::kInt64 : dtype));
  step.line("reduce<{}, Index, {}, {}, {}, {}, {}>(block,", how, axis.outer, axis.size, axis.inner,
            slices, along);
  step.line("    [&](Index at, Index i) -> {} {{ return {}; }},", total,
            index && !totals ? fmt::format("{{{}[at], i}}", from) : from + "[at]");
  step.line("    [&](Index at, {} total) {{ {}[at] = total{}; }});", total, to,
            index && slices == 1 ? ".index" : "");
  const int64_t blocks = ceil_div(axis.outer * axis.inner * slices, kThreads / along);
  constexpr int64_t kMostLightElements = 4096;
  std::move(step).finish(
      {blocks, kThreads * kLargestTotal,
       blocks <= 2 && axis.outer * axis.size * axis.inner <= kMostLightElements});
}

}  // namespace

void add_reduce(Generator& out, const ir::Reduce& reduce, DType dtype, const Pointer& x,
                const Pointer& y) {
  constexpr int64_t kLongestWalk = 128, kShortestWalk = 32;  // Elements for one thread.
  const ir::Axis& axis = reduce.axis;
  const int64_t wanted = int64_t{4} * kThreads * out.device.processors;
  const int64_t along = threads_along(axis, wanted), lines = axis.outer * axis.inner;
  const int64_t slices = std::min(axis.size / (along * kShortestWalk), wanted / (lines * along));
  if (axis.size <= along * kLongestWalk || slices < 2) {
    return add_reduce_pass(out, reduce, dtype, x, false, y, along, 1);
  }
  const Pointer partial = out.layout.scratch(lines * slices * kLargestTotal);
  add_reduce_pass(out, reduce, dtype, x, false, partial, along, slices);
  const ir::Reduce rest{reduce.reduction, {axis.outer, slices, axis.inner}};
  add_reduce_pass(out, rest, dtype, partial, true, y, threads_along(rest.axis, wanted), 1);
}

void add_scan(Generator& out, ir::Id id) {
  const ir::Node& node = out.program[id];
  const auto& [reduction, axis] = *node.as<ir::Scan>();
  const int64_t lines = axis.outer * axis.inner;
  const bool whole_blocks = axis.size > kThreads && lines < axis.size;
  StepWriter step(out, "scan");
  step.include("lines.cuh");
  const std::string x = step.input(node.operands[0]);
  step.line("scan<{}, Index, {}, {}, {}, {}>(block, {}, {});", way_to(reduction, node.dtype),
            axis.outer, axis.size, axis.inner, whole_blocks, x, step.output(id));
  std::move(step).finish(
      {whole_blocks ? lines : ceil_div(lines, kThreads), kThreads * kLargestTotal});
}

}  // namespace ebb::cuda
