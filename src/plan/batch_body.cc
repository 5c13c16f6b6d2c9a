// The program for one block of a batch: the original's nodes, with fewer items.
#include <map>
#include <tuple>

#include "ir/builder.h"
#include "plan/batch_split.h"
#include "tensor/elements.h"

namespace ebb::plan {
namespace {

using ir::Value;

class BodyMaker {
 public:
  BodyMaker(const BatchSplit& split, int64_t items)
      : split_(split), program_(split.program), items_(items), moved_(program_.nodes.size()) {}

  BatchLoop::Body run() && {
    for (ir::Id id = 0; id < program_.size(); ++id) {
      builder_.origin = program_[id].origin;
      if (split_.in_loop(id)) moved_[id] = program_[id].is<ir::View>() ? view_of(id) : compute(id);
    }
    std::vector<BatchLoop::Binding> results;
    for (const ir::Id id : split_.produced) {
      const ir::Node& node = program_[id];
      builder_.origin = node.origin;
      if (split_.nodes[id].role == BatchRole::kCut) {
        builder_.program.results.push_back(moved_[id].id);
        results.push_back({.source = split_.sources[id], .per_item = node.bytes() / split_.items});
      } else {
        const Value total = builder_.input(node.dtype, node.dims) + moved_[id];
        builder_.program.assignments.push_back({builder_.program.inputs - 1, total.id});
        bindings_.push_back({.source = split_.sources[id], .per_slice = node.bytes()});
      }
    }
    bindings_.insert(bindings_.end(), results.begin(), results.end());
    ir::prune(builder_.program);
    return {std::move(builder_.program), std::move(bindings_)};
  }

 private:
  int64_t shrunk(int64_t size) const { return size / split_.items * items_; }

  ir::Dims shrunk(ir::Dims dims, BatchCut cut) const {
    if (cut.axis >= 0) dims[cut.axis] = shrunk(dims[cut.axis]);
    return dims;
  }

  // A window on the cut value `base`, as one on the block's share of that.
  ir::View shrunk(ir::View window, ir::Id base) const {
    const int64_t round = split_.nodes[base].cut.elements(program_[base].dims) * split_.items;
    const auto shrink = [&](int64_t& at) { at = shrunk(at - at % round) + at % round; };
    for (int64_t& stride : window.strides) shrink(stride);
    shrink(window.offset);
    return window;
  }

  Value view_of(ir::Id id) {
    const ir::Node& node = program_[id];
    const ir::View window = shrunk(*node.as<ir::View>(), node.operands[0]);
    return view(moved_[node.operands[0]],
                {shrunk(node.dims, split_.nodes[id].cut), window.strides, window.offset});
  }

  Value compute(ir::Id id) {
    const ir::Node& node = program_[id];
    const BatchNode& how = split_.nodes[id];
    std::vector<Value> operands;
    operands.reserve(node.operands.size());
    for (size_t i = 0; i < node.operands.size(); ++i) {
      operands.push_back(read(node.operands[i], how.operands[i]));
    }
    ir::Primitive primitive = node.primitive;
    if (auto* copy = std::get_if<ir::Copy>(&primitive)) {
      for (ir::View& place : copy->places) place = shrunk(place, id);
    } else if (auto* reduce = std::get_if<ir::Reduce>(&primitive)) {
      ir::Axis& axis = reduce->axis;
      const int64_t at = how.operands[0].elements(program_[node.operands[0]].dims);
      int64_t& cut = at < axis.inner               ? axis.inner
                     : at < axis.inner * axis.size ? axis.size
                                                   : axis.outer;
      cut = shrunk(cut);
      if (axis.size == 1 && how.role == BatchRole::kSum) return reshape(operands[0], node.dims);
    }
    return builder_.add(std::move(primitive), operands, node.dtype, shrunk(node.dims, how.cut));
  }

  Value read(ir::Id operand, BatchCut cut) {
    if (split_.in_loop(operand)) return moved_[operand];
    const auto [found, added] = read_.try_emplace({operand, cut.axis, cut.run});
    if (added) {
      found->second = reshape(read_outside(operand, cut), shrunk(program_[operand].dims, cut));
    }
    return found->second;
  }

  // The first block's window on `operand`, in an Input whose address moves on with the block.
  Value read_outside(ir::Id operand, BatchCut cut) {
    ir::Strided window = program_.window(operand);
    int64_t per_item = 0;
    if (cut.axis >= 0) {
      per_item = window.strides[cut.axis] * cut.run;
      const int64_t rounds = window.dims[cut.axis] / (cut.run * split_.items);
      window.dims[cut.axis] = cut.run * items_;
      window.dims.insert(window.dims.begin() + cut.axis, rounds);
      window.strides.insert(window.strides.begin() + cut.axis, per_item * split_.items);
    }
    const ir::Id base = program_.base(operand);
    const ir::Node& node = program_[base];
    if (node.is<ir::Constant>() && per_item == 0) return view(builder_.append(node), window);

    int64_t low = 0, high = 0;
    for (size_t axis = 0; axis < window.dims.size(); ++axis) {
      (window.strides[axis] < 0 ? low : high) += (window.dims[axis] - 1) * window.strides[axis];
    }
    const int64_t bytes = size_of(node.dtype);
    bindings_.push_back({split_.sources[base], (window.offset + low) * bytes, per_item * bytes});
    window.offset = -low;
    return view(builder_.input(node.dtype, {high - low + 1}), window);
  }

  const BatchSplit& split_;
  const ir::Program& program_;
  int64_t items_;
  ir::Builder builder_;
  std::vector<Value> moved_;
  std::map<std::tuple<ir::Id, int, int64_t>, Value> read_;
  std::vector<BatchLoop::Binding> bindings_;
};

}  // namespace

BatchLoop::Body make_batch_body(const BatchSplit& split, int64_t items) {
  return BodyMaker(split, items).run();
}

}  // namespace ebb::plan
