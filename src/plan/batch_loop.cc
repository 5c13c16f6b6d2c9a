#include "plan/batch_loop.h"

#include <algorithm>

#include "ir/builder.h"
#include "plan/batch_split.h"
#include "tensor/memory.h"

namespace ebb::plan {
namespace {

using ir::Value;

// Nothing says where the batch is, and each try takes a pass.
constexpr size_t kMostTries = 8;
constexpr int kMostTriedAxes = 2;
// A slice adds its blocks up in their own precision.
constexpr int64_t kMostBlocksInSlice = 64;
constexpr int64_t kLeastOversizedBlocks = 8;
constexpr int64_t kVectorItems = 16;

BatchSplit split_along(const ir::Program& program, ir::Id seed, int axis) {
  BatchSplit split{program, program[seed].dims[axis], find_batch_cuts(program, seed, axis)};
  std::vector<bool> crosses(program.nodes.size());
  const auto read_after = [&](ir::Id id) {
    if (split.in_loop(program.base(id))) crosses[program.base(id)] = true;
  };
  for (ir::Id id = 0; id < program.size(); ++id) {
    if (program[id].is<ir::View>()) continue;
    for (size_t i = 0; i < program[id].operands.size(); ++i) {
      const ir::Id operand = program[id].operands[i], base = program.base(operand);
      if (!split.in_loop(id)) {
        read_after(operand);
      } else if (!split.in_loop(operand) && (!program[base].is<ir::Constant>() ||
                                             split.moves(operand, split.nodes[id].operands[i]))) {
        crosses[base] = true;
      }
    }
  }
  for (const ir::Id id : program.results) read_after(id);
  for (const ir::Assignment& assignment : program.assignments) read_after(assignment.value);

  split.sources.assign(program.nodes.size(), -1);
  for (ir::Id id = 0; id < program.size(); ++id) {
    if (const auto* input = program[id].as<ir::Input>()) {
      split.sources[id] = input->index;
    } else if (crosses[id]) {
      (split.in_loop(id) ? split.produced : split.fetched).push_back(id);
    }
  }
  int next = program.inputs;
  for (const ir::Id id : split.fetched) split.sources[id] = next++;
  for (const ir::Id id : split.produced) split.sources[id] = next++;
  return split;
}

// What a split would do to the memory that a schedule uses, in bytes.
struct SplitCosts {
  int64_t cut = 0, whole = 0;
  int64_t sums = 0, weights = 0;  // Which every block passes over.
};

SplitCosts costs_of(const BatchSplit& split, const Schedule& schedule) {
  const ir::Program& program = split.program;
  SplitCosts costs;
  std::vector<bool> is_weight(program.nodes.size());
  for (ir::Id id = 0; id < program.size(); ++id) {
    const ir::Node& node = program[id];
    const BatchNode& how = split.nodes[id];
    if (!needs_kernel(node)) continue;
    const bool buffered = split.sources[id] >= 0;
    if (how.role == BatchRole::kSum) {
      if (buffered) costs.sums += node.bytes();
    } else if (buffered || (schedule.places[id] && schedule.places[id]->buffer == kArena)) {
      (how.role == BatchRole::kCut && !buffered ? costs.cut : costs.whole) += node.bytes();
    }
    for (size_t i = 0; i < how.operands.size(); ++i) {
      const ir::Id operand = node.operands[i], base = program.base(operand);
      if (split.in_loop(operand) || split.moves(operand, how.operands[i])) continue;
      if (is_weight[base] || (node.is<ir::Gather>() && i == 0)) continue;
      is_weight[base] = true;
      costs.weights += program[base].bytes();
    }
  }
  return costs;
}

// A long chain of small steps fills a large arena too, but each block would enter every step again.
int64_t least_block_items(const BatchSplit& split, int64_t least_value_bytes) {
  int64_t values = 0, item_bytes = 0;
  for (ir::Id id = 0; id < split.program.size(); ++id) {
    if (split.nodes[id].role != BatchRole::kCut || !needs_kernel(split.program[id])) continue;
    ++values;
    item_bytes += split.program[id].bytes() / split.items;
  }
  return std::min(kVectorItems, values * least_value_bytes / std::max<int64_t>(item_bytes, 1));
}

// About `wanted`, and a divisor of `items` if one is near, since that spares a second body.
int64_t choose_block_items(int64_t items, int64_t wanted) {
  for (int64_t off = 0; off <= wanted / 4; ++off) {
    if (items % (wanted + off) == 0) return wanted + off;
    if (items % (wanted - off) == 0) return wanted - off;
  }
  const int64_t even = ceil_div(items, ceil_div(items, wanted));
  return even >= 4 * kVectorItems ? round_up(even, kVectorItems) : even;
}

// A cut value, from the blocks that lie one after another in `buffer`.
Value join_blocks(Value buffer, const ir::Dims& dims, BatchCut cut, const BatchLoop& loop) {
  const int64_t elements = cut.elements(dims), rounds = buffer.size() / elements / loop.items;
  if (rounds == 1) return reshape(buffer, dims);
  const int64_t blocks = loop.items / loop.block_items, length = loop.block_items * elements;
  const int64_t rest = loop.items % loop.block_items * elements;
  const Value most = view(buffer, {{rounds, blocks, length}, {length, rounds * length, 1}});
  const Value last = view(buffer, {{rounds, rest}, {rest, 1}, blocks * rounds * length});
  return reshape(ir::concat({reshape(most, {rounds, blocks * length}), last}, 1), dims);
}

Value read_buffer(ir::Builder& builder, const BatchSplit& split, const BatchLoop& loop, ir::Id id) {
  const ir::Node& node = split.program[id];
  const BatchNode& how = split.nodes[id];
  const int64_t copies = how.role == BatchRole::kSum ? loop.slices : 1;
  const Value buffer =
      builder.add(ir::Input{split.sources[id]}, {}, node.dtype, {copies, node.size()});
  if (how.role == BatchRole::kCut) return join_blocks(buffer, node.dims, how.cut, loop);
  return reshape(reduce(ir::Reduction::kSum, buffer, {0}), node.dims);
}

ir::Program program_after(const BatchSplit& split, const BatchLoop& loop) {
  ir::Program program = split.program;
  ir::Builder builder;
  std::vector<ir::Id> moved(program.nodes.size());
  for (ir::Id id = 0; id < program.size(); ++id) {
    ir::Node& node = program.nodes[id];
    builder.origin = node.origin;
    for (ir::Id& operand : node.operands) operand = moved[operand];
    if (split.sources[id] >= program.inputs) {
      moved[id] = read_buffer(builder, split, loop, id).id;
    } else if (node.is<ir::View>()) {
      moved[id] = ir::view({&builder, node.operands[0]}, split.program.window(id)).id;
    } else {
      moved[id] = builder.append(std::move(node)).id;
    }
  }
  program.inputs += static_cast<int>(loop.buffer_bytes.size());
  program.replace_nodes(std::move(builder.program.nodes), moved);
  ir::prune(program);
  return program;
}

ir::Program program_before(const BatchSplit& split) {
  ir::Program program{
      .nodes = split.program.nodes, .inputs = split.program.inputs, .results = split.fetched};
  for (ir::Node& node : program.nodes) {
    if (node.is<ir::Check>()) node.primitive = ir::Map{};  // So that pruning drops it.
  }
  ir::prune(program);
  return program;
}

std::optional<BatchLoop> loop_over(const BatchSplit& split, const Schedule& whole,
                                   const BatchLimits& limits) {
  const SplitCosts costs = costs_of(split, whole);
  // The values that stay whole may no longer share memory, so the arena's size bounds them too.
  const int64_t saved = std::min(costs.cut, 2 * whole.arena_bytes);
  if (saved == 0 || saved < limits.least_saving * costs.whole) return std::nullopt;
  const int64_t block_bytes =
      std::max(limits.block_bytes, limits.growth * std::max(costs.sums, costs.weights));
  if (whole.arena_bytes < limits.least_blocks * block_bytes) return std::nullopt;

  const int64_t fitting = ceil_div(block_bytes, ceil_div(whole.arena_bytes, split.items));
  const int64_t wanted = std::max(fitting, least_block_items(split, limits.least_value_bytes));
  // Blocks that are too large for the cache save only memory, so they must save much of it.
  if (wanted > fitting && split.items < kLeastOversizedBlocks * wanted) return std::nullopt;
  BatchLoop loop{split.items, std::min(choose_block_items(split.items, wanted), split.items)};
  loop.in_cache = block_bytes == limits.block_bytes;
  loop.slices = std::clamp(limits.slices_bytes / std::max(costs.sums, kAlignment),
                           ceil_div(loop.blocks(), kMostBlocksInSlice), loop.blocks());
  for (const ir::Id id : split.fetched) loop.buffer_bytes.push_back(split.program[id].bytes());
  for (const ir::Id id : split.produced) {
    const int64_t copies = split.nodes[id].role == BatchRole::kSum ? loop.slices : 1;
    loop.buffer_bytes.push_back(copies * split.program[id].bytes());
  }
  loop.before = program_before(split);
  loop.body = make_batch_body(split, loop.block_items);
  if (const int64_t rest = loop.items % loop.block_items; rest > 0) {
    loop.last_body = make_batch_body(split, rest);
  }
  loop.after = program_after(split, loop);
  return loop;
}

struct BatchAxis {
  int input;
  ir::Id id;
  int axis;
  auto operator<=>(const BatchAxis&) const = default;
};

// The axes that could be the batch. Those of the feeds come first.
std::vector<BatchAxis> likely_batch_axes(const ir::Program& program, int64_t least_items) {
  std::vector<BatchAxis> found;
  for (ir::Id id = 0; id < program.size(); ++id) {
    const auto* input = program[id].as<ir::Input>();
    if (input == nullptr || program[id].size() == 0) continue;
    const ir::Dims& dims = program[id].dims;
    for (int axis = 0; axis < std::min<int64_t>(kMostTriedAxes, std::ssize(dims)); ++axis) {
      if (dims[axis] >= least_items) found.push_back({input->index, id, axis});
    }
  }
  std::sort(found.begin(), found.end());
  found.resize(std::min(found.size(), kMostTries));
  return found;
}

}  // namespace

std::optional<BatchLoop> make_batch_loop(const Schedule& whole, const BatchLimits& limits) {
  if (whole.arena_bytes < limits.least_blocks * limits.block_bytes) return std::nullopt;
  const int64_t least_items = std::max<int64_t>(limits.least_blocks, 2);
  for (const BatchAxis& batch : likely_batch_axes(whole.program, least_items)) {
    const BatchSplit split = split_along(whole.program, batch.id, batch.axis);
    if (auto loop = loop_over(split, whole, limits)) return loop;
  }
  return std::nullopt;
}

}  // namespace ebb::plan
