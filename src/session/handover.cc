#include "session/handover.h"

#include <map>

#include "plan/hoist.h"

namespace ebb {
namespace {

using From = Handover::From;

// Below this, a new value costs no more than making sure that nothing shares the old one.
constexpr int64_t kLeastBytesInPlace = 4096;

// The Input that the value `id` is an update of, if any.
std::optional<int> updated_input(const ir::Program& program, ir::Id id,
                                 const std::vector<bool>& spare) {
  const ir::Node& value = program[id];
  const auto whole = [&](ir::Id one) { return program.is_whole(one) ? program.base(one) : one; };
  while (program[id].is<ir::Scatter>() &&
         program[whole(program[id].operands[0])].is<ir::Scatter>()) {
    id = whole(program[id].operands[0]);
  }
  const ir::Node& first = program[id];
  if (!first.is<ir::Scatter>() && !first.is<ir::Map>()) return std::nullopt;
  for (size_t i = 0; i < (first.is<ir::Map>() ? first.operands.size() : 1); ++i) {
    const ir::Node& old = program[whole(first.operands[i])];
    const auto* input = old.as<ir::Input>();
    if (input != nullptr && input->index < std::ssize(spare) && spare[input->index] &&
        old.dtype == value.dtype && old.size() == value.size()) {
      return input->index;
    }
  }
  return std::nullopt;
}

std::optional<ir::Program> hoist_invariants(ir::Program& program, Cut& cut, const Stage& stage) {
  std::vector<bool> invariant(program.inputs, true);  // Variables keep their values.
  for (size_t i = 0; i < stage.feeds.size(); ++i) {
    invariant[i] = stage.request->is_invariant(stage.request->slot(stage.feeds[i]));
  }
  std::optional<ir::Program> before = plan::hoist(program, invariant);
  if (before) {
    for (const ir::Id id : before->results) cut.hoisted_bytes.push_back((*before)[id].bytes());
  }
  return before;
}

// By feed: whether this stage is its last reader.
std::vector<bool> spare_feeds(const Stage& stage, const Cut& cut) {
  std::vector<bool> spare;
  for (const Edge feed : stage.feeds) {
    const int32_t slot = stage.request->slot(feed);
    spare.push_back(!stage.is_first() && stage.request->last_use(slot) < cut.next_step &&
                    !stage.request->is_invariant(slot));
  }
  return spare;
}

// For a value that the next iteration updates in turn, a second reader would force a copy.
std::map<ir::Id, int> count_readers(const ir::Program& program, const Cut& cut,
                                    const Request& request) {
  std::map<int32_t, int> fetches;
  for (const Edge fetch : request.key().fetches) {
    if (fetch.index != RequestKey::kNoOutput) ++fetches[request.slot(fetch)];
  }
  std::map<ir::Id, int> readers;
  for (const Handover& one : cut.handovers) {
    if (one.from != From::kResult) continue;
    readers[program.base(program.results[one.index])] += std::max(fetches[one.slot], 1);
  }
  return readers;
}

}  // namespace

std::optional<ir::Program> route_handovers(ir::Program& program, Cut& cut, const Stage& stage,
                                           Routing routing) {
  const int first_hoisted = program.inputs;
  std::optional<ir::Program> before;
  if (routing.hoists) before = hoist_invariants(program, cut, stage);
  std::vector<bool> spare = spare_feeds(stage, cut);
  const std::map<ir::Id, int> readers = count_readers(program, cut, *stage.request);

  const std::vector<ir::Id> values = std::exchange(program.results, {});
  std::map<ir::Id, int> numbers;
  for (Handover& one : cut.handovers) {
    if (one.from != From::kResult) continue;
    const ir::Id value = values[one.index];
    const ir::Id id = program.is_whole(value) ? program.base(value) : value;
    const ir::Node& node = program[id];
    const auto* input = node.as<ir::Input>();
    const bool in_place =
        routing.in_place && node.bytes() >= kLeastBytesInPlace && readers.at(program.base(id)) == 1;
    if (node.size() == 0) {
      one.from = From::kNothing;
    } else if (input != nullptr && input->index < program.feeds) {
      one = {one.slot, one.type, From::kFeed, input->index};
    } else if (input != nullptr && input->index >= first_hoisted) {
      one = {one.slot, one.type, From::kHoisted, input->index - first_hoisted};
    } else if (const auto* constant = node.as<ir::Constant>()) {
      one = {one.slot, one.type, From::kConstant, static_cast<int>(cut.constants.size())};
      cut.constants.push_back(constant->value);
    } else if (const auto old = in_place ? updated_input(program, id, spare) : std::nullopt) {
      one = {one.slot, one.type, From::kOverFeed, *old};
      spare[*old] = false;
      program.assignments.push_back({*old, id});
    } else {
      one.index = numbers.try_emplace(id, numbers.size()).first->second;
      if (one.index < std::ssize(program.results)) continue;
      program.results.push_back(id);
      cut.result_bytes.push_back(node.bytes());
    }
  }
  ir::prune(program);
  return before;
}

}  // namespace ebb
