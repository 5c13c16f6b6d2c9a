#include "session/known_values.h"

#include <algorithm>

#include "backends/reference/reference.h"

namespace ebb {

std::optional<Tensor> KnownValues::from_constants(ir::Id id) {
  if (source(id) != Source::kConstants) return std::nullopt;
  return evaluate(id);
}

std::optional<Tensor> KnownValues::from_feeds(ir::Id id) {
  if (source(id) == Source::kData && !feed_of(id)) return std::nullopt;
  return evaluate(id);
}

void KnownValues::run_checks() {
  for (ir::Id id = 0; id < program_.size(); ++id) {
    if (program_[id].is<ir::Check>() && source(id) != Source::kData) evaluate(id);
  }
}

std::optional<int> KnownValues::feed_of(ir::Id id) const {
  const auto* input = program_[id].as<ir::Input>();
  if (input == nullptr || input->index >= static_cast<int>(feeds_.size())) return std::nullopt;
  return input->index;
}

KnownValues::Source KnownValues::source(ir::Id id) {
  constexpr int64_t kSmallFeed = 16, kMostComputedBytes = 1 << 20;
  for (auto next = static_cast<ir::Id>(sources_.size()); next <= id; ++next) {
    const ir::Node& node = program_[next];
    Source worst = Source::kConstants;
    for (const ir::Id operand : node.operands) worst = std::max(worst, sources_[operand]);
    if (node.is<ir::Input>()) {
      const std::optional<int> feed = feed_of(next);
      const bool small = feed && feeds_[*feed].dtype() != DType::kString &&
                         node.size() <= (is_integer(node.dtype) ? kSmallFeed : 1);
      worst = small ? Source::kSmallFeeds : Source::kData;
    }
    // Many feeds give the same maximum or count, so a plan for each would be wasted.
    const auto* reduce = node.as<ir::Reduce>();
    if (worst == Source::kSmallFeeds && reduce != nullptr &&
        reduce->reduction != ir::Reduction::kProd) {
      worst = Source::kData;
    }
    // A run computes a large value faster, and within its limit on memory.
    if (!node.is<ir::Constant>() && node.bytes() > kMostComputedBytes) worst = Source::kData;
    sources_.push_back(worst);
  }
  return sources_[id];
}

Tensor KnownValues::evaluate(ir::Id root) {
  std::vector<ir::Id> needed;
  const auto need = [&](ir::Id id) {
    if (values_.try_emplace(id).second) needed.push_back(id);
  };
  need(root);
  for (size_t i = 0; i < needed.size(); ++i) {
    for (const ir::Id operand : program_[needed[i]].operands) need(operand);
  }
  std::sort(needed.begin(), needed.end());

  for (const ir::Id id : needed) {
    if (const std::optional<int> feed = feed_of(id)) {
      // A copy of its own: the caller may go on writing to the feed through an earlier span.
      Tensor copy = feeds_[*feed];
      copy.mutable_bytes();
      values_[id] = pins_.emplace_back(Pin{*feed, std::move(copy)}).value;
      continue;
    }
    std::vector<Tensor> operands;
    for (const ir::Id operand : program_[id].operands) operands.push_back(values_[operand]);
    values_[id] = reference::evaluate(program_[id], operands);
  }
  return values_[root];
}

}  // namespace ebb
