// Unrolls each sweep (see sweeps.h) into the primitives of one block after another, so that the
// blocks share their memory. A later sweep, such as the backward pass, computes the wide values
// again, but keeps what was found for each row.
#include <algorithm>
#include <map>
#include <set>

#include "plan/box.h"
#include "plan/rewrite.h"
#include "plan/tails.h"

namespace ebb::plan {
namespace {

using ir::Value;

// Which nodes are a few Maps of far smaller values, as a causal mask is of two lists of positions.
std::vector<bool> find_masks(const ir::Program& program) {
  constexpr int64_t kMostMaps = 16, kLeastGrowth = 8;
  std::vector<bool> is_mask(program.nodes.size());
  std::vector<int> maps(program.nodes.size());
  for (ir::Id id = 0; id < program.size(); ++id) {
    if (!program[id].is<ir::Map>()) continue;
    maps[id] = 1;
    for (const ir::Id operand : program[id].operands) {
      const ir::Id source = program.base(operand);
      const bool small = program[source].size() <= program[id].size() / kLeastGrowth;
      maps[id] += is_mask[source] ? maps[source] : small ? 0 : kMostMaps;
    }
    is_mask[id] = maps[id] <= kMostMaps;
  }
  return is_mask;
}

class SweepUnroller {
 public:
  SweepUnroller(ir::Program& program, Sweeps found, const BlockLimits& limits)
      : program_(program),
        limits_(limits),
        roles_(std::move(found.roles)),
        sweeps_(std::move(found.sweeps)),
        is_mask_(find_masks(program)),
        moved_(program.nodes.size(), -1) {}

  // The regions are also copied as they are, for pruning to remove.
  void run() {
    auto sweep = sweeps_.begin();
    for (ir::Id id = 0; id < program_.size(); ++id) {
      if (sweep != sweeps_.end() && sweep->sinks[0] == id) unroll(*sweep++);
      if (moved_[id] < 0) copy_node(id);
    }
    program_.replace_nodes(std::move(builder_.program.nodes), moved_);
    ir::prune(program_);
  }

 private:
  // A block's share of a node, which it sees as `dims`.
  struct Share {
    Value value;
    ir::Dims dims;
    Box box;
  };
  // The shares of a node so far, by their offsets in it. Those that fall on one place add up.
  using Shares = std::map<int64_t, Share>;

  Value moved(ir::Id id) { return {&builder_, moved_[id]}; }

  void copy_node(ir::Id id) {
    ir::Node node = program_[id];
    builder_.origin = node.origin;
    for (ir::Id& operand : node.operands) operand = moved_[operand];
    moved_[id] = node.is<ir::View>() ? view({&builder_, node.operands[0]}, program_.window(id)).id
                                     : builder_.append(std::move(node)).id;
  }

  // The nodes that `sweep` computes. Whatever else they need is copied now, if it has not been.
  std::set<ir::Id> prepare(const Sweep& sweep) {
    std::set<ir::Id> inside(sweep.sinks.begin(), sweep.sinks.end()), early;
    for (std::vector<ir::Id> pending = sweep.sinks; !pending.empty();) {
      const ir::Id id = pending.back();
      pending.pop_back();
      for (const ir::Id operand : program_[id].operands) {
        const ir::Id source = program_.base(operand);
        if (roles_[source] != BlockRole::kOutside) {
          if (inside.insert(source).second) pending.push_back(source);
          continue;
        }
        if (moved_[source] < 0 && early.insert(source).second) pending.push_back(source);
        if (moved_[operand] < 0) early.insert(operand);
      }
    }
    for (const ir::Id id : early) copy_node(id);
    return inside;
  }

  void unroll(const Sweep& sweep) {
    const std::set<ir::Id> nodes = prepare(sweep);
    std::map<ir::Id, Shares> found;
    for (int64_t first = 0; first < sweep.rows;) {
      const Block block{sweep, first, std::min(sweep.step, sweep.period - first % sweep.period)};
      tail_ = find_tail(program_, roles_, nodes, block, limits_.column_step);
      for (const ir::Id id : nodes) {
        builder_.origin = program_[id].origin;
        const Share share = compute(id, block);
        in_block_[id] = share.value;
        if (roles_[id] != BlockRole::kWide) add_share(found[id], share);
      }
      first += block.rows;
    }
    for (const auto& [id, shares] : found) {
      builder_.origin = program_[id].origin;
      moved_[id] = reshape(assemble(shares), program_[id].dims).id;
      roles_[id] = BlockRole::kOutside;  // Later sweeps read it like any other value.
    }
  }

