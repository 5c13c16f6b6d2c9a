// Copy. Each piece is reduced to its fewest axes, and pieces are cut and joined into even tasks.
#include <cstring>
#include <vector>

#include "backends/cpu/closure.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/simd/loops.h"
#include "backends/cpu/table.h"
#include "tensor/elements.h"

namespace ebb::cpu {
namespace {

struct CopyAxis {
  int64_t count;
  int64_t from_step, to_step;  // In bytes.
};

struct CopyPiece {
  Address from, to;
  std::vector<CopyAxis> axes;  // Outermost first.
};

// Without axes of size 1, and with neighbours joined where both sides allow it.
CopyPiece coalesced_piece(const Operand& source, const ir::View& place, Address result) {
  const int64_t bytes = size_of(source.dtype);
  CopyPiece piece{source.address, {result.buffer, result.offset + place.offset * bytes}};
  for (size_t i = 0; i < source.dims.size(); ++i) {
    CopyAxis axis{source.dims[i], source.strides[i] * bytes, place.strides[i] * bytes};
    if (axis.count == 1) continue;
    if (!piece.axes.empty() && piece.axes.back().from_step == axis.count * axis.from_step &&
        piece.axes.back().to_step == axis.count * axis.to_step) {
      axis.count *= piece.axes.back().count;
      piece.axes.pop_back();
    }
    piece.axes.push_back(axis);
  }
  return piece;
}

// Copies a piece as lines of blocks, where a block is as much as is contiguous on both sides.
class Mover {
 public:
  Mover(CopyPiece piece, int64_t element_bytes, Isa isa)
      : piece_(std::move(piece)), block_bytes_(element_bytes) {
    line_ = pop_axis();
    if (line_.from_step == element_bytes && line_.to_step == element_bytes) {
      block_bytes_ *= line_.count;
      line_ = pop_axis();
    } else if (line_.to_step == element_bytes && line_.count >= kShortestVectorLine) {
      load_ = find_load_loop(isa, element_bytes);
      load_stride_ = line_.from_step / element_bytes;
    }
    move_line_ =
        with_constant_size(block_bytes_, []<class Size>(Size) { return &move_line<Size>; });
  }

  void run(const Frame& frame) const { move(frame.at(piece_.to), frame.at(piece_.from), 0); }

 private:
  static constexpr int64_t kShortestVectorLine = 16;

  CopyAxis pop_axis() {
    if (piece_.axes.empty()) return {1, 0, 0};
    const CopyAxis last = piece_.axes.back();
    piece_.axes.pop_back();
    return last;
  }

  template <class Size>
  static void move_line(std::byte* to, const std::byte* from, CopyAxis line, int64_t block_bytes) {
    Size bytes{};
    if constexpr (std::is_integral_v<Size>) bytes = block_bytes;
    for (int64_t i = 0; i < line.count; ++i) {
      std::memcpy(to + i * line.to_step, from + i * line.from_step, bytes);
    }
  }

  void move(std::byte* to, const std::byte* from, size_t depth) const {
    if (depth < piece_.axes.size()) {
      const CopyAxis& axis = piece_.axes[depth];
      for (int64_t i = 0; i < axis.count; ++i) {
        move(to + i * axis.to_step, from + i * axis.from_step, depth + 1);
      }
    } else if (load_ != nullptr) {
      load_(to, from, 1, line_.count, 0, load_stride_);
    } else {
      move_line_(to, from, line_, block_bytes_);
    }
  }

  CopyPiece piece_;  // With only the axes outside the line.
  CopyAxis line_{};
  int64_t block_bytes_;
  void (*move_line_)(std::byte*, const std::byte*, CopyAxis, int64_t) = nullptr;
  LoadLoop load_ = nullptr;
  int64_t load_stride_ = 0;
};

// Pieces that do not overlap, and so may be copied in any order.
class CopyTasks {
 public:
  explicit CopyTasks(const KernelSpec& spec)
      : isa_(spec.isa),
        element_bytes_(size_of(spec.node.dtype)),
        task_bytes_(std::max(kTaskBytes, spec.node.bytes() / kMostTasks)) {}

  void add(const CopyPiece& piece) {
    int64_t bytes = element_bytes_;
    for (const CopyAxis& axis : piece.axes) bytes *= axis.count;
    if (bytes >= 2 * task_bytes_) return add_slices(piece, bytes);
    if (tasks_.empty() || last_task_bytes_ >= task_bytes_) {
      tasks_.emplace_back();
      last_task_bytes_ = 0;
    }
    tasks_.back().emplace_back(piece, element_bytes_, isa_);
    last_task_bytes_ += bytes;
  }

  void run(const Frame& frame) const {
    frame.pool.run(std::ssize(tasks_), [&](int64_t task, int /*worker*/) {
      for (const Mover& mover : tasks_[task]) mover.run(frame);
    });
  }

 private:
  static constexpr int64_t kMostTasks = 256;

  void add_slices(const CopyPiece& piece, int64_t bytes) {
    const CopyAxis& axis = piece.axes.front();
    const int64_t length = ceil_div(task_bytes_, bytes / axis.count);
    for (int64_t begin = 0; begin < axis.count; begin += length) {
      CopyPiece slice = piece;
      slice.from.offset += begin * axis.from_step;
      slice.to.offset += begin * axis.to_step;
      slice.axes.front().count = std::min(length, axis.count - begin);
      if (slice.axes.front().count == 1) slice.axes.erase(slice.axes.begin());
      add(slice);
    }
  }

  Isa isa_;
  int64_t element_bytes_, task_bytes_, last_task_bytes_ = 0;
  std::vector<std::vector<Mover>> tasks_;
};

}  // namespace

std::unique_ptr<Kernel> make_copy(const KernelSpec& spec) {
  const std::vector<ir::View>& places = spec.node.as<ir::Copy>()->places;
  CopyTasks background(spec), pieces(spec);
  if (spec.operands.size() > places.size()) {
    const CopyAxis everywhere{spec.node.size(), 0, size_of(spec.node.dtype)};
    background.add({spec.operands.back().address, spec.result, {everywhere}});
  }
  for (size_t i = 0; i < places.size(); ++i) {
    const CopyPiece piece = coalesced_piece(spec.operands[i], places[i], spec.result);
    if (piece.from != piece.to) pieces.add(piece);  // Else it was computed in its place.
  }
  return closure([first = std::move(background), second = std::move(pieces)](const Frame& frame) {
    first.run(frame);
    second.run(frame);
  });
}

}  // namespace ebb::cpu
