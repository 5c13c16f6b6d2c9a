#include "plan/batch_cuts.h"

#include <algorithm>

namespace ebb::plan {
namespace {

using MaybeCut = std::optional<BatchNode>;

// The cut of a window on memory that goes to each of `items` in turn, `elements` at a time. One
// axis must walk over the items, and the others stay within one or skip them all.
std::optional<BatchCut> cut_of_window(const ir::Strided& window, int64_t elements, int64_t items) {
  const int64_t round = elements * items;
  std::optional<BatchCut> cut;
  int64_t low = window.offset % round, high = low;
  for (int axis = 0; axis < std::ssize(window.dims); ++axis) {
    const int64_t size = window.dims[axis], stride = window.strides[axis];
    if (size == 1 || stride % round == 0) continue;
    if (!cut && stride > 0 && elements % stride == 0 && size * stride % round == 0) {
      cut = {axis, elements / stride};
      high += elements - stride;
    } else {
      (stride < 0 ? low : high) += (size - 1) * stride;
    }
  }
  return low >= 0 && high < elements ? cut : std::nullopt;
}

BatchNode cut_alike(const ir::Node& node, BatchCut cut) {
  return {BatchRole::kCut, cut, std::vector(node.operands.size(), cut)};
}

BatchNode cut_product(const ir::Node& node, size_t operand, BatchCut cut) {
  const int rows = static_cast<int>(node.dims.size()) - 2, columns = rows + 1;
  if (cut.axis < rows) return cut_alike(node, cut);
  if (operand == 0 && cut.axis == rows) return {BatchRole::kCut, cut, {cut, {}}};
  if (operand == 1 && cut.axis == columns) return {BatchRole::kCut, cut, {{}, cut}};
  return {BatchRole::kSum, {}, {{columns, cut.run}, {rows, cut.run}}};
}

MaybeCut cut_images(const ir::Node& node, BatchCut cut) {
  if (cut.axis != 0) return std::nullopt;
  const auto* conv = node.as<ir::Conv>();
  if (conv == nullptr) return cut_alike(node, cut);
  if (conv->mode == ir::Conv::Mode::kFilter) return {{BatchRole::kSum, {}, {cut, cut}}};
  return {{BatchRole::kCut, cut, {cut, {}}}};
}

// The result need not have the operand's axes, so only the Axis says where the items end up.
MaybeCut cut_reduce(const ir::Node& node, const ir::Dims& operand, BatchCut cut, int64_t items) {
  const ir::Reduce& reduce = *node.as<ir::Reduce>();
  int64_t elements = cut.elements(operand);
  if (elements >= reduce.axis.inner * reduce.axis.size) {
    elements /= reduce.axis.size;
  } else if (elements >= reduce.axis.inner) {
    const bool adds = reduce.reduction == ir::Reduction::kSum && is_floating(node.dtype);
    return adds ? MaybeCut({BatchRole::kSum, {}, {cut}}) : std::nullopt;
  }
  const std::optional<BatchCut> own = cut_of_window(ir::Strided::dense(node.dims), elements, items);
  return own ? MaybeCut({BatchRole::kCut, *own, {cut}}) : std::nullopt;
}

MaybeCut cut_gather(const ir::Node& node, const ir::Dims& indices, BatchCut cut) {
  const bool leads = node.as<ir::Gather>()->axis.outer == 1 && indices.size() <= node.dims.size() &&
                     std::equal(indices.begin(), indices.end(), node.dims.begin());
  return leads ? MaybeCut({BatchRole::kCut, cut, {{}, cut}}) : std::nullopt;
}

class CutFinder {
 public:
  CutFinder(const ir::Program& program, ir::Id seed, int axis)
      : program_(program), items_(program[seed].dims[axis]), nodes_(program.nodes.size()) {
    nodes_[seed] = {BatchRole::kCut, {axis, 1}};
  }

  std::vector<BatchNode> run() && {
    for (ir::Id id = 0; id < program_.size(); ++id) {
      if (program_[id].operands.empty()) continue;
      nodes_[id] = classify(id).value_or(BatchNode{BatchRole::kAfter});
    }
    draw_in_maps();
    return std::move(nodes_);
  }

