#include "session/task_part.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_set>

#include "graph/registry.h"
#include "session/calls.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

using Ranks = std::set<int>;

// Which ranks run each step of a request, and which read each value.
class Division {
 public:
  Division(const Request& whole, Devices& devices)
      : whole_(whole),
        devices_(devices),
        by_age_(whole.step_count()),
        runners_(whole.step_count()),
        readers_(whole.slots()) {
    for (int rank = 0; rank < devices.peers()->size; ++rank) everyone_.insert(rank);
    std::iota(by_age_.begin(), by_age_.end(), 0);
    std::ranges::sort(by_age_, {}, [&](int32_t at) { return whole.steps()[at].id; });
    for (const Edge fetch : whole.key().fetches) {
      if (fetch.index != RequestKey::kNoOutput) readers_[whole.slot(fetch)] = everyone_;
    }
    std::for_each(by_age_.rbegin(), by_age_.rend(), [&](int32_t at) { divide(at); });
  }

  bool has_tasks() const { return has_tasks_; }
  const std::vector<int32_t>& by_age() const { return by_age_; }  ///< Positions.
  const Ranks& runners(int32_t position) const { return runners_[position]; }
  const Ranks& readers(Edge edge) const { return readers_[whole_.slot(edge)]; }

 private:
  void divide(int32_t at) {
    const Request::Step& step = whole_.steps()[at];
    const Node& node = *step.node;
    if (!step.runs && node.role() != Role::kVariable) return;
    const std::optional<int> task = task_of(node);
    has_tasks_ |= task.has_value();
    if (task && whole_.communicates(node)) {
      fail("{} needs every rank, but is placed on task {}.", node.label(), *task);
    }
    if (node.role() == Role::kControl) expect_one_task(whole_, node, task);

    Ranks& runners = runners_[at];
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      runners.insert(readers_[step.first_slot + i].begin(), readers_[step.first_slot + i].end());
    }
    if (task) {
      runners = {*task};
    } else if (runners.empty() || is_replicated(node)) {
      runners = everyone_;
    }
    for (int i = 0; step.runs && i < std::ssize(node.inputs); ++i) {
      if (whole_.need(node, i) == Need::kNothing) continue;
      readers_[whole_.slot(node.inputs[i])].insert(runners.begin(), runners.end());
    }
  }

  // Every rank has the constants, and a shape is less to send than its tensor.
  std::optional<int> task_of(const Node& node) const {
    if (node.role() == Role::kConstant) return std::nullopt;
    if (node.role() == Role::kShapeOnly && !whole_.is_fed(node.inputs[0])) {
      if (const auto task = devices_.task_of(*node.inputs[0].node)) return task;
    }
    return devices_.task_of(node);
  }

  // State without a task stays the same on all ranks only if all of them advance it.
  bool is_replicated(const Node& node) const {
    const Role role = node.role();
    return role == Role::kVariable || role == Role::kCustom || is_stateful(role) ||
           whole_.communicates(node);
  }

  void expect_one_task(const Request& request, const Node& control, std::optional<int> task) const {
    for (const Call::Body& body : request.call(control).bodies) {
      for (const Request::Step& step : body.request->steps()) {
        if (!step.runs || step.node->role() == Role::kConstant) continue;
        const Node& node = *step.node;
        if (const auto own = devices_.task_of(node); own && own != task) {
          fail(Error::Code::kUnimplemented,
               "{} is placed on task {}, but {}, which it is in, is not. A loop or a branch runs "
               "whole on one task: put the device() scope around it.",
               node.label(), *own, control.label());
        }
        if (node.role() == Role::kControl) expect_one_task(*body.request, node, task);
      }
    }
  }

  const Request& whole_;
  Devices& devices_;
  Ranks everyone_;
  std::vector<int32_t> by_age_;
  std::vector<Ranks> runners_;  // By position.
  std::vector<Ranks> readers_;  // By slot.
  bool has_tasks_ = false;
};

class PartBuilder {
 public:
  PartBuilder(const Request& whole, const Division& division, Peers& peers)
      : whole_(whole),
        division_(division),
        peers_(peers),
        values_(whole.slots()),
        stand_ins_(whole.step_count()) {}

