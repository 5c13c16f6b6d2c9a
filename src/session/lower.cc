#include "session/lower.h"

#include <algorithm>
#include <limits>

#include "ir/random.h"
#include "tensor/access.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

// Thrown out of an op's rules when they need a value that only running can give.
struct Blocked {
  std::optional<Value> measurement;
};

uint64_t random_key(uint64_t seed, Node& node) {
  uint64_t key = ir::mix(seed + ir::kGoldenRatio);
  for (const char c : Access::operation(node).name()) {
    key = ir::draw_key(key, static_cast<unsigned char>(c));
  }
  return key;
}

class ConcreteSignature final : public Signature {
 public:
  ConcreteSignature(const Node& node, const std::vector<Value>& inputs, KnownValues& known)
      : Signature(node, types(node, inputs)), values_(inputs), known_(known) {}

  const SomeInts& passed_ints(int /*i*/) const override { return none_; }

 private:
  static std::vector<InputType> types(const Node& node, const std::vector<Value>& values) {
    std::vector<InputType> result;
    result.reserve(values.size());
    for (const Edge x : node.inputs) {
      result.push_back({x.type().dtype, values[result.size()].node().dims, x.node, x.index});
    }
    return result;
  }

  std::optional<Tensor> value(int i, bool required) const override {
    if (!required) return known_.from_constants(values_[i].id);
    std::optional<Tensor> found = known_.from_feeds(values_[i].id);
    if (!found) throw Blocked{};
    return found;
  }

  const std::vector<Value>& values_;
  KnownValues& known_;
  SomeInts none_;
};

class StageLowering final : public Lowering {
 public:
  StageLowering(const Stage& stage, std::span<const Tensor> feeds, const SessionOptions& options)
      : stage_(stage),
        request_(*stage.request),
        options_(options),
        known_(builder_.program, feeds),
        values_(request_.slots()),
        feed_of_(request_.slots(), -1) {
    for (size_t i = 0; i < feeds.size(); ++i) {
      const Edge edge = stage.feeds[i];
      const Value value = builder_.input(lowered(feeds[i].dtype()), feeds[i].shape().to_vector());
      feeds_.push_back(value);
      const int32_t slot = request_.slot(edge);
      if (slot < 0) continue;
      values_[slot] = value;
      feed_of_[slot] = static_cast<int>(i);
      builder_.origin = request_.position(*edge.node);
      // What an earlier stage hands on was checked there, or is exempt as a constant is.
      const bool is_new =
          stage.is_first() || (edge.node->role() == Role::kCustom && !request_.is_fed(edge));
      if (is_new && request_.last_use(slot) >= 0) check_finite(value, "it has the value");
    }
  }

  LoweredStage run() && {
    for (at_ = 0; at_ < request_.step_count() && !result_.cut; ++at_) {
      const Request::Step& step = request_.steps()[at_];
      if (!step.runs || (at_ < stage_.first_step && !is_needed_again(step))) continue;
      node_ = step.node;
      builder_.origin = at_;
      if (step.on_host()) {
        cut();
        continue;
      }
      try {
        lower_step(step);
      } catch (const Blocked& blocked) {
        cut(&blocked);
      } catch (const Error& error) {
        known_.run_checks();  // A wrong shape may only be the consequence of a wrong index.
        if (std::string_view(error.what()).starts_with(node_->label())) throw;
        fail(error.code(), "{}: {}", node_->label(), error.what());
      }
    }
    if (!result_.cut && request_.key().function != nullptr) cut();
    if (!result_.cut) finish();
    result_.program = std::move(builder_.program);
    result_.program.feeds = static_cast<int>(feeds_.size());
    ir::prune(result_.program);
    result_.pins = known_.pins();
    return std::move(result_);
  }

  ir::Builder& builder() override { return builder_; }
  const Signature& signature() const override { return *signature_; }
  const std::vector<Value>& inputs() const override { return inputs_; }
  const Type& output(int i) const override { return outputs_[i]; }