 private:
  // A Map of other feeds, such as the labels' one-hot mask, need not be stored whole if it is only
  // ever read with one cut.
  void draw_in_maps() {
    std::vector<std::optional<BatchCut>> wanted(nodes_.size());
    const auto want = [&](ir::Id id, BatchCut cut) {
      wanted[id] = wanted[id].value_or(cut) == cut ? cut : BatchCut{};
    };
    for (const ir::Id id : program_.results) want(id, {});
    for (const ir::Assignment& assignment : program_.assignments) want(assignment.value, {});
    for (ir::Id id = program_.size(); id-- > 0;) {
      const ir::Node& node = program_[id];
      const BatchCut cut = wanted[id].value_or(BatchCut{});
      if (nodes_[id].role == BatchRole::kBefore && node.is<ir::Map>() && cut.axis >= 0) {
        nodes_[id] = cut_alike(node, cut);
      }
      const std::vector<BatchCut>& cuts = nodes_[id].operands;
      for (size_t i = 0; i < node.operands.size(); ++i) {
        want(node.operands[i], cuts.empty() ? BatchCut{} : cuts[i]);
      }
    }
  }

  MaybeCut classify(ir::Id id) const {
    const ir::Node& node = program_[id];
    if (node.can_fail()) return std::nullopt;
    const auto count = [&](BatchRole role) {
      return std::count_if(node.operands.begin(), node.operands.end(),
                           [&](ir::Id operand) { return nodes_[operand].role == role; });
    };
    if (node.is(ir::Opcode::kAdd) && count(BatchRole::kSum) == 2) {
      return {{BatchRole::kSum, {}, {{}, {}}}};
    }
    if (count(BatchRole::kSum) + count(BatchRole::kAfter) > 0) return std::nullopt;

    MaybeCut found = BatchNode{};
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const BatchNode& operand = nodes_[node.operands[i]];
      if (operand.role != BatchRole::kCut) continue;
      if (node.is<ir::View>()) return cut_view(id);
      if (found->role == BatchRole::kBefore) found = cut_through(node, i, operand.cut);
      if (!found || found->operands[i] != operand.cut) return std::nullopt;
    }
    return found;
  }

  // The one way to cut `node` that could suit its operand `i`.
  MaybeCut cut_through(const ir::Node& node, size_t i, BatchCut cut) const {
    if (node.is<ir::Map>()) return cut_alike(node, cut);
    if (node.is<ir::MatMul>()) return cut_product(node, i, cut);
    if (node.is<ir::Conv>() || node.is<ir::Pool>()) return cut_images(node, cut);
    if (node.is<ir::Reduce>()) {
      return cut_reduce(node, program_[node.operands[0]].dims, cut, items_);
    }
    if (node.is<ir::Gather>()) return cut_gather(node, program_[node.operands[1]].dims, cut);
    if (node.is<ir::Copy>()) return cut_copy(node, i, cut);
    return std::nullopt;
  }

  MaybeCut cut_view(ir::Id id) const {
    const ir::Id base = program_.base(id);
    const int64_t elements = nodes_[base].cut.elements(program_[base].dims);
    const std::optional<BatchCut> cut = cut_of_window(program_.window(id), elements, items_);
    return cut ? MaybeCut({BatchRole::kCut, *cut}) : std::nullopt;
  }

  MaybeCut cut_copy(const ir::Node& node, size_t operand, BatchCut cut) const {
    const std::vector<ir::View>& places = node.as<ir::Copy>()->places;
    const int64_t elements = places[operand].strides[cut.axis] * cut.run;
    if (elements <= 0) return std::nullopt;
    const std::optional<BatchCut> own =
        cut_of_window(ir::Strided::dense(node.dims), elements, items_);
    if (!own) return std::nullopt;
    BatchNode found{BatchRole::kCut, *own, std::vector<BatchCut>(node.operands.size())};
    for (size_t i = 0; i < places.size(); ++i) {
      const ir::Strided place{program_[node.operands[i]].dims, places[i].strides, places[i].offset};
      const std::optional<BatchCut> part = cut_of_window(place, elements, items_);
      if (!part) return std::nullopt;
      found.operands[i] = *part;
    }
    return found;
  }

  const ir::Program& program_;
  int64_t items_;
  std::vector<BatchNode> nodes_;
};

}  // namespace

std::vector<BatchNode> find_batch_cuts(const ir::Program& program, ir::Id seed, int axis) {
  return CutFinder(program, seed, axis).run();
}

}  // namespace ebb::plan
