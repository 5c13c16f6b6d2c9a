// Scaled dot-product attention, made of other ops.
#include <algorithm>
#include <cmath>
#include <limits>

#include "ebb/ops/linalg.h"
#include "ebb/ops/nn.h"
#include "ops/op.h"

namespace ebb {
namespace {

constexpr double kUnseen = -std::numeric_limits<double>::infinity();

void check_attention(const Output& q, const Output& k, const Output& v,
                     const std::optional<Output>& mask) {
  for (const Output& x : {q, k, v}) {
    if (!is_floating(x.dtype()) || (x.shape().has_rank() && x.shape().rank() < 2)) {
      fail("attention: {} must be float32 or float64, of shape [..., tokens, depth].", x);
    }
  }
  const auto differ = [](const Output& a, const Output& b, int axis) {
    return !Shape{size_or_unknown(a.shape(), axis)}.compatible_with(
        {size_or_unknown(b.shape(), axis)});
  };
  if (differ(q, k, -1)) fail("attention: the queries {} and keys {} differ in depth.", q, k);
  if (differ(k, v, -2)) fail("attention: the keys {} and values {} differ in number.", k, v);
  if (mask && mask->dtype() != DType::kBool && mask->dtype() != q.dtype()) {
    fail("attention: the mask {} must be bool, or {} like the queries.", *mask, q.dtype());
  }
}

// 1 / sqrt(depth), but finite for a depth of 0, whose scores are all 0.
Input score_scale(const Output& q) {
  const int64_t depth = size_or_unknown(q.shape(), -1);
  if (depth >= 0) return 1 / std::sqrt(std::max(static_cast<double>(depth), 1.0));
  return rsqrt(maximum(cast(shape(q)[-1], q.dtype()), 1));
}

Output token_positions(const Output& x) { return range(x.graph(), 0, shape(x)[-2]); }

// A mask may hide every key from a query, as from padding. Its weights are then zeros: NaN would
// reach the gradient of every key.
Output masked_weights(const Output& scores, const Output& mask) {
  const Output masked = mask.dtype() == DType::kBool ? where(mask, scores, kUnseen) : scores + mask;
  const Output blind = equal(reduce_max(masked, -1, {.keep_dims = true}), kUnseen);
  return where(blind, 0, softmax(where(blind, 0, masked)));
}

}  // namespace

Output attention(const Output& q, const Output& k, const Output& v,
                 const AttentionOptions& options) {
  check_attention(q, k, v, options.mask);
  const Transaction transaction(q);
  const Scope scope = q.graph().name_scope("attention");
  Output scores = matmul(q, k, {.transpose_b = true}) * score_scale(q);
  if (options.causal) {
    const Output queries = expand_dims(token_positions(q), 1);
    scores = where(queries >= token_positions(k), scores, kUnseen);
  }
  return matmul(options.mask ? masked_weights(scores, *options.mask) : softmax(scores), v);
}

}  // namespace ebb
