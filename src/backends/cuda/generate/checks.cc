// The primitives that can fail, and the step that tells the host how the run has gone.
#include <array>

#include "backends/cuda/device/verdict.h"
#include "backends/cuda/generate/writer.h"
#include "ir/failures.h"

namespace ebb::cuda {
namespace {

// Makes the first element of `x` that is not `ok` the verdict, unless there already is one.
void add_verdict(Generator& out, ir::Id id, const Pointer& ok, int64_t count, const Pointer& x,
                 std::string_view type) {
  constexpr int64_t kMostForOneBlock = 1 << 15, kMostLight = 1 << 11;
  std::optional<Pointer> suspect;
  if (count > kMostForOneBlock) {
    suspect = out.layout.scratch(sizeof(int64_t));
    add_reduce(out, {ir::Reduction::kArgMin, {1, count, 1}}, DType::kBool, ok, *suspect);
  }
  StepWriter step(out, "check");
  step.include("checks.cuh");
  const std::string verdict = step.output(out.layout.verdict(), "Verdict");
  const std::string node = step.immediate(id, "int64_t");
  const std::string flags = step.input(ok, "bool"), values = step.input(x, type);
  const std::string range = suspect ? fmt::format("*{0}, *{0} + 1", step.input(*suspect, "int64_t"))
                                    : fmt::format("0, {}", count);
  step.line("check<{}>({}, {}, {}, {}, {});", !std::exchange(out.has_verdict, true), verdict, node,
            flags, values, range);
  std::move(step).finish({1, kThreads * sizeof(int64_t), suspect || count <= kMostLight});
}

}  // namespace

void add_check(Generator& out, ir::Id id) {
  const std::vector<ir::Id>& operands = out.program[id].operands;
  const ir::Node& x = out.program[operands[1]];
  const Pointer ok = out.layout.pointer(operands[0]);
  add_verdict(out, id, ok, x.size(), out.layout.pointer(operands[1]), type_of(x.dtype));
}

void add_factorize(Generator& out, ir::Id id) {
  constexpr std::array kMethods{"cholesky", "solve", "solve_lower", "determinant"};
  const ir::Node& node = out.program[id];
  const ir::Node& matrices = out.program[node.operands[0]];
  const int64_t order = matrices.dims.back(), count = matrices.size() / (order * order);
  const int64_t sides = node.operands.size() > 1 ? node.dims.back() : 0;
  const int64_t system = order * (order + sides);
  const Pointer ok = out.layout.scratch(count);
  const Pointer pivots = out.layout.scratch(count * sizeof(ir::BadPivot));

  StepWriter step(out, "factorize");
  step.include("factorize.cuh");
  const std::string a = step.input(node.operands[0]);
  const std::string b = sides > 0 ? step.input(node.operands[1]) : a;
  step.line("System<{0}, {1}> system({2} + block * {3}, {4} + block * {5}, {6} + block * {7});",
            order, sides,
            step.output(out.layout.scratch(count * system * sizeof(double)), "double"), system, a,
            order * order, b, order * sides);
  step.line("const Pivot bad = system.{}({} + block * {});",
            kMethods[static_cast<size_t>(node.as<ir::Factorize>()->mode)], step.output(id),
            node.size() / count);
  step.line("if (thread_index() != 0) return;");
  step.line("{}[block] = bad.index == {};", step.output(ok, "bool"), order);
  step.line("{}[block] = bad;", step.output(pivots, "Pivot"));
  std::move(step).finish({count, kThreads * sizeof(ir::BadPivot)});
  if (node.can_fail()) add_verdict(out, id, ok, count, pivots, "Array<uint64_t, 2>");
}

void add_receipt(Generator& out) {
  const Footprint& footprint = out.layout.footprint();
  StepWriter step(out, "receipt");
  step.include("checks.cuh");
  // Once the host has the receipt, it takes the results and may overwrite the feeds.
  step.follow({{kPinned, 0}, footprint.pinned_bytes});
  step.follow({{kFeeds, 0}, footprint.feeds_end});
  const std::string receipt = step.output(Pointer::to({{kPinned, 0}, sizeof(Receipt)}), "Receipt");
  step.line("send_receipt({}, {});", receipt,
            out.can_fail ? step.input(out.layout.verdict(), "Verdict") : "nullptr");
  std::move(step).finish({.light = true});
}

}  // namespace ebb::cuda
