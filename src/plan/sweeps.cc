#include "plan/sweeps.h"

#include <algorithm>
#include <set>

namespace ebb::plan {
namespace {

// Enough for a second derivative. A value that is needed more often is better kept.
constexpr size_t kMostSweeps = 4;
// Each block repeats the region's nodes, so these bound the size of the plan.
constexpr int64_t kMostBlocks = 256, kMostRegionNodes = 512;

bool is_seed(const ir::Program& program, const ir::Node& node, const BlockLimits& limits) {
  if (!node.is<ir::MatMul>() || node.bytes() <= limits.least_bytes) return false;
  const int64_t operands = program[node.operands[0]].size() + program[node.operands[1]].size();
  return node.dims.back() >= limits.least_columns && node.size() / limits.growth >= operands;
}

class SweepFinder {
 public:
  SweepFinder(const ir::Program& program, const BlockLimits& limits)
      : program_(program),
        limits_(limits),
        roles_(program.nodes.size()),
        region_numbers_(program.nodes.size(), -1),
        is_sink_(program.nodes.size()) {}

  Sweeps run() && {
    for (ir::Id id = 0; id < program_.size(); ++id) classify(id);
    for (const ir::Id id : program_.results) read_from_outside(id);
    for (const ir::Assignment& one : program_.assignments) read_from_outside(one.value);
    find_sinks();
    group_sinks();

    std::vector<Sweep> sweeps;
    for (Region& region : regions_) {
      region.viable = region.viable && choose_blocks(region);
      if (!region.viable) continue;
      for (std::vector<ir::Id>& sinks : region.sweeps) {
        sweeps.push_back(
            {region.rows, region.columns, region.step, region.period, std::move(sinks)});
      }
    }
    for (ir::Id id = 0; id < program_.size(); ++id) {
      if (roles_[id] != BlockRole::kOutside && !region_of(id).viable)
        roles_[id] = BlockRole::kOutside;
    }
    std::sort(sweeps.begin(), sweeps.end(),
              [](const Sweep& a, const Sweep& b) { return a.sinks[0] < b.sinks[0]; });
    return {std::move(roles_), std::move(sweeps)};
  }

 private:
  struct Region {
    int parent;  // Itself, unless it has become part of another.
    int64_t rows, columns;
    int64_t target;  // How many rows a block should have.
    bool viable = true;
    std::vector<ir::Id> nodes = {};
    std::vector<std::vector<ir::Id>> sweeps = {};
    int64_t step = 0, period = 0;
  };

  Region& region_of(ir::Id id) {
    int at = region_numbers_[id];
    while (regions_[at].parent != at)
      at = regions_[at].parent = regions_[regions_[at].parent].parent;
    return regions_[at];
  }

  BlockRole source_role(ir::Id operand) const { return roles_[program_.base(operand)]; }

  // The role that `user` would have through its operand `i` alone.
  BlockRole role_through(const ir::Node& user, size_t i) {
    const ir::Id operand = user.operands[i];
    const BlockRole source = source_role(operand);
    if (source != BlockRole::kWide && source != BlockRole::kPerRow) return BlockRole::kOutside;
    const Region& from = region_of(program_.base(operand));
    const bool whole = program_.is_whole(operand);
    if (user.is<ir::Map>() && whole) return source;
    if (source == BlockRole::kPerRow) {
      const ir::Strided window = program_.window(operand).coalesced();
      const bool spread =
          window.dims == ir::Dims{from.rows, from.columns} && window.strides == ir::Dims{1, 0};
      return user.is<ir::Map>() && spread ? BlockRole::kWide : BlockRole::kOutside;
    }
    if (user.is<ir::MatMul>()) return role_of_product(operand, i == 0, from);
    const auto* reduce = user.as<ir::Reduce>();
    if (reduce == nullptr || !whole) return BlockRole::kOutside;
    if (reduce->axis == ir::Axis{from.rows, from.columns, 1}) return BlockRole::kPerRow;
    return reduce->reduction == ir::Reduction::kSum ? BlockRole::kSum : BlockRole::kOutside;
  }

  BlockRole role_of_product(ir::Id operand, bool on_left, const Region& from) const {
    ir::Strided window = program_.window(operand);
    const auto lies_in_rows = [&] {
      return window.is_dense() && window.dims.back() == from.columns &&
             program_[operand].size() == from.rows * from.columns;
    };
    if (lies_in_rows()) return on_left ? BlockRole::kAlongRows : BlockRole::kAlongInner;
    std::swap(window.dims.end()[-2], window.dims.back());
    std::swap(window.strides.end()[-2], window.strides.back());
    if (lies_in_rows()) return on_left ? BlockRole::kAlongInner : BlockRole::kAlongColumns;
    return BlockRole::kOutside;
  }

  // Whether a block of `id` needs only the same block of its operand `i`, from its own region.
  bool reads_in_step(ir::Id id, size_t i) {
    const ir::Node& node = program_[id];
    if (roles_[id] == BlockRole::kOutside || role_through(node, i) != roles_[id]) return false;
    const Region &own = region_of(id), &other = region_of(program_.base(node.operands[i]));
    return own.rows == other.rows && own.columns == other.columns;
  }

  void classify(ir::Id id) {
    const ir::Node& node = program_[id];
    if (node.is<ir::View>()) return;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const ir::Id source = program_.base(node.operands[i]);
      if (roles_[id] == BlockRole::kOutside) {
        roles_[id] = role_through(node, i);
        region_numbers_[id] = region_numbers_[source];
      }
      if (reads_in_step(id, i)) {
        unite(region_of(id), region_of(source));
      } else {
        read_from_outside(source);
      }
    }
    if (roles_[id] == BlockRole::kOutside && is_seed(program_, node, limits_)) start_region(id);
  }

