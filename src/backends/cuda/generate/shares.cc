#include "backends/cuda/generate/shares.h"

#include <algorithm>

#include "backends/cuda/generate/writer.h"

namespace ebb::cuda {
namespace {

constexpr int64_t kWarpLanes = 32;
// Below this, a kernel is over sooner with one element for each thread.
constexpr int64_t kLeastForRuns = 32768;

double instructions_for(const ir::Node& node) {
  using enum ir::Opcode;
  const auto* map = node.as<ir::Map>();
  if (map == nullptr) return 8;  // A reduction's shuffles.
  const ir::Opcode opcode = map->opcode;
  if (opcode > kSqrt || opcode == kPow || opcode == kFloorMod) return 25;
  return opcode == kDiv || opcode == kFloorDiv || opcode == kXdivy || opcode == kSqrt ? 10 : 1;
}

Shares flat_shares(const Demands& demands, bool alone, int processors) {
  Shares shares{.rows = 1, .columns = demands.size, .lanes = kThreads};
  const bool runs =
      demands.size % kRunLength == 0 && demands.size > (alone ? kThreads : kLeastForRuns);
  shares.vector = runs ? kRunLength : 1;
  const int64_t blocks = shares.blocks();
  if (alone && blocks * shares.vector <= 16) {
    shares.vectors = blocks;
  } else if (blocks > int64_t{16} * processors) {
    shares.vectors = std::min<int64_t>(demands.elements_at_once(), 8) / shares.vector;
  }
  return shares;
}

}  // namespace

Demands demands_of(const ir::Program& program, const plan::Group& group, const Layout& layout) {
  Demands demands{group.size, group.columns};
  std::set<ir::Id> streamed;
  for (const ir::Id id : group.nodes) {
    const ir::Node& node = program[id];
    const plan::Fusion fusion = plan::fusion_of(node);
    if (layout.is_stored(id) && node.size() == group.size) streamed.insert(id);
    if (fusion == plan::Fusion::kNone || fusion == plan::Fusion::kProduct) continue;
    demands.sums_rows |= fusion == plan::Fusion::kColumnSum;
    demands.whole_rows |= fusion != plan::Fusion::kColumnSum && node.size() != group.size;
    demands.instructions += instructions_for(node) * program[node.operands[0]].size();
    for (const ir::Id operand : node.operands) {
      const ir::Id base = program.base(operand);
      const bool member = std::binary_search(group.nodes.begin(), group.nodes.end(), base);
      if (!member && program[base].size() >= group.size) streamed.insert(operand);
    }
  }
  demands.streams = static_cast<int>(streamed.size());
  demands.instructions += 4.0 * demands.streams * demands.size;
  return demands;
}

Shares free_shares(const Demands& demands, int processors) {
  const bool alone = demands.instructions <= Demands::kMostLight;
  if (demands.columns == 0) return flat_shares(demands, alone, processors);

  Shares shares{.rows = demands.size / demands.columns, .columns = demands.columns};
  const bool whole = demands.whole_rows || (alone && shares.columns <= plan::kLongestFusedRow);
  const bool runs = demands.size > (alone ? kThreads : kLeastForRuns) ||
                    (whole && shares.columns >= kWarpLanes * kRunLength);
  shares.vector = runs && shares.columns % kRunLength == 0 ? kRunLength : 1;
  const int64_t in_row = shares.columns / shares.vector;
  // A row within one warp is reduced without a barrier.
  const int64_t most_lanes =
      whole ? power_of_two_above(ceil_div(in_row, 4)) : kThreads / power_of_two_above(shares.rows);
  shares.lanes =
      std::min(power_of_two_above(in_row), std::clamp<int64_t>(most_lanes, kWarpLanes, kThreads));
  if (whole) shares.vectors = ceil_div(in_row, shares.lanes);

  const int64_t deepest = std::max<int64_t>(demands.elements_at_once() / shares.width(), 1);
  const int64_t passes = ceil_div(shares.rows, shares.pass_rows());
  if (alone || (demands.sums_rows && !demands.whole_rows && passes <= deepest)) {
    shares.depth = std::min(deepest, passes);
    shares.tile_rows = shares.rows;
    return shares;
  }
  // Each tile of rows leaves sums for another kernel to add up, so those are kept few.
  const int64_t tiles = ceil_div((demands.sums_rows ? 4 : 16) * processors, shares.column_tiles());
  if (passes > tiles) shares.depth = std::min<int64_t>(deepest, 2);
  shares.tile_rows = demands.sums_rows ? round_up(ceil_div(shares.rows, tiles), shares.pass_rows())
                                       : shares.pass_rows();
  return shares;
}

Shares tile_shares(const Demands& demands, int64_t matrix_rows, int64_t columns, int64_t tile_rows,
                   int64_t tile_columns) {
  Shares shares{.rows = demands.size / columns,
                .columns = columns,
                .tile_rows = tile_rows,
                .matrix_rows = matrix_rows};
  const bool runs = columns % kRunLength == 0 && tile_rows * tile_columns >= kRunLength * kThreads;
  shares.vector = runs ? kRunLength : 1;
  shares.lanes = std::min(tile_columns / shares.vector, kWarpLanes);
  shares.vectors = tile_columns / shares.vector / shares.lanes;
  shares.depth = std::max<int64_t>(
      std::min(demands.elements_at_once() / shares.width(), tile_rows / shares.pass_rows()), 1);
  return shares;
}

}  // namespace ebb::cuda
