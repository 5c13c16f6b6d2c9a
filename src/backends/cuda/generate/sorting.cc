// Sort, and Scatter, which sorts its indices so as to add in a fixed order.
#include <algorithm>

#include "backends/cuda/generate/writer.h"

namespace ebb::cuda {
namespace {

constexpr int64_t kEntryBytes = 16, kFirstRun = 64, kMostWays = 16;

// Sorts `source`, as rows of `length`, by `key`, an expression of `element`. Gives the entries.
Pointer add_sorting(Generator& out, ir::Id source, int64_t length, const std::string& key) {
  const int64_t size = out.program[source].size();
  Pointer sorted = out.layout.scratch(size * kEntryBytes);
  StepWriter first(out, "sort_runs");
  first.include("sorting.cuh");
  const std::string x = first.input(source);
  Grid grid = first.for_each_item(size);
  first.line("sort_runs<Index, {}, {}>(item, {}, [&](Index at) -> uint64_t {{", length, kFirstRun,
             first.output(sorted, "Entry"));
  first.line("  const auto element = {}[at];", x);
  first.line("  return {};", key);
  first.line("}});");
  grid.light = grid.blocks == 1;
  std::move(first).finish(grid);
  if (length <= kFirstRun) return sorted;

  Pointer spare = out.layout.scratch(size * kEntryBytes);
  for (int64_t run = kFirstRun; run < length; run *= kMostWays) {
    StepWriter merge(out, "merge_runs");
    merge.include("sorting.cuh");
    const std::string runs = merge.input(sorted, "Entry");
    merge.for_each_item(size);
    merge.line("merge_runs<Index, {}, {}, {}>(item, {}, {});", length, run,
               std::min(kMostWays, ceil_div(length, run)), runs, merge.output(spare, "Entry"));
    std::move(merge).finish(grid);
    std::swap(sorted, spare);
  }
  return sorted;
}

}  // namespace

void add_sort(Generator& out, ir::Id id) {
  const ir::Node& node = out.program[id];
  const int64_t length = out.program[node.operands[0]].dims.back();
  const Pointer sorted = add_sorting(out, node.operands[0], length, "falling_key(element)");
  StepWriter step(out, "positions");
  step.include("sorting.cuh");
  const std::string entries = step.input(sorted, "Entry");
  const Grid grid = step.for_each_item(node.size());
  step.line("{0}[item] = {1}[item / {2} * {3} + item % {2}].position;", step.output(id), entries,
            node.dims.back(), length);
  std::move(step).finish(grid);
}

void add_scatter(Generator& out, ir::Id id) {
  constexpr int64_t kChunk = 32, kLeastChunked = 2048;  // Updates.
  const ir::Node& node = out.program[id];
  const ir::Axis axis = node.as<ir::Scatter>()->axis;
  const int64_t count = out.program[node.operands[1]].size(), bytes = size_of(node.dtype);
  const Pointer base = out.layout.pointer(node.operands[0]), table = out.layout.pointer(id);
  const Pointer updates = out.layout.pointer(node.operands[2]);
  // A negative index becomes a key beyond the table.
  const Pointer sorted = add_sorting(out, node.operands[1], count, "static_cast<int64_t>(element)");
  if (base.address != table.address) {
    add_moves(out, "copy", {Move::of_bytes(base, table, node.bytes())});
  }

  const bool packed = is_packed(ir::Strided::dense({axis.inner}), updates, bytes, kRunLength);
  const int64_t vector = packed ? kRunLength : 1, packs = axis.inner / vector;
  const int64_t chunks = count >= kLeastChunked ? count / kChunk : 0;
  const std::string values = fmt::format("Pack<{}, {}>", type_of(node.dtype), vector);
  const std::string sums = fmt::format("Array<{}, {}>", wide_type_of(node.dtype), vector);
  const std::string scatter = fmt::format("Scatter<{}, {}, {}, Index, {}, {}, {}, {}>",
                                          type_of(node.dtype), wide_type_of(node.dtype), vector,
                                          axis.size, count, packs, chunks > 0 ? kChunk : 0);
  const Pointer partial = out.layout.scratch(axis.outer * chunks * axis.inner * sizeof(double));
  const auto begin_call = [&](StepWriter& step, std::string_view function, int64_t items) {
    step.include("sorting.cuh");
    const std::string entries = step.input(sorted, "Entry");
    Grid grid = step.for_each_item(axis.outer * items * packs);
    step.line("{}::{}(item, {}, {},", scatter, function, entries, step.input(updates, values));
    grid.light = grid.blocks == 1 && count <= kFirstRun;
    return grid;
  };
  if (chunks > 0) {
    StepWriter step(out, "scatter_chunks");
    const Grid grid = begin_call(step, "sum_chunk", chunks);
    step.line("    {});", step.output(partial, sums));
    std::move(step).finish(grid);
  }
  StepWriter step(out, "scatter");
  const Grid grid = begin_call(step, "apply", count);
  const std::string chunk_sums = chunks > 0 ? step.input(partial, sums) : "nullptr";
  step.line("    {}, {});", chunk_sums, step.output(table, values));
  std::move(step).finish(grid);
}

}  // namespace ebb::cuda