  RequestKey build() && {
    for (const int32_t at : division_.by_age()) add_step(at);
    RequestKey key{.commit = whole_.key().commit};
    for (const Edge feed : whole_.key().feeds) {
      key.feeds.push_back(whole_.slot(feed) >= 0 ? values_[whole_.slot(feed)] : feed);
    }
    for (const Edge fetch : whole_.key().fetches) key.fetches.push_back(ending(fetch));
    part_->whole = whole_.key();
    key.part = std::move(part_);
    return key;
  }

 private:
  // Beyond those of any graph, so that a request never takes a node of the graph for a copy.
  static constexpr int64_t kFirstId = int64_t{1} << 62;

  void add_step(int32_t at) {
    const Request::Step& step = whole_.steps()[at];
    Node& node = *step.node;
    const bool here = division_.runners(at).contains(peers_.rank);
    Node* copy = here ? &copy_of(node) : nullptr;
    if (step.runs) stand_ins_[at] = here ? copy : ghost_of(node);
    if (step.runs && !here && node.role() == Role::kAssign && whole_.key().commit) {
      part_->assigned_elsewhere.push_back(node.inputs[0].node);
    }
    for (int i = 0; i < std::ssize(node.outputs); ++i) {
      const Edge edge{&node, i};
      Edge& value = values_[step.first_slot + i];
      if (here) value = {copy, i};
      if (!whole_.is_fed(edge)) {
        if (step.runs) add_transfer(edge, at);
      } else if (!here) {
        value = {&add(find_op("Placeholder"), node, {}, {edge.type()}, {}), 0};
      }
    }
  }

  Node& add(const OpDef& def, const Node& named_after, std::vector<Edge> inputs,
            std::vector<Type> outputs, std::vector<Node*> controls) {
    return push({.graph = named_after.graph,
                 .def = &def,
                 .inputs = std::move(inputs),
                 .outputs = std::move(outputs),
                 .name = name_of(named_after)},
                {}, std::move(controls));
  }

  Node& push(Node node, Context context, std::vector<Node*> controls) {
    std::erase(controls, nullptr);
    context.controls = std::move(controls);
    node.context = std::make_shared<const Context>(std::move(context));
    node.id = kFirstId + std::ssize(part_->nodes);
    return part_->nodes.emplace_back(std::move(node));
  }

  std::vector<Node*> controls_of(const Node& node) const {
    std::vector<Node*> controls;
    for (const Node* control : node.context->controls) {
      if (const int32_t at = whole_.position(*control); at >= 0) controls.push_back(stand_ins_[at]);
    }
    return controls;
  }

