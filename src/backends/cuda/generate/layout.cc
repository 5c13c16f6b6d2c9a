#include "backends/cuda/generate/layout.h"

#include <algorithm>

#include "backends/cuda/device/verdict.h"
#include "tensor/elements.h"
#include "tensor/memory.h"

namespace ebb::cuda {
namespace {

// What the libraries ask of a workspace.
constexpr int64_t kDeviceAlignment = 256;
// Kernels that share scratch cannot run at the same time, so none do until there is this much.
constexpr int64_t kUnsharedScratch = int64_t{128} << 20;

int64_t claim(int64_t& top, int64_t bytes) {
  const int64_t offset = round_up(top, kDeviceAlignment);
  top = offset + bytes;
  return offset;
}

}  // namespace

Layout::Layout(const plan::Schedule& schedule, int feeds)
    : schedule_(schedule), feeds_(feeds), top_(schedule.arena_bytes) {
  const ir::Program& program = schedule.program;
  int64_t& pinned = footprint_.pinned_bytes = sizeof(Receipt);
  for (ir::Id id = 0; id < program.size(); ++id) {
    const auto* input = program[id].as<ir::Input>();
    const int64_t bytes = program[id].bytes();
    if (input == nullptr || input->index >= feeds || bytes == 0) continue;
    const int64_t offset = claim(pinned, bytes);
    footprint_.feeds.push_back({plan::kFirstInput + input->index, offset, bytes});
    footprint_.feeds_end = pinned;
    placed_[id] = Pointer::to({{kFeeds, offset}, bytes});
  }
  for (const ir::Id id : program.results) {
    const int64_t bytes = program[id].bytes();
    if (bytes == 0) continue;
    footprint_.results.push_back({schedule.places[id]->buffer, claim(pinned, bytes), bytes});
    placed_[id] = in_arena(bytes);
  }
  verdict_ = in_arena(sizeof(Verdict));
  scratch_start_ = top_;
}

Pointer Layout::in_arena(int64_t bytes) {
  const int64_t offset = claim(top_, bytes);
  footprint_.arena_bytes = std::max(footprint_.arena_bytes, top_);
  return Pointer::to({{kArena, offset}, bytes});
}

Pointer Layout::scratch(int64_t bytes) { return in_arena(bytes); }

void Layout::release_scratch() {
  if (top_ - scratch_start_ > kUnsharedScratch) top_ = scratch_start_;
}

Pointer Layout::state(int input, int64_t bytes) const {
  return Pointer::to({{kFirstState + input - feeds_, 0}, bytes});
}

Pointer Layout::whole(ir::Id base) {
  if (const auto found = placed_.find(base); found != placed_.end()) return found->second;
  const ir::Node& node = schedule_.program[base];
  if (const auto* constant = node.as<ir::Constant>()) {
    const int64_t offset = claim(footprint_.constant_bytes, node.bytes());
    footprint_.constants.emplace_back(offset, constant->value);
    return placed_[base] = Pointer::to({{kConstants, offset}, node.bytes()});
  }
  const plan::Place place = schedule_.places[base].value();
  if (place.buffer == plan::kArena) return Pointer::to({{kArena, place.offset}, node.bytes()});
  return state(place.buffer - plan::kFirstInput, node.bytes());
}

Pointer Layout::pointer(ir::Id id) {
  const ir::Program& program = schedule_.program;
  return whole(program.base(id)).plus(program.window(id).offset * size_of(program[id].dtype));
}

}  // namespace ebb::cuda
