// Placing values in memory: one arena, shared out by lifetime.
#include <algorithm>
#include <climits>
#include <map>
#include <set>
#include <utility>

#include "plan/passes.h"
#include "tensor/elements.h"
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

class Placer {
 public:
  Placer(Schedule& schedule, const Target& target)
      : schedule_(schedule),
        program_(schedule.program),
        unshared_bytes_(target.unshared_bytes),
        last_(last_uses(schedule)),
        homes_(program_.nodes.size()) {
    for (ir::Id id = program_.size(); target.concat_in_place && id-- > 0;) {
      if (program_[id].is<ir::Copy>() && !schedule.places[id] && homes_[id].copy < 0)
        house_parts(id);
    }
  }

  void run() {
    for (int kernel = 0; kernel < std::ssize(schedule_.kernels); ++kernel) {
      const Group& group = schedule_.kernels[kernel];
      find_dying(group, kernel);
      for (const ir::Id id : group.nodes) {
        if (schedule_.places[id]) continue;
        if (homes_[id].copy >= 0) {
          place_in_copy(id);
        } else if (last_[id] != kernel && !inherit(group, id)) {
          allocate(id);
        }
      }
      for (const ir::Id old : dying_) arena_.give(schedule_.places[old]->offset, room(old));
      dying_.clear();
    }
    schedule_.arena_bytes = arena_.end();
  }

 private:
  // Where a value lies within a Copy's result. That of such a Copy is itself.
  struct Home {
    ir::Id copy = -1;
    int64_t offset = 0;  // In bytes.
  };

  int64_t room(ir::Id id) const { return round_up(program_[id].bytes(), kAlignment); }
  bool shares(ir::Id id) const { return arena_.end() + room(id) > unshared_bytes_; }

  // The Copy's memory then lasts from the first part's kernel until nothing needs any of them.
  void house_parts(ir::Id copy) {
    const ir::Node& node = program_[copy];
    const std::vector<ir::View>& places = node.as<ir::Copy>()->places;
    if (node.operands.size() > places.size()) return;  // The fill would go over the parts.
    for (size_t i = 0; i < places.size(); ++i) {
      const ir::Id operand = node.operands[i], part = program_.base(operand);
      if (!needs_kernel(program_[part]) || schedule_.places[part] || homes_[part].copy >= 0)
        continue;
      if (!program_.is_whole(operand) ||
          !ir::Strided{program_[operand].dims, places[i].strides}.is_dense()) {
        continue;
      }
      homes_[part] = {copy, places[i].offset * size_of(node.dtype)};
      homes_[copy] = {copy, 0};
      last_[copy] = std::max(last_[copy], last_[part]);
    }
  }

  void find_dying(const Group& group, int kernel) {
    for (const ir::Id id : group.nodes) {
      for (const ir::Id operand : program_[id].operands) {
        ir::Id source = program_.base(operand);
        if (homes_[source].copy >= 0) source = homes_[source].copy;
        const std::optional<Place>& held = schedule_.places[source];
        if (last_[source] != kernel || !held || held->buffer != kArena) continue;
        last_[source] = -1;
        dying_.push_back(source);
      }
    }
  }

  void allocate(ir::Id id) {
    schedule_.places[id] =
        Place{kArena, shares(id) ? arena_.take(room(id)) : arena_.grow(room(id))};
  }

  void place_in_copy(ir::Id id) {
    const Home home = homes_[id];
    if (!schedule_.places[home.copy]) allocate(home.copy);
    schedule_.places[id] = Place{kArena, schedule_.places[home.copy]->offset + home.offset};
  }

  // Gives `id` the place of a dying operand, if it can be written over one.
  bool inherit(const Group& group, ir::Id id) {
    const auto old = std::find_if(dying_.begin(), dying_.end(), [&](ir::Id one) {
      return shares(id) && homes_[one].copy < 0 && can_overwrite(program_, group, id, one);
    });
    if (old == dying_.end()) return false;
    schedule_.places[id] = schedule_.places[*old];
    dying_.erase(old);
    return true;
  }

  Schedule& schedule_;
  const ir::Program& program_;
  int64_t unshared_bytes_;
  std::vector<int> last_;
  std::vector<Home> homes_;
  Allocator arena_;
  std::vector<ir::Id> dying_;
};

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

void place(Schedule& schedule, const Target& target) {
  place_ends(schedule);
  Placer(schedule, target).run();
}

}  // namespace ebb::plan
