#include "plan/tails.h"

#include <algorithm>
#include <map>

#include "plan/bounds.h"

namespace ebb::plan {
namespace {

using ir::Value;

// The first `kept` entries along `axis`, with all the others added to the last.
Value fold_tail(Value x, int axis, int64_t kept) {
  if (x.dim(axis) == kept) return x;
  const Value rest = slice(x, axis, kept - 1, x.dim(axis) - kept + 1);
  const Value total = reduce(ir::Reduction::kSum, rest, {axis}, /*keep_dims=*/true);
  return ir::concat({slice(x, axis, 0, kept - 1), total}, axis);
}

class TailFinder {
 public:
  TailFinder(const ir::Program& program, const std::vector<BlockRole>& roles, const Block& block,
             int64_t step)
      : program_(program), roles_(roles), block_(block), step_(step) {}

  Tail run(const std::set<ir::Id>& nodes) && {
    const int64_t columns = block_.sweep.columns;
    Tail none{columns, columns};
    int64_t start = -1;
    for (const ir::Id id : nodes) {
      if (roles_[id] != BlockRole::kWide) continue;
      if (program_[id].dims.back() != columns) return none;
      start = std::max(start, settle_select(id));
    }
    // Folding and stretching cost more than a short tail saves.
    Tail tail{columns, start + step_};
    if (start < 0 || tail.kept > columns - columns / 8) return none;
    for (const ir::Id id : nodes) {
      if (roles_[id] == BlockRole::kWide) {
        forms_[id] = form_of_wide(id);
      } else if (!can_do_without(id, tail)) {
        return none;
      }
    }
    return tail;
  }

 private:
  // What the last kept column of a wide value says about its tail.
  struct Form {
    bool is_uniform = false;  // Every column of the tail is the same.
    ir::Id seed = -1;  // If any, it is the sum of the tail, so long as that is so of this product.
  };

  // The column from which `id` is a select that is sure to make one choice, or -1.
  int64_t settle_select(ir::Id id) {
    constexpr int64_t kMostTries = 32;
    const ir::Node& node = program_[id];
    if (!node.is(ir::Opcode::kSelect)) return -1;
    const ir::Id mask = node.operands[0];
    const int64_t columns = block_.sweep.columns;
    const int64_t stride = std::max<int64_t>(1, columns / kMostTries / step_) * step_;
    Box box = block_.box_in(node.dims);
    int64_t start = -1;
    for (int64_t first = (columns - 1) / stride * stride; first >= 0; first -= stride) {
      box.begin.back() = first;
      box.count.back() = std::min(stride, columns - first);
      const std::optional<bool> truth =
          settled_truth(program_, program_.base(mask), narrowed(program_.window(mask), box));
      if (!truth || choices_.emplace(id, *truth).first->second != *truth) break;
      start = first;
    }
    return start;
  }

  bool is_wide(ir::Id operand) const { return roles_[program_.base(operand)] == BlockRole::kWide; }

  Form form_of(ir::Id operand) const {
    if (is_wide(operand)) return forms_.at(program_.base(operand));
    return {program_.window(operand).strides.back() == 0};
  }

  Form form_of_wide(ir::Id id) const {
    const ir::Node& node = program_[id];
    if (node.is<ir::MatMul>()) return {.seed = id};
    if (choices_.contains(id)) return form_of(node.operands[choices_.at(id) ? 1 : 2]);
    const auto uniform = [&](ir::Id operand) { return form_of(operand).is_uniform; };
    if (std::all_of(node.operands.begin(), node.operands.end(), uniform)) return {true};
    if (node.is(ir::Opcode::kMul)) {
      if (uniform(node.operands[0])) return form_of(node.operands[1]);
      if (uniform(node.operands[1])) return form_of(node.operands[0]);
    }
    return {};
  }

  // Whether the node `id`, which is not wide, can do without the tail. Notes what that takes.
  bool can_do_without(ir::Id id, Tail& tail) const {
    const ir::Node& node = program_[id];
    if (roles_[id] == BlockRole::kSum) return false;
    const auto* reduce = node.as<ir::Reduce>();
    if (reduce == nullptr) {
      return std::all_of(node.operands.begin(), node.operands.end(), [&](ir::Id operand) {
        return !is_wide(operand) || form_of(operand).is_uniform;
      });
    }
    const Form form = form_of(node.operands[0]);
    if (reduce->reduction != ir::Reduction::kSum) {
      return form.is_uniform && reduce->reduction != ir::Reduction::kProd;
    }
    if (form.is_uniform) tail.weighted.insert(id);
    if (form.seed >= 0) tail.summed.insert(form.seed);
    return form.is_uniform || form.seed >= 0;
  }

  const ir::Program& program_;
  const std::vector<BlockRole>& roles_;
  const Block& block_;
  int64_t step_;
  std::map<ir::Id, bool> choices_;  // The condition of each select that is settled in the tail.
  std::map<ir::Id, Form> forms_;
};

}  // namespace

ir::Strided Tail::shorten(ir::Strided window) const {
  if (!is_skipped()) return window;
  for (size_t axis = 0; axis < window.dims.size(); ++axis) {
    if (window.strides[axis] == 1) {
      window.dims[axis] = kept;
    } else {
      window.strides[axis] = window.strides[axis] / columns * kept;
    }
  }
  return window;
}

Value Tail::weigh(Value x) const {
  const Value ones = x.builder->full(x.dtype(), {kept - 1}, 1);
  return x * ir::concat({ones, x.builder->full(x.dtype(), {1}, columns - kept + 1)}, 0);
}

Value Tail::multiply(ir::Id id, BlockRole role, Value a, Value b) const {
  if (!is_skipped() || role == BlockRole::kAlongInner) return matmul(a, b);
  const int down = a.rank() - 2, across = a.rank() - 1;
  if (role != BlockRole::kWide) return matmul(fold_tail(a, across, kept), fold_tail(b, down, kept));
  return matmul(a, summed.contains(id) ? fold_tail(b, across, kept) : slice(b, across, 0, kept));
}

Value stretch_tails(Value x, const ir::Dims& dims) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) >= dims[axis]) continue;
    ir::Dims rest = x.dims();
    rest[axis] = dims[axis] - x.dim(axis);
    x = ir::concat({x, broadcast(slice(x, axis, x.dim(axis) - 1, 1), rest)}, axis);
  }
  return x;
}

Tail find_tail(const ir::Program& program, const std::vector<BlockRole>& roles,
               const std::set<ir::Id>& nodes, const Block& block, int64_t step) {
  return TailFinder(program, roles, block, step).run(nodes);
}

}  // namespace ebb::plan