  Share compute(ir::Id id, const Block& block) {
    const ir::Node& node = program_[id];
    ir::Dims axes = axes_to_cut(program_, id, roles_[id]);
    Box box = block.box_in(axes);
    if (node.is<ir::MatMul>()) return multiply(id, box, block);
    if (const auto* how = node.as<ir::Reduce>()) {
      Value x = in_block_.at(program_.base(node.operands[0]));
      if (tail_.weighted.contains(id)) x = tail_.weigh(x);
      if (tail_.is_skipped()) box.count[1] = tail_.kept;
      x = reshape(x, box.count);
      axes[1] = box.count[1] = 1;
      box.begin[1] = 0;
      return {reduce(how->reduction, x, {1}, /*keep_dims=*/true), axes, box};
    }
    if (tail_.is_skipped() && roles_[id] == BlockRole::kWide) box.count.back() = tail_.kept;
    std::vector<Value> operands;
    operands.reserve(node.operands.size());
    for (const ir::Id operand : node.operands) operands.push_back(read(operand, box, block));
    return {builder_.add(node.primitive, operands, node.dtype, box.count), axes, box};
  }

  Share multiply(ir::Id id, const Box& cut, const Block& block) {
    const ir::Node& node = program_[id];
    const bool inner = roles_[id] == BlockRole::kAlongInner;
    const bool columns = roles_[id] == BlockRole::kAlongColumns;
    const bool rows = !inner && !columns;
    const ir::Id a = node.operands[0], b = node.operands[1];
    const Value left = read(a, box_of_matrices(program_[a].dims, cut, rows, inner), block);
    const Value right = read(b, box_of_matrices(program_[b].dims, cut, inner, columns), block);
    const Box box = box_of_matrices(node.dims, cut, rows, columns);
    return {tail_.multiply(id, roles_[id], left, right), node.dims, box};
  }

  Value read(ir::Id operand, const Box& box, const Block& block) {
    const ir::Id source = program_.base(operand);
    ir::Strided window = narrowed(program_.window(operand), box);
    if (roles_[source] == BlockRole::kOutside) return read_outside(source, window, block.sweep);
    window.offset -= block.first * (program_[source].size() / block.sweep.rows);
    if (roles_[source] == BlockRole::kWide) window = tail_.shorten(window);
    return view(in_block_.at(source), window);
  }

  // Of a mask that is larger than a block, only what `window` shows is computed.
  Value read_outside(ir::Id source, const ir::Strided& window, const Sweep& sweep) {
    const ir::Node& node = program_[source];
    if (!is_mask_[source] || node.size() <= sweep.step * sweep.columns) {
      return view(moved(source), window);
    }
    std::vector<Value> operands;
    for (const ir::Id operand : node.operands) {
      const std::optional<ir::Strided> both = compose(window, program_.window(operand));
      if (!both) return view(moved(source), window);
      operands.push_back(read_outside(program_.base(operand), *both, sweep));
    }
    return builder_.add(node.primitive, operands, node.dtype, window.dims);
  }

  void add_share(Shares& shares, const Share& share) {
    const int64_t offset = narrowed(ir::Strided::dense(share.dims), share.box).offset;
    const auto [place, is_first] = shares.emplace(offset, share);
    if (is_first) return;
    Value& total = place->second.value;
    const Value term = stretch_tails(share.value, total.dims());
    total = stretch_tails(total, term.dims()) + term;
    // A product adds itself to the total. Other additions would fuse with one another, and keep all
    // their terms for one kernel, without a Copy between them.
    if (builder_.program[builder_.program.base(term.id)].is<ir::MatMul>()) return;
    const ir::View all{ir::dense_strides(total.dims())};
    total = builder_.add(ir::Copy{{all}}, {total}, total.dtype(), total.dims());
  }

  Value assemble(const Shares& shares) {
    const ir::Dims& dims = shares.begin()->second.dims;
    ir::Copy copy;
    std::vector<Value> parts;
    for (const auto& [offset, share] : shares) {
      copy.places.push_back({ir::dense_strides(dims), offset});
      parts.push_back(stretch_tails(share.value, share.box.count));
    }
    return parts.size() == 1 ? parts[0]
                             : builder_.add(std::move(copy), parts, parts[0].dtype(), dims);
  }

  ir::Program& program_;
  const BlockLimits& limits_;
  std::vector<BlockRole> roles_;
  std::vector<Sweep> sweeps_;
  std::vector<bool> is_mask_;
  std::vector<ir::Id> moved_;
  // Sharing computed values too would make the sweeps keep each other's blocks.
  SharingBuilder builder_;
  // Of the block that is being unrolled.
  Tail tail_;
  std::map<ir::Id, Value> in_block_;
};

}  // namespace

void block_products(ir::Program& program, const BlockLimits& limits) {
  Sweeps found = find_sweeps(program, limits);
  if (!found.sweeps.empty()) SweepUnroller(program, std::move(found), limits).run();
}

}  // namespace ebb::plan
