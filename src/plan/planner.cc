#include "plan/planner.h"

#include "plan/passes.h"
#include "plan/rewrite.h"

namespace ebb::plan {

Schedule make_schedule(ir::Program program, Evaluator evaluate, const Target& target) {
  Schedule schedule{.program = rewrite(std::move(program), evaluate)};
  join_products(schedule.program);
  expand_products(schedule.program, target.most_expanded_elements);
  flatten_copies(schedule.program);
  block_products(schedule.program, target.blocks);
  contract(schedule.program);
  materialize(schedule.program);
  schedule.kernels = fuse(schedule.program);
  if (recompute(schedule.program, schedule.kernels)) schedule.kernels = fuse(schedule.program);
  precompute(schedule.program, schedule.kernels);
  schedule.places.resize(schedule.program.nodes.size());
  order(schedule);
  bundle(schedule);
  place(schedule, target);
  return schedule;
}

}  // namespace ebb::plan
