#include <cmath>

#include "ebb/ebb.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

RowBuilder attend(bool causal) {
  return [causal](const Outputs& in) {
    const std::optional<Output> mask = in.size() > 3 ? std::optional(in[3]) : std::nullopt;
    return attention(in[0], in[1], in[2], {.causal = causal, .mask = mask});
  };
}

Rows attention_rows() {
  // Each query scores the keys 0 and ln 3, so it weighs them 1/4 and 3/4.
  const Tensor q = floats({2, 4}, {2, 0, 0, 0, 2, 1, 0, 0});
  const Tensor k = floats({2, 4}, {0, 0, 1, 0, std::log(3), 0, 0, 0}), v = floats({2, 1}, {4, 8});
  const RowOptions plain{.build = attend(false)}, causal{.build = attend(true)};
  const auto refused = [](const char* error) {
    return RowOptions{.build = attend(false), .error = error};
  };
  return {
      {"attention", "weighs the values", {q, k, v}, {floats({2, 1}, {7, 7})}, plain},
      {"attention", "causal", {q, k, v}, {floats({2, 1}, {4, 7})}, causal},
      {"attention",
       "a batch of single queries",
       {q.reshape({2, 1, 4}), k, v},
       {floats({2, 1, 1}, {4, 4})},
       causal},
      {"attention",
       "an added mask",
       {q, k, v, floats({std::log(3), 0})},
       {floats({2, 1}, {6, 6})},
       plain},
      {"attention",
       "a query that sees nothing",
       {q, k, v, bools({false, true})},
       {floats({2, 1}, {0, 8})},
       causal},
      {"attention", "no depth", {ramp({1, 0}), ramp({2, 0}), v}, {floats({1, 1}, {6})}, plain},
      {"attention", "depths differ", {q, v, v}, {}, refused("attention")},
      {"attention", "too few values", {q, k, ramp({1, 1})}, {}, refused("attention")},
      {"attention", "a mask of integers", {q, k, v, ints({0, 1})}, {}, refused("must be bool")},
  };
}
const RowTable kAttentionTable(attention_rows);

}  // namespace
}  // namespace ebb::test