  Node& copy_of(const Node& node) {
    Node copy = node;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (whole_.need(node, i) == Need::kNothing) continue;
      copy.inputs[i] = values_[whole_.slot(node.inputs[i])];
    }
    std::vector<Node*> controls = controls_of(node);
    const bool communicates = whole_.communicates(node);
    if (communicates) controls.push_back(last_exchange_);
    Node& added = push(std::move(copy), *node.context, std::move(controls));
    part_->originals[&added] = &node;
    if (communicates) last_exchange_ = &added;
    return added;
  }

  // What depends on another rank's operation still depends on this rank's before that.
  Node* ghost_of(const Node& node) {
    std::vector<Node*> before = controls_of(node);
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (whole_.need(node, i) == Need::kNothing || whole_.is_fed(node.inputs[i])) continue;
      before.push_back(stand_ins_[whole_.position(*node.inputs[i].node)]);
    }
    std::erase(before, nullptr);
    std::ranges::sort(before, {}, &Node::id);
    before.erase(std::unique(before.begin(), before.end()), before.end());
    if (before.size() > 1) return &add(find_op("NoOp"), node, {}, {}, std::move(before));
    return before.empty() ? nullptr : before[0];
  }

  void add_transfer(Edge edge, int32_t producer) {
    const Ranks& runners = division_.runners(producer);
    Peers::Transfer transfer{.dtype = edge.type().dtype};
    std::ranges::set_difference(division_.readers(edge), runners, std::back_inserter(transfer.to));
    if (transfer.to.empty()) return;
    transfer.from = *runners.begin();
    if (edge.type().list || transfer.dtype == DType::kString) {
      fail(Error::Code::kUnimplemented,
           "{} is made on task {} and needed on task {}, but a {} cannot pass between tasks.",
           quoted_name(edge), transfer.from, transfer.to[0],
           edge.type().list ? "TensorArray or a loop's history" : "string");
    }
    transfer.what = fmt::format("the transfer of {} from task {} to {}", to_string(edge),
                                transfer.from, fmt::join(transfer.to, " and "));
    const bool sends = transfer.from == peers_.rank;
    const bool receives = std::ranges::binary_search(transfer.to, peers_.rank);
    const auto compute = [&peers = peers_, transfer, receives](const std::vector<Tensor>& inputs,
                                                               const Attrs&) {
      Tensor value = peers.transfer(transfer, inputs.empty() ? Tensor() : inputs[0]);
      return receives ? std::vector{std::move(value)} : std::vector<Tensor>();
    };
    const OpDef& def = part_->transfer_defs.emplace_back(
        OpDef{.type = sends      ? "Send"
                      : receives ? "Receive"
                                 : "Await",
              .role = Role::kCustom,
              .custom = &part_->transfers.emplace_back(CustomOp{.compute = compute})});

    Edge& value = values_[whole_.slot(edge)];
    last_exchange_ = &add(def, *edge.node, sends ? std::vector{value} : std::vector<Edge>(),
                          receives ? std::vector{edge.type()} : std::vector<Type>(),
                          {last_exchange_, stand_ins_[producer]});
    last_exchange_->attrs.emplace_back(kCollectiveAttr, true);
    if (receives) value = {last_exchange_, 0};
  }

  // A fetch also waits for the transfers that only other ranks need.
  Edge ending(Edge fetch) {
    if (fetch.index == RequestKey::kNoOutput) {
      Node* target = stand_ins_[whole_.position(*fetch.node)];
      return {&add(find_op("NoOp"), *fetch.node, {}, {}, {target, last_exchange_}), fetch.index};
    }
    return {&add(find_op("Identity"), *fetch.node, {values_[whole_.slot(fetch)]}, {fetch.type()},
                 {last_exchange_}),
            0};
  }

  const Request& whole_;
  const Division& division_;
  Peers& peers_;
  std::shared_ptr<TaskPart> part_ = std::make_shared<TaskPart>();
  std::vector<Edge> values_;      // By slot: what has it on this rank.
  std::vector<Node*> stand_ins_;  // By position: what a control edge to it becomes, or null.
  Node* last_exchange_ = nullptr;
};

}  // namespace

const Node& TaskPart::original(const Node& node) const {
  const auto found = originals.find(&node);
  return found == originals.end() ? node : *found->second;
}

std::optional<RequestKey> own_part(const Request& whole, Devices& devices) {
  if (devices.peers() == nullptr || devices.peers()->size == 1) return std::nullopt;
  const Division division(whole, devices);
  if (!division.has_tasks()) return std::nullopt;
  if (whole.steps()[0].node->graph->is_eager()) {
    fail(Error::Code::kUnimplemented, "An eager graph cannot be split over tasks.");
  }
  const std::scoped_lock lock(whole.steps()[0].node->graph->mutex);
  return PartBuilder(whole, division, *devices.peers()).build();
}

bool needs_other_ranks(const RequestKey& key) {
  std::vector<const Node*> pending;
  std::unordered_set<const Node*> seen;
  const auto visit = [&](Edge edge) {
    if (std::ranges::count(key.feeds, edge) > 0 || !seen.insert(edge.node).second) return;
    pending.push_back(edge.node);
  };
  std::ranges::for_each(key.fetches, visit);
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (node.find_attr(kCollectiveAttr) != nullptr || placed_on_task(node) != nullptr) return true;
    std::ranges::for_each(node.inputs, visit);
    for (Node* control : node.context->controls) visit({control, RequestKey::kNoOutput});
    if (node.role() != Role::kControl) continue;
    for (const control::Layout::Part& part : control::Layout(node).parts) {
      std::ranges::for_each(part.function->results, visit);
      for (const auto& use : part.function->variables) visit(use.exit);
    }
  }
  return false;
}

bool is_split_over_tasks(const Graph& graph) {
  if (current_peers() == nullptr || current_peers()->size == 1) return false;
  GraphState& state = Access::state(graph);
  const std::scoped_lock lock(state.mutex);
  return std::ranges::any_of(
      state.nodes, [](const auto& node) { return node->context->device.task.has_value(); });
}

}  // namespace ebb
