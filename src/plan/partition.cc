// A node's round is the most changes of device on any path to it, and a part is one device's round.
// Nodes then wait for the latest part of their device that will do, which empties some parts, and
// lets assignments be made in place.
#include "plan/partition.h"

#include <algorithm>
#include <climits>
#include <map>
#include <set>

#include "plan/planner.h"

namespace ebb::plan {
namespace {

struct Turn {
  int round = 0, device = kHost;
  auto operator<=>(const Turn&) const = default;

  void follow(const Turn& earlier) {
    round = std::max(round, earlier.round + (earlier.device != device));
  }
};

class Partitioner {
 public:
  Partitioner(ir::Program program, const std::vector<int>& by_origin,
              const std::vector<int>& by_input)
      : program_(std::move(program)), by_input_(by_input) {
    place_nodes(by_origin);
    hold_back();
  }

  Partition run() && {
    for (ir::Id id = 0; id < program_.size(); ++id) {
      if (needs_kernel(program_[id])) bring(id, turns_[id]);
    }
    for (size_t i = 0; i < program_.results.size(); ++i) {
      const ir::Id id = program_.results[i];
      const Turn& turn = turns_[program_.base(id)];
      add_result(turn, bring(id, turn), {Port::Kind::kResult, static_cast<int>(i)});
    }
    for (const ir::Assignment& assignment : program_.assignments) {
      const Turn turn = last_turns_.at(by_input_[assignment.input]);
      add_assignment(turn, {Port::Kind::kInput, assignment.input}, bring(assignment.value, turn));
    }
    for (auto& [turn, draft] : drafts_) {
      draft.part.device = turn.device;
      put_feeds_first(draft.part);
      ir::prune(draft.part.program);
      result_.parts.push_back(std::move(draft.part));
    }
    return std::move(result_);
  }

 private:
  struct Draft {
    Part part;
    std::map<ir::Id, ir::Id> moved;
    std::map<std::pair<Port::Kind, int>, int> inputs;
  };

  void place_nodes(const std::vector<int>& by_origin) {
    std::optional<Turn> last_to_fail;
    for (const ir::Node& node : program_.nodes) {
      Turn turn;
      if (const auto* input = node.as<ir::Input>()) turn.device = by_input_[input->index];
      if (node.is<ir::View>()) turn = turns_[node.operands[0]];
      if (needs_kernel(node)) {
        turn.device = node.origin < 0 ? kHost : by_origin[node.origin];
        for (const ir::Id operand : node.operands) {
          if (!is_everywhere(program_.base(operand))) turn.follow(turns_[operand]);
        }
      }
      if (node.can_fail()) {
        if (last_to_fail) turn.follow(*last_to_fail);
        last_to_fail = turn;
      }
      turns_.push_back(turn);
    }
    for (const ir::Assignment& assignment : program_.assignments) {
      Turn& last = last_turns_[by_input_[assignment.input]];
      last.device = by_input_[assignment.input];
      if (!is_everywhere(program_.base(assignment.value))) last.follow(turns_[assignment.value]);
      if (last_to_fail) last.follow(*last_to_fail);
    }
    for (const Turn& turn : turns_) {
      if (const auto last = last_turns_.find(turn.device); last != last_turns_.end())
        last->second.follow(turn);
    }
  }

  void hold_back() {
    std::map<int, std::set<int>> rounds;  // By device.
    for (ir::Id id = 0; id < program_.size(); ++id) {
      if (needs_kernel(program_[id])) rounds[turns_[id].device].insert(turns_[id].round);
    }
    for (const auto& [device, last] : last_turns_) rounds[device].insert(last.round);

    std::vector<int> latest(program_.nodes.size(), INT_MAX);
    const auto need = [&](ir::Id id, const Turn& by) {
      const ir::Id base = program_.base(id);
      latest[base] = std::min(latest[base], by.round - (by.device != turns_[base].device));
    };
    for (const ir::Assignment& assignment : program_.assignments) {
      need(assignment.value, last_turns_.at(by_input_[assignment.input]));
    }
    for (ir::Id id = program_.size(); id-- > 0;) {
      const ir::Node& node = program_[id];
      if (!needs_kernel(node)) continue;
      Turn& turn = turns_[id];
      if (!node.can_fail()) turn.round = *std::prev(rounds[turn.device].upper_bound(latest[id]));
      for (const ir::Id operand : node.operands) need(operand, turn);
    }
  }

