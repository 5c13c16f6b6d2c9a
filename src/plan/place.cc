// Placing values in memory: one arena, shared out by lifetime.
#include <algorithm>
#include <climits>
#include <map>
#include <set>
#include <utility>

#include "plan/passes.h"
#include "tensor/memory.h"

namespace ebb::plan {
namespace {

// Hands out the smallest gap that fits, and grows only when none does.
class Allocator {
 public:
  int64_t take(int64_t bytes) {
    const auto fit = by_size_.lower_bound({bytes, 0});
    if (fit != by_size_.end()) {
      const auto [size, offset] = *fit;
      remove(offset);
      if (size > bytes) add(offset + bytes, size - bytes);
      return offset;
    }
    int64_t offset = end_;
    if (!gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == end_) {
      offset = gaps_.rbegin()->first;
      remove(offset);
    }
    end_ = offset + bytes;
    return offset;
  }

  int64_t grow(int64_t bytes) { return std::exchange(end_, end_ + bytes); }

  void give(int64_t offset, int64_t bytes) {
    if (gaps_.contains(offset + bytes)) bytes += remove(offset + bytes);
    if (auto before = gaps_.lower_bound(offset); before != gaps_.begin()) {
      --before;
      if (before->first + before->second == offset) {
        offset = before->first;
        bytes += remove(offset);
      }
    }
    add(offset, bytes);
  }

  int64_t end() const { return end_; }

 private:
  void add(int64_t offset, int64_t bytes) {
    gaps_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }
  int64_t remove(int64_t offset) {
    const int64_t bytes = gaps_.extract(offset).mapped();
    by_size_.erase({bytes, offset});
    return bytes;
  }

  std::map<int64_t, int64_t> gaps_;  // Offset to size.
  std::set<std::pair<int64_t, int64_t>> by_size_;
  int64_t end_ = 0;
};

// For each node, the last kernel that needs it in memory: its own if none does.
std::vector<int> last_uses(const Schedule& schedule) {
  const ir::Program& program = schedule.program;
  std::vector<int> last(program.nodes.size(), -1);
  for (int kernel = 0; kernel < static_cast<int>(schedule.kernels.size()); ++kernel) {
    for (const ir::Id id : schedule.kernels[kernel].nodes) {
      last[id] = kernel;
      for (const ir::Id operand : program[id].operands) last[program.base(operand)] = kernel;
    }
  }
  for (const ir::Assignment& commit : schedule.commits) last[commit.value] = INT_MAX;
  return last;
}

void place_ends(Schedule& schedule) {
  const ir::Program& program = schedule.program;
  for (ir::Id id = 0; id < program.size(); ++id) {
    if (const auto* input = program[id].as<ir::Input>()) {
      schedule.places[id] = Place{kFirstInput + input->index, 0};
    }
  }
  int32_t buffer = kFirstInput + program.inputs;
  for (const ir::Id id : program.results) {
    if (program[id].size() > 0) schedule.places[id] = Place{buffer, 0};
    ++buffer;
  }
}

}  // namespace

bool can_overwrite(const ir::Program& program, const Group& group, ir::Id value, ir::Id old) {
  const ir::Node& written = program[value];
  if (written.size() != program[old].size() || written.bytes() != program[old].bytes())
    return false;
  const Fusion fusion = fusion_of(written);
  if (fusion == Fusion::kColumnSum) return true;  // It is written after everything is read.
  for (const ir::Id id : group.nodes) {
    const ir::Node& reader = program[id];
    for (size_t i = 0; i < reader.operands.size(); ++i) {
      if (program.base(reader.operands[i]) != old) continue;
      // A tile is read before it is written, and a Scatter adds to its base.
      const bool in_step = fusion == Fusion::kNone ? reader.is<ir::Scatter>() && i == 0
                                                   : value != group.product && id != group.product;
      if (!in_step || !program.is_whole(reader.operands[i])) return false;
    }
  }
  return true;
}

void place(Schedule& schedule, int64_t unshared_bytes) {
  place_ends(schedule);
  const ir::Program& program = schedule.program;
  std::vector<int> last = last_uses(schedule);
  const auto room = [&](ir::Id id) { return round_up(program[id].bytes(), kAlignment); };
  Allocator arena;
  std::vector<ir::Id> dying;
  for (int kernel = 0; kernel < static_cast<int>(schedule.kernels.size()); ++kernel) {
    const Group& group = schedule.kernels[kernel];
    for (const ir::Id id : group.nodes) {
      for (const ir::Id operand : program[id].operands) {
        const ir::Id source = program.base(operand);
        const std::optional<Place>& held = schedule.places[source];
        if (last[source] != kernel || !held || held->buffer != kArena) continue;
        last[source] = -1;
        dying.push_back(source);
      }
    }

    for (const ir::Id id : group.nodes) {
      if (schedule.places[id] || last[id] == kernel) continue;
      const bool shares = arena.end() + room(id) > unshared_bytes;
      const auto heir = std::find_if(dying.begin(), dying.end(), [&](ir::Id old) {
        return shares && can_overwrite(program, group, id, old);
      });
      if (heir == dying.end()) {
        schedule.places[id] = Place{kArena, shares ? arena.take(room(id)) : arena.grow(room(id))};
      } else {
        schedule.places[id] = schedule.places[*heir];
        dying.erase(heir);
      }
    }
    for (const ir::Id old : dying) arena.give(schedule.places[old]->offset, room(old));
    dying.clear();
  }
  schedule.arena_bytes = arena.end();
}

}  // namespace ebb::plan
