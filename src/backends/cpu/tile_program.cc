#include "backends/cpu/tile_program.h"

#include <algorithm>

#include "backends/cpu/call_sites.h"
#include "backends/cpu/streams.h"
#include "tensor/elements.h"
#include "tensor/memory.h"

namespace ebb::cpu {
namespace {

using Instruction = TileProgram::Instruction;
using Kind = Instruction::Kind;

// The part of the elements that the instructions are working on.
class Tile {
 public:
  Tile(const TileProgram::Code& code, const Frame& frame, uintptr_t* bases)
      : code_(code), frame_(frame), bases_(bases) {}

  void move_to(int64_t first, int64_t count) {
    const bool has_rows = code_.columns > 1;
    first_ = {first, has_rows && first > 0 ? first / code_.columns : first};
    count_ = {count, has_rows ? count / code_.columns : count};
    uintptr_t* entry = bases_ + TileProgram::kMemory;
    for (const TileProgram::Base& base : code_.bases) {
      *entry++ =
          reinterpret_cast<uintptr_t>(frame_.at(base.start)) + first_[base.per_row] * base.step;
    }
  }

  void run(const std::vector<Instruction>& instructions) const {
    for (const Instruction& step : instructions) {
      if (step.kind == Kind::kMap) {
        run_map(step);
      } else if (step.kind <= Kind::kChainByRows) {
        const bool flat = step.kind == Kind::kChain;
        step.loop.chain(links_of(step), bases_, flat ? 1 : count_[1],
                        flat ? count_[step.per_row] : code_.columns);
      } else {
        run_other(step);
      }
    }
  }

 private:
  std::byte* at(Ref ref) const { return ref.in(bases_); }

  std::span<const Link> links_of(const Instruction& chain) const {
    return {code_.links.data() + chain.index, chain.links};
  }

  void run_map(const Instruction& step) const {
    std::byte *out = at(step.out), *a = at(step.in[0]), *b = at(step.in[1]), *c = at(step.in[2]);
    const int64_t count = count_[step.per_row];
    from_site<ir::kOpcodes.size()>(static_cast<unsigned>(step.opcode),
                                   [&] { step.loop.map(out, a, b, c, count); });
  }

  // Not a switch, for the reason in call_sites.h.
  void run_other(const Instruction& step) const {
    std::byte* out = at(step.out);
    const std::byte* in = at(step.in[0]);
    const int64_t count = count_[step.per_row], rows = count_[1];
    if (step.kind >= Kind::kColumnSum) {
      const bool whole = step.kind == Kind::kSum;
      step.loop.sum(reinterpret_cast<double*>(out), in, whole ? count : rows,
                    whole ? 1 : code_.columns);
    } else if (step.kind == Kind::kRowReduce) {
      step.loop.row(out, in, rows, code_.columns);
    } else if (step.kind == Kind::kLoad) {
      code_.windows[step.index].load(step.loop.load, out, in, first_[step.per_row], count);
    } else if (step.kind == Kind::kFill) {
      step.loop.load(out, in, 1, count, 0, 0);
    } else {
      step.loop.load(out, in, rows, code_.columns, 1, 0);
    }
  }

  const TileProgram::Code& code_;
  const Frame& frame_;
  uintptr_t* bases_;
  std::array<int64_t, 2> first_, count_;  // In elements, and in rows.
};

class FusedKernel final : public Kernel {
 public:
  explicit FusedKernel(TileProgram::Code code) : program_(std::move(code)) {
    // A part is worth a thread at about ten microseconds of work.
    constexpr int64_t kCostPerPart = 250'000, kMostParts = 64;
    const int64_t size = program_.code().size, tile = program_.code().tile;
    const int64_t worthwhile = size / ceil_div(kCostPerPart, program_.code().cost);
    part_size_ = round_up(ceil_div(size, std::clamp<int64_t>(worthwhile, 1, kMostParts)), tile);
    parts_ = ceil_div(size, part_size_);
  }

  Scratch scratch() const override { return program_.scratch(parts_); }

  void list_start(const Frame& frame, Streams& streams) const override {
    constexpr int64_t kMostElements = 8192;
    program_.list_memory(frame, 0, std::min(program_.code().size, kMostElements), streams);
  }

  void run(const Frame& frame) const override {
    frame.pool.run(parts_, [&](int64_t part, int worker) {
      const int64_t begin = part * part_size_,
                    end = std::min(begin + part_size_, program_.code().size);
      program_.run(frame, {part, begin, end, nullptr}, frame.shared, frame.scratch_of(worker));
    });
    program_.finish(frame, parts_, frame.shared);
  }

 private:
  TileProgram program_;
  int64_t part_size_, parts_;
};

}  // namespace

TileProgram::TileProgram(Code code) : code_(std::move(code)) {
  for (const Total& total : code_.totals) totals_ += total.count;
  totals_stride_ = round_up(totals_ * int64_t{sizeof(double)}, kAlignment);
  table_bytes_ =
      round_up((kMemory + std::ssize(code_.bases)) * int64_t{sizeof(uintptr_t)}, kAlignment);
}

void TileProgram::list_memory(const Frame& frame, int64_t begin, int64_t end,
                              Streams& streams) const {
  for (const Base& value : code_.streamed) {
    streams.add(frame.at(value.start) + begin * value.step, (end - begin) * value.step);
  }
}

Scratch TileProgram::scratch(int64_t parts) const {
  return {parts * totals_stride_, table_bytes_ + code_.register_bytes};
}

void TileProgram::run(const Frame& frame, const Part& part, std::byte* shared,
                      std::byte* own) const {
  auto* totals = reinterpret_cast<double*>(shared + part.index * totals_stride_);
  std::fill_n(totals, totals_, 0.0);
  auto* bases = reinterpret_cast<uintptr_t*>(own);
  bases[kRegisters] = reinterpret_cast<uintptr_t>(own + table_bytes_);
  bases[kTotals] = reinterpret_cast<uintptr_t>(totals);
  bases[kProduct] = reinterpret_cast<uintptr_t>(part.product);
  Tile tile(code_, frame, bases);
  for (int64_t first = part.begin; first < part.end; first += code_.tile) {
    tile.move_to(first, std::min(code_.tile, part.end - first));
    if (first == part.begin) tile.run(code_.prologue);
    tile.run(code_.body);
    bases[kProduct] += code_.tile * code_.product_element_bytes;
  }
}

void TileProgram::finish(const Frame& frame, int64_t parts, std::byte* shared) const {
  if (totals_ == 0) return;
  auto* sums = reinterpret_cast<double*>(shared);
  for (int64_t part = 1; part < parts; ++part) {
    const auto* more = reinterpret_cast<const double*>(shared + part * totals_stride_);
    for (int64_t i = 0; i < totals_; ++i) sums[i] += more[i];
  }
  for (const Total& total : code_.totals) {
    with_floating_type(total.dtype, [&]<class T>(T) {
      T* out = frame.at<T>(total.address);
      for (int64_t i = 0; i < total.count; ++i) out[i] = static_cast<T>(sums[total.first + i]);
    });
  }
}

std::unique_ptr<Kernel> make_fused(TileProgram::Code code) {
  return std::make_unique<FusedKernel>(std::move(code));
}

}  // namespace ebb::cpu