  // Any part can have a constant or a feed.
  bool is_everywhere(ir::Id id) const {
    const auto* input = program_[id].as<ir::Input>();
    return program_[id].is<ir::Constant>() || (input != nullptr && input->index < program_.feeds);
  }

  // A slice of a value on another device crosses without the rest.
  bool is_part_from_afar(ir::Id id, const Turn& turn) const {
    const ir::Id base = program_.base(id);
    return !is_everywhere(base) && turns_[base].device != turn.device &&
           program_[id].size() < program_[base].size();
  }

  // The node of the part for `turn` that has the value of `id`. Nodes are brought to their own
  // parts in order, so this recurses only through a View or a handover.
  ir::Id bring(ir::Id id, const Turn& turn) {
    Draft& draft = drafts_[turn];
    if (const auto found = draft.moved.find(id); found != draft.moved.end()) return found->second;
    ir::Node node = program_[id];
    const auto* input = node.as<ir::Input>();
    if (input != nullptr && (is_everywhere(id) || turns_[id].device == turn.device)) {
      node.primitive = ir::Input{add_input(turn, {Port::Kind::kInput, input->index})};
    } else if (input != nullptr || (needs_kernel(node) && turns_[id] != turn) ||
               is_part_from_afar(id, turn)) {
      node.primitive = ir::Input{add_input(turn, hand_over(id, turn.device))};
      node.operands.clear();
    }
    for (ir::Id& operand : node.operands) operand = bring(operand, turn);
    draft.part.program.nodes.push_back(std::move(node));
    return draft.moved[id] = draft.part.program.size() - 1;
  }

  Port hand_over(ir::Id id, int to) {
    const Turn& from = turns_[program_.base(id)];
    const int holder = from.device == to ? to : kHost;
    const auto [entry, added] =
        handovers_.try_emplace({id, holder}, static_cast<int>(handovers_.size()));
    const Port port{Port::Kind::kHandover, entry->second};
    if (!added) return port;
    const ir::Node& node = program_[id];
    result_.handovers.push_back({node.origin, node.dtype, node.dims, holder});
    if (holder == kHost) {
      add_result(from, bring(id, from), port);
    } else {
      add_assignment(from, port, bring(id, from));
    }
    return port;
  }

  int add_input(const Turn& turn, const Port& port) {
    Draft& draft = drafts_[turn];
    const auto [entry, added] =
        draft.inputs.try_emplace({port.kind, port.index}, draft.part.program.inputs);
    if (added) {
      draft.part.inputs.push_back(port);
      ++draft.part.program.inputs;
    }
    return entry->second;
  }

  void add_result(const Turn& turn, ir::Id value, const Port& port) {
    Part& part = drafts_[turn].part;
    part.program.results.push_back(value);
    part.results.push_back(port);
  }

  void add_assignment(const Turn& turn, const Port& port, ir::Id value) {
    const int input = add_input(turn, port);
    drafts_[turn].part.program.assignments.push_back({input, value});
  }

  void put_feeds_first(Part& part) const {
    const auto is_feed = [&](const Port& port) {
      return port.kind == Port::Kind::kInput ? port.index < program_.feeds
                                             : result_.handovers[port.index].device == kHost;
    };
    ir::Program& program = part.program;
    program.feeds =
        static_cast<int>(std::count_if(part.inputs.begin(), part.inputs.end(), is_feed));
    std::vector<int> renumbered;
    renumbered.reserve(part.inputs.size());
    int next_feed = 0, next_state = program.feeds;
    for (const Port& port : part.inputs)
      renumbered.push_back(is_feed(port) ? next_feed++ : next_state++);
    std::stable_partition(part.inputs.begin(), part.inputs.end(), is_feed);
    for (ir::Node& node : program.nodes) {
      if (auto* input = std::get_if<ir::Input>(&node.primitive))
        input->index = renumbered[input->index];
    }
    for (ir::Assignment& assignment : program.assignments)
      assignment.input = renumbered[assignment.input];
  }

  ir::Program program_;
  const std::vector<int>& by_input_;
  std::vector<Turn> turns_;         // By node.
  std::map<int, Turn> last_turns_;  // By device, of those that assign.
  std::map<Turn, Draft> drafts_;
  std::map<std::pair<ir::Id, int>, int> handovers_;
  Partition result_;
};

}  // namespace

Partition partition(ir::Program program, const std::vector<int>& by_origin,
                    const std::vector<int>& by_input) {
  return Partitioner(std::move(program), by_origin, by_input).run();
}

}  // namespace ebb::plan