  // Every block reads all of the right operand, so it should be larger than that.
  void start_region(ir::Id seed) {
    const ir::Node& node = program_[seed];
    const int64_t columns = node.dims.back(), rows = node.size() / columns;
    const int64_t depth = program_[node.operands[0]].dims.back();
    const int64_t target = std::max({limits_.least_rows, 2 * depth, rows / kMostBlocks,
                                     limits_.block_bytes / (node.bytes() / rows)});
    roles_[seed] = BlockRole::kWide;
    region_numbers_[seed] = static_cast<int>(regions_.size());
    regions_.push_back({region_numbers_[seed], rows, columns, target});
  }

  static void unite(Region& kept, Region& absorbed) {
    absorbed.parent = kept.parent;
    kept.target = std::max(kept.target, absorbed.target);
    kept.viable = kept.viable && absorbed.viable;
  }

  void read_from_outside(ir::Id operand) {
    const ir::Id source = program_.base(operand);
    if (roles_[source] == BlockRole::kWide) region_of(source).viable = false;
    if (roles_[source] == BlockRole::kPerRow) is_sink_[source] = true;
  }

  // A Map per row that leads to no wide value gains nothing from blocks, and leaves its region.
  void find_sinks() {
    std::vector<bool> read_in_step(program_.nodes.size());
    for (ir::Id id = program_.size(); id-- > 0;) {
      if (roles_[id] == BlockRole::kOutside) continue;
      const ir::Node& node = program_[id];
      if (roles_[id] == BlockRole::kPerRow && node.is<ir::Map>() && !read_in_step[id]) {
        roles_[id] = BlockRole::kOutside;
        is_sink_[id] = false;
        for (const ir::Id operand : node.operands) read_from_outside(operand);
        continue;
      }
      if (roles_[id] != BlockRole::kWide && roles_[id] != BlockRole::kPerRow) is_sink_[id] = true;
      region_of(id).nodes.push_back(id);
      for (size_t i = 0; i < node.operands.size(); ++i) {
        if (reads_in_step(id, i)) read_in_step[program_.base(node.operands[i])] = true;
      }
    }
  }

  // A sink joins its region's latest sweep if all that it waits for can be moved ahead of that.
  void group_sinks() {
    std::vector<ir::Id> waits_for(program_.nodes.size(), -1);
    for (ir::Id id = 0; id < program_.size(); ++id) {
      const ir::Node& node = program_[id];
      for (size_t i = 0; i < node.operands.size(); ++i) {
        const ir::Id source = program_.base(node.operands[i]);
        const bool stays =
            program_[source].can_fail() || (is_sink_[source] && !reads_in_step(id, i));
        waits_for[id] = std::max(waits_for[id], stays ? source : waits_for[source]);
      }
      if (!is_sink_[id]) continue;
      std::vector<std::vector<ir::Id>>& sweeps = region_of(id).sweeps;
      if (sweeps.empty() || waits_for[id] >= sweeps.back()[0]) sweeps.emplace_back();
      sweeps.back().push_back(id);
    }
  }

  // How many rows one step along each axis of each node passes over. Empty if those do not all
  // divide one another, since a block could then not be a box in all of them.
  std::set<int64_t> row_strides(const Region& region) const {
    std::set<int64_t> strides{1, region.rows};
    for (const ir::Id id : region.nodes) {
      const ir::Dims axes = axes_to_cut(program_, id, roles_[id]);
      const int64_t row = ir::product(axes) / region.rows;
      for (const int64_t stride : ir::dense_strides(axes)) {
        if (std::max(stride, row) % std::min(stride, row) != 0) return {};
        if (stride > row) strides.insert(stride / row);
      }
    }
    const auto uneven = [](int64_t less, int64_t more) { return more % less != 0; };
    if (std::adjacent_find(strides.begin(), strides.end(), uneven) != strides.end()) return {};
    return strides;
  }

  bool choose_blocks(Region& region) const {
    if (region.sweeps.empty() || region.sweeps.size() > kMostSweeps) return false;
    if (std::ssize(region.nodes) > kMostRegionNodes) return false;
    const std::set<int64_t> strides = row_strides(region);
    const auto period = strides.upper_bound(region.target);
    if (period == strides.end()) return false;
    const int64_t unit = *std::prev(period), units = *period / unit;
    const int64_t blocks = std::min(units, (*period + region.target / 2) / region.target);
    region.period = *period;
    region.step = (units + blocks - 1) / blocks * unit;
    return region.step < region.rows;
  }

  const ir::Program& program_;
  const BlockLimits& limits_;
  std::vector<BlockRole> roles_;
  std::vector<int> region_numbers_;
  std::vector<bool> is_sink_;
  std::vector<Region> regions_;
};

}  // namespace

Sweeps find_sweeps(const ir::Program& program, const BlockLimits& limits) {
  const auto seeds = [&](const ir::Node& node) { return is_seed(program, node, limits); };
  if (std::none_of(program.nodes.begin(), program.nodes.end(), seeds)) return {};
  return SweepFinder(program, limits).run();
}

ir::Dims axes_to_cut(const ir::Program& program, ir::Id id, BlockRole role) {
  const ir::Node& node = program[id];
  if (const auto* reduce = node.as<ir::Reduce>()) {
    return {reduce->axis.outer, reduce->axis.size, reduce->axis.inner};
  }
  if (!node.is<ir::MatMul>()) return node.dims;
  ir::Dims axes(node.dims.begin(), node.dims.end() - 1);
  if (role == BlockRole::kAlongInner) axes.back() = program[node.operands[0]].dims.back();
  if (role == BlockRole::kAlongColumns) axes.back() = node.dims.back();
  return axes;
}

}  // namespace ebb::plan