  int64_t measure(Value count) override {
    if (at_ == stage_.first_step && measured_.size() < stage_.measured.size()) {
      return measured_.emplace_back(stage_.measured[measured_.size()]);
    }
    const std::optional<Tensor> value = known_.from_constants(count.id);
    if (!value) throw Blocked{count};
    return measured_.emplace_back(value->item<int64_t>());
  }

  Value constant(const Tensor& value) override {
    return builder_.constant(value.dtype() == DType::kString ? result_.strings.encode(value)
                                                             : value);
  }

  Value uniform(DType dtype, const Dims& dims) override {
    const uint64_t key = ir::draw_key(random_key(options_.seed, *node_), streams_++);
    return random(key, node_->has_hidden_input() ? inputs_.back() : state(*node_).start, dtype,
                  dims);
  }

  Value variable() override {
    if (node_->has_hidden_input()) return inputs_.back();
    if (node_->role() == Role::kVariable) return state(*node_).start;
    if (node_->role() == Role::kAssign) {
      const State& variable = state(*node_->inputs[0].node);
      return variable.latest.value_or(variable.start);
    }
    // Through its input, a read also sees a value that is fed in the variable's place.
    const Node* seen = request_.seen_by(*node_);
    return seen != nullptr ? assigned_.at(seen) : input(0);
  }

 private:
  struct State {
    int input;
    Value start;
    std::optional<Value> latest;
  };

  bool is_needed_again(const Request::Step& step) const {
    if (step.node->role() == Role::kAssign) return true;
    return is_replayed(*step.node) && request_.last_use(step.first_slot) >= stage_.first_step;
  }

  State& state(const Node& node) {
    const auto [entry, added] = states_.try_emplace(&node);
    if (added) {
      const Type type = node.role() == Role::kVariable ? node.outputs[0] : Type{DType::kInt64, {}};
      entry->second.input = builder_.program.inputs;
      entry->second.start = builder_.input(type.dtype, type.shape.to_vector());
      result_.cells.push_back(&node);
    }
    return entry->second;
  }

  void check_finite(Value x, std::string_view verb) const {
    if (!options_.check_numerics || !is_floating(x.dtype())) return;
    check(abs(x) < std::numeric_limits<double>::infinity(), x,
          fmt::format("{} {{value}}{}, which check_numerics forbids.", verb,
                      x.rank() == 0 ? "" : " at {index}"));
  }

  void lower_step(const Request::Step& step) {
    inputs_.clear();
    for (const Edge input : node_->inputs) inputs_.push_back(values_[request_.slot(input)]);
    const ConcreteSignature signature(*node_, inputs_, known_);
    signature_ = &signature;
    measured_.clear();
    streams_ = 0;
    outputs_ = infer(*node_, signature);
    const Values values = node_->def->lower(*this);

    for (size_t i = 0; i < outputs_.size(); ++i) {
      const Value value = values.at(i);
      const Shape shape(value.node().dims);
      if (value.dtype() != lowered(outputs_[i].dtype) ||
          !shape.compatible_with(outputs_[i].shape) ||
          !shape.compatible_with(node_->outputs[i].shape)) {
        signature.fail("it gives {}, but {} was expected.", type_name(value.dtype(), shape),
                       to_string(Edge{node_, static_cast<int>(i)}));
      }
      const size_t slot = step.first_slot + i;
      if (feed_of_[slot] < 0) values_[slot] = value;
      const bool used = request_.last_use(static_cast<int32_t>(slot)) >= 0;
      const bool source = node_->role() == Role::kConstant || node_->role() == Role::kVariable;
      if (!source && (used || outputs_.size() == 1)) check_finite(value, "it gave");
    }
    if (node_->role() == Role::kAssign) {
      state(*node_->inputs[0].node).latest = assigned_[node_] = values[0];
    }
  }

  void add_result(Value value, DType dtype) {
    builder_.program.results.push_back(value.id);
    result_.results.emplace_back(Type{dtype, value.dims()});
  }

