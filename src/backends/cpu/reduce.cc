// Reduce: how the work is cut. The arithmetic is in fold.h.
#include "backends/cpu/closure.h"
#include "backends/cpu/fold.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/simd/loops.h"
#include "tensor/elements.h"

namespace ebb::cpu {
namespace {

constexpr int64_t kTileLines = 2048;     // Their states stay in the L1 cache.
constexpr int64_t kEnoughTiles = 64;     // To keep the threads evenly busy.
constexpr int64_t kFewestTileRows = 64;  // With fewer, merging would be a fair part of the work.

// The sizes of a tile. Lines are cut only if there are too few of them to share out.
ir::Axis tile_sizes(const ir::Axis& axis, int64_t element_bytes) {
  const int64_t columns = ceil_div(axis.inner, ceil_div(axis.inner, kTileLines));
  const int64_t task_rows = ceil_div(kTaskBytes, columns * element_bytes);
  const int64_t outers = columns < axis.inner ? 1 : ceil_div(task_rows, axis.size);
  const int64_t useful = ceil_div(kEnoughTiles, axis.outer * ceil_div(axis.inner, columns));
  const int64_t parts =
      std::clamp<int64_t>(axis.size / std::max(task_rows, kFewestTileRows), 1, useful);
  return {std::min({outers, axis.outer, kTileLines / columns}), ceil_div(axis.size, parts),
          columns};
}

class TiledReduce final : public Kernel {
 public:
  TiledReduce(const KernelSpec& spec, const ir::Reduce& reduce)
      : axis_(reduce.axis),
        tile_(tile_sizes(axis_, size_of(spec.operands[0].dtype))),
        tiles_{ceil_div(axis_.outer, tile_.outer), ceil_div(axis_.size, tile_.size),
               ceil_div(axis_.inner, tile_.inner)},
        work_(tiles_.outer * tiles_.size * tiles_.inner,
              tile_.outer * tile_.size * tile_.inner * size_of(spec.operands[0].dtype)),
        fold_(make_fold(reduce.reduction, spec.operands[0].dtype, spec.isa)),
        state_bytes_(fold_->state_bytes()),
        result_bytes_(size_of(spec.node.dtype)),
        operand_(spec.operands[0].address),
        result_(spec.result) {}

  // Parts of lines leave their states in shared scratch, as [part, outer, inner].
  Scratch scratch() const override {
    if (tiles_.size > 1) return {.shared = tiles_.size * lines() * state_bytes_};
    return {.per_worker = tile_.outer * tile_.inner * state_bytes_};
  }

  void run(const Frame& frame) const override {
    work_.run(frame, [&](Range range) {
      for (int64_t i = range.begin; i < range.end; ++i) run_tile(frame, i, range.worker);
    });
    if (tiles_.size == 1) return;
    for (int64_t part = 1; part < tiles_.size; ++part) {
      fold_->merge(frame.shared, frame.shared + part * lines() * state_bytes_, lines());
    }
    fold_->finish(frame.at(result_), frame.shared, lines());
  }

 private:
  int64_t lines() const { return axis_.outer * axis_.inner; }

  void run_tile(const Frame& frame, int64_t index, int worker) const {
    const int64_t part = index / tiles_.inner % tiles_.size;
    const ir::Axis begin{index / tiles_.inner / tiles_.size * tile_.outer, part * tile_.size,
                         index % tiles_.inner * tile_.inner};
    const ir::Axis count{std::min(tile_.outer, axis_.outer - begin.outer),
                         std::min(tile_.size, axis_.size - begin.size),
                         std::min(tile_.inner, axis_.inner - begin.inner)};
    const int64_t line = begin.outer * axis_.inner + begin.inner;
    std::byte* states = tiles_.size > 1 ? frame.shared + (part * lines() + line) * state_bytes_
                                        : frame.scratch_of(worker);
    fold_->start(states, frame.at(operand_), {axis_, begin, count});
    if (tiles_.size > 1) return;
    fold_->finish(frame.at(result_) + line * result_bytes_, states, count.outer * count.inner);
  }

  ir::Axis axis_, tile_, tiles_;
  Ranges work_;
  std::unique_ptr<Fold> fold_;
  int64_t state_bytes_, result_bytes_;
  Address operand_, result_;
};

// The case that one vector loop does whole.
std::unique_ptr<Kernel> reduce_float_rows(const KernelSpec& spec, const ir::Reduce& reduce) {
  const RowLoop loop = find_row_loop(spec.isa, reduce.reduction, spec.node.dtype);
  const int64_t columns = reduce.axis.size, bytes = size_of(spec.node.dtype);
  const Ranges rows(reduce.axis.outer, columns * bytes);
  const Address operand = spec.operands[0].address, result = spec.result;
  return closure([=](const Frame& frame) {
    rows.run(frame, [&](Range range) {
      loop(frame.at(result) + range.begin * bytes,
           frame.at(operand) + range.begin * columns * bytes, range.end - range.begin, columns);
    });
  });
}

}  // namespace

std::unique_ptr<Kernel> make_reduce(const KernelSpec& spec) {
  const ir::Reduce& reduce = *spec.node.as<ir::Reduce>();
  if (is_floating(spec.node.dtype) && reduce.reduction != ir::Reduction::kProd &&
      reduce.axis.inner == 1 && reduce.axis.size <= kLongestRow) {
    return reduce_float_rows(spec, reduce);
  }
  return std::make_unique<TiledReduce>(spec, reduce);
}

}  // namespace ebb::cpu
