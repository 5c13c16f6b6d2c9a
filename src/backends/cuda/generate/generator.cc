#include "backends/cuda/generate/generator.h"

#include <algorithm>

#include "backends/cuda/generate/fused.h"

namespace ebb::cuda {
namespace {

void add_kernel(Generator& out, const plan::Group& group) {
  const ir::Id id = group.product >= 0 ? group.product : group.nodes[0];
  const ir::Node& node = out.program[id];
  if (node.is<ir::MatMul>()) return add_matmul(out, group);
  if (node.is<ir::Conv>()) return add_convolution(out, group, id);
  if (plan::fusion_of(node) != plan::Fusion::kNone) return add_fused(out, group);
  if (node.is<ir::Check>()) return add_check(out, id);
  if (node.is<ir::Copy>()) return add_copy(out, id);
  if (node.is<ir::Factorize>()) return add_factorize(out, id);
  if (node.is<ir::Gather>()) return add_gather(out, id);
  if (node.is<ir::Iota>()) return add_iota(out, id);
  if (node.is<ir::Pool>()) return add_pool(out, id);
  if (node.is<ir::Random>()) return add_random(out, id);
  if (node.is<ir::Scan>()) return add_scan(out, id);
  if (node.is<ir::Scatter>()) return add_scatter(out, id);
  if (node.is<ir::Sort>()) return add_sort(out, id);
  if (const auto* reduce = node.as<ir::Reduce>()) {
    const Pointer x = out.layout.pointer(node.operands[0]);
    return add_reduce(out, *reduce, out.program[node.operands[0]].dtype, x, out.layout.pointer(id));
  }
  fail(Error::Code::kUnimplemented, "The CUDA back end has no kernel for {}.", node.name());
}

Pointer pinned(const Transfer& transfer) {
  return Pointer::to({{kPinned, transfer.offset}, transfer.bytes});
}

void add_feeds(Generator& out) {
  const Footprint& footprint = out.layout.footprint();
  if (footprint.uploads_feeds()) return;
  std::vector<Move> moves;
  moves.reserve(footprint.feeds.size());
  for (const Transfer& feed : footprint.feeds) {
    moves.push_back(
        Move::of_bytes(pinned(feed), Pointer::to({{kFeeds, feed.offset}, feed.bytes}), feed.bytes));
  }
  add_moves(out, "from_host", std::move(moves));
}

void add_results(Generator& out) {
  std::vector<Move> moves;
  for (const ir::Id id : out.program.results) {
    if (out.program[id].size() == 0) continue;
    const Transfer result = out.layout.footprint().results[moves.size()];
    moves.push_back(Move::of_bytes(out.layout.pointer(id), pinned(result), result.bytes));
  }
  add_moves(out, "to_host", std::move(moves));
  add_receipt(out);
}

void add_commits(Generator& out, const std::vector<ir::Assignment>& commits) {
  std::vector<Move> moves;
  for (const ir::Assignment& commit : commits) {
    const int64_t bytes = out.program[commit.value].bytes();
    moves.push_back(Move::of_bytes(out.layout.pointer(commit.value),
                                   out.layout.state(commit.input, bytes), bytes));
  }
  add_moves(out, "commit", std::move(moves));
}

// The host needs nothing of the later ones, such as a backward pass, and does not wait for them.
size_t kernels_before_results(const plan::Schedule& schedule) {
  std::vector<bool> is_result(schedule.program.nodes.size());
  for (const ir::Id id : schedule.program.results) is_result[id] = true;
  const auto concerns_host = [&](const plan::Group& group) {
    return std::any_of(group.nodes.begin(), group.nodes.end(),
                       [&](ir::Id id) { return is_result[id] || schedule.program[id].can_fail(); });
  };
  const auto& kernels = schedule.kernels;
  return kernels.rend() - std::find_if(kernels.rbegin(), kernels.rend(), concerns_host);
}

}  // namespace

Generated generate(const plan::Schedule& schedule, int feeds, const Capabilities& device) {
  const std::vector<ir::Node>& nodes = schedule.program.nodes;
  const bool can_fail =
      std::any_of(nodes.begin(), nodes.end(), [](const ir::Node& node) { return node.can_fail(); });
  Generator out{schedule.program, device, Layout(schedule, feeds), can_fail};
  const auto add_kernels = [&](std::span<const plan::Group> groups) {
    for (const plan::Group& group : groups) {
      add_kernel(out, group);
      out.layout.release_scratch();
    }
  };
  const size_t early = kernels_before_results(schedule);
  add_feeds(out);
  add_kernels(std::span(schedule.kernels).first(early));
  add_results(out);
  add_kernels(std::span(schedule.kernels).subspan(early));
  add_commits(out, schedule.commits);
  return {std::move(out.steps), out.layout.footprint(), can_fail};
}

}  // namespace ebb::cuda