  void finish() {
    for (const Edge fetch : request_.key().fetches) {
      if (fetch.index == RequestKey::kNoOutput) {
        result_.results.emplace_back();
      } else {
        add_result(values_[request_.slot(fetch)], fetch.type().dtype);
      }
    }
    if (!request_.key().commit) return;
    for (size_t at = 0; at < request_.steps().size(); ++at) {
      const Request::Step& step = request_.steps()[at];
      if (!step.runs || step.node->role() != Role::kRandom) continue;
      builder_.origin = static_cast<int32_t>(at);
      State& draws = state(*step.node);
      draws.latest = draws.start + 1;
    }
    for (const Node* cell : result_.cells) {
      const State& changed = states_.at(cell);
      if (changed.latest)
        builder_.program.assignments.push_back({changed.input, changed.latest->id});
    }
  }

  // Ends the stage before the current step, handing on whatever that step or a later one reads.
  void cut(const Blocked* blocked = nullptr) {
    Cut& cut = result_.cut.emplace(Cut{.next_step = at_, .blocked = blocked != nullptr});
    const auto hand_on = [&](int32_t slot, Value value, DType dtype, bool elements) {
      const auto from = elements ? Handover::From::kResult : Handover::From::kNothing;
      cut.handovers.push_back(
          {slot, {dtype, value.dims()}, from, static_cast<int>(result_.results.size())});
      if (elements) add_result(value, dtype);
    };
    for (int32_t at = 0; at < at_; ++at) {
      const Request::Step& step = request_.steps()[at];
      if (!step.runs || (at < stage_.first_step && !is_replayed(*step.node))) continue;
      for (int i = 0; i < static_cast<int>(step.node->outputs.size()); ++i) {
        const Edge edge{step.node, i};
        const int32_t slot = step.first_slot + i;
        if (request_.last_use(slot) < at_ || feed_of_[slot] >= 0 || request_.is_fed(edge)) continue;
        const bool wanted = blocked != nullptr && std::ranges::count(node_->inputs, edge) > 0;
        if (at < stage_.first_step && !wanted) continue;
        hand_on(slot, values_[slot], edge.type().dtype,
                wanted || request_.last_value_use(slot) >= at_);
      }
    }
    if (blocked == nullptr) return;
    cut.measured = measured_;
    cut.measures = blocked->measurement.has_value();
    if (cut.measures) hand_on(request_.slots(), *blocked->measurement, DType::kInt64, true);
  }

  const Stage& stage_;
  const Request& request_;
  const SessionOptions& options_;
  LoweredStage result_;
  ir::Builder builder_;
  KnownValues known_;
  std::vector<Value> feeds_;
  std::vector<Value> values_;  // By slot.
  std::vector<int> feed_of_;   // By slot: which feed it is, or -1.
  std::unordered_map<const Node*, State> states_;
  std::unordered_map<const Node*, Value> assigned_;

  // The step being lowered.
  int32_t at_ = 0;
  Node* node_ = nullptr;
  const Signature* signature_ = nullptr;
  std::vector<Value> inputs_;
  Types outputs_;
  Dims measured_;
  int streams_ = 0;
};

}  // namespace

LoweredStage lower(const Stage& stage, std::span<const Tensor> feeds,
                   const SessionOptions& options) {
  return StageLowering(stage, feeds, options).run();
}

Error named_error(const ir::Failure& failure, const Request& request) {
  const Node& node = *request.steps().at(failure.origin).node;
  std::string message = fmt::format("{}: {}", node.label(), failure.message);
  for (size_t i = 0; i < std::min<size_t>(node.inputs.size(), 8); ++i) {
    message += (i == 0 ? "\nIts inputs: " : ", ") + to_string(node.inputs[i]);
  }
  return {Error::Code::kInvalidArgument, node.inputs.empty() ? message : message + '.'};
}

}  // namespace ebb
