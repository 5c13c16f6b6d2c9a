// Products that are computed in blocks: the same results, in far less memory.
#include <gtest/gtest.h>

#include <algorithm>
#include <limits>

#include "backends/cpu/cpu.h"
#include "backends/reference/reference.h"
#include "backends/values.h"
#include "ebb/ebb.h"
#include "plan/fed_model.h"
#include "plan/passes.h"
#include "plan/rewrite.h"
#include "tensor/access.h"

namespace ebb::test {
namespace {

constexpr int64_t kQueries = 29, kKeys = 37, kDepth = 3;

plan::BlockLimits tiny_limits(int64_t rows) {
  return {.least_bytes = 0,
          .least_columns = kKeys,
          .growth = 2,
          .block_bytes = 0,
          .least_rows = rows,
          .column_step = 2};
}

int64_t largest_product(const ir::Program& program) {
  int64_t largest = 0;
  for (const ir::Node& node : program.nodes) {
    if (node.is<ir::MatMul>()) largest = std::max(largest, node.size());
  }
  return largest;
}

Output attend(FedModel& m, ir::Dims queries, ir::Dims keys, const AttentionOptions& options = {}) {
  queries.insert(queries.end(), {kQueries, kDepth});
  keys.insert(keys.end(), {kKeys, kDepth});
  const Output q = m.weight(queries), k = m.weight(keys);
  return attention(q, k, m.weight(keys), options);
}

Output plain_scores(FedModel& m) {
  const Output q = m.weight({5, kQueries, kDepth}), k = m.weight({5, kKeys, kDepth});
  return matmul(q, transpose(k, {0, 2, 1}));
}

Output wide_logits(FedModel& m) {
  const Output x = m.weight({5, kQueries, kDepth}), w = m.weight({kDepth, kKeys});
  return matmul(x, w) + m.weight({kKeys});
}

Output mix_values(FedModel& m, const Output& weights) {
  return matmul(weights, m.weight({5, kKeys, 2}));
}

Output earlier_keys(const FedModel& m) {
  return expand_dims(range(m.graph, 0, kQueries), 1) >= range(m.graph, 0, kKeys);
}

const struct {
  const char* what;
  Output (*build)(FedModel&);
  int most_orders = 2;
} kBlockedModels[] = {
    {"heads",
     [](FedModel& m) {
       return attend(m, {2, 3}, {2, 3});
     }},
    {"causal",
     [](FedModel& m) {
       return attend(m, {2, 3}, {2, 3}, {.causal = true});
     }},
    {"keys shared by heads",
     [](FedModel& m) {
       return attend(m, {2, 3}, {2, 1});
     }},
    {"queries shared by heads",
     [](FedModel& m) {
       return attend(m, {3}, {2, 3});
     }},
    {"keys shared by all",
     [](FedModel& m) {
       return attend(m, {2, 3}, {}, {.causal = true});
     }},
    {"padding",
     [](FedModel& m) {
       const Output seen = m.data({2, 1, 1, kKeys}, DType::kBool);
       return attend(m, {2, 3}, {2, 3}, {.causal = true, .mask = seen});
     }},
    {"a learned mask",
     [](FedModel& m) {
       return attend(m, {2, 3}, {2, 3}, {.mask = m.weight({kQueries, kKeys})});
     }},
    {"spelled out, with a learned scale and an additive mask",
     [](FedModel& m) {
       const Output seen = band_part(ones(m.graph, {kQueries, kKeys}, m.dtype), 9, 0);
       const Output scaled = plain_scores(m);
       const Output scores = scaled * m.weight({}) - 1e9 * (1 - seen);
       const Output powers = exp(scores - reduce_max(scores, -1, {.keep_dims = true}));
       return mix_values(m, powers / reduce_sum(powers, -1, {.keep_dims = true}));
     }},
    {"a band, whose hidden scores still count",
     [](FedModel& m) {
       const Output band = band_part(ones(m.graph, {kQueries, kKeys}, m.dtype), 4, 2);
       return mix_values(m, softmax(where(equal(band, 0), -0.5, plain_scores(m))));
     }},
    {"hidden scores that differ by row, on the right",
     [](FedModel& m) {
       const Output scores = plain_scores(m);
       const Output weights = softmax(where(earlier_keys(m), scores, m.weight({kQueries, 1})));
       return matmul(m.weight({5, 2, kKeys}), weights, {.transpose_b = true});
     }},
    {"hidden scores that differ by column",
     [](FedModel& m) {
       const Output scores = plain_scores(m);
       return mix_values(m, softmax(where(earlier_keys(m), scores, m.data({kKeys}, m.dtype))));
     }},
    {"later keys only",
     [](FedModel& m) {
       return mix_values(m, softmax(where(earlier_keys(m), -3, plain_scores(m))));
     }},
    {"normalised afterwards",
     [](FedModel& m) {
       const Output powers = exp(plain_scores(m));
       return mix_values(m, powers) / reduce_sum(powers, -1, {.keep_dims = true});
     }},
    {"normalised over the queries",
     [](FedModel& m) {
       const Output powers = exp(plain_scores(m));
       return mix_values(m, powers / reduce_sum(powers, -2, {.keep_dims = true}));
     },
     1},  // Each direction takes two sweeps.
    {"weights on the right",
     [](FedModel& m) {
       const Output weights = softmax(plain_scores(m));
       return matmul(m.weight({5, 2, kKeys}), weights, {.transpose_b = true});
     }},
    {"two layers",
     [](FedModel& m) {
       const Output x = m.weight({5, kKeys, kDepth});
       const Output h = x + attention(x, x, x, {.causal = true});
       return attention(h, h, x, {.causal = true});
     }},
    {"a wide vocabulary",
     [](FedModel& m) {
       const Output labels = floor_mod(m.data({5, kQueries}, DType::kInt32), kKeys);
       return reduce_mean(sparse_softmax_cross_entropy(wide_logits(m), labels));
     }},
};

TEST(Blocking, KeepsValuesAndTwoOrdersOfDerivative) {
  const auto exact = reference::make_backend();
  const auto alone = cpu::make_backend(1, reference::evaluate);
  const auto shared = cpu::make_backend(3, reference::evaluate);
  for (const auto& [what, build, most_orders] : kBlockedModels) {
    for (int orders = 0; orders <= most_orders; ++orders) {
      FedModel m;
      const ir::Program whole = m.program(m.derivatives(build(m), orders));
      const std::vector<Tensor> expected = m.run(*exact, whole);
      for (const int64_t rows : {7, 60}) {  // Parts of a matrix, and several matrices.
        SCOPED_TRACE(fmt::format("{}, order {}, {} rows", what, orders, rows));
        ir::Program blocked = plan::rewrite(whole, reference::evaluate);
        plan::block_products(blocked, tiny_limits(rows));
        EXPECT_LT(largest_product(blocked), largest_product(whole));
        const std::vector<Tensor> one = m.run(*alone, blocked), three = m.run(*shared, blocked);
        for (size_t i = 0; i < expected.size(); ++i) {
          EXPECT_TRUE(close_to(one[i], expected[i], 1e-9)) << "result " << i;
          EXPECT_TRUE(TensorAccess::identical(one[i], three[i])) << "result " << i;
        }
      }
    }
  }
}

int64_t multiplications(const ir::Program& program) {
  int64_t total = 0;
  for (const ir::Node& node : program.nodes) {
    if (node.is<ir::MatMul>()) total += node.size() * program[node.operands[0]].dims.back();
  }
  return total;
}

TEST(Blocking, SkipsMaskedKeysButSpreadsTheirNans) {
  for (const double hidden : {0.5, std::numeric_limits<double>::infinity()}) {
    for (const int operand : {1, 2}) {  // The keys, then the values.
      FedModel m;
      const Outputs fetches = m.derivatives(attend(m, {2}, {2}, {.causal = true}), 1);
      std::vector<double> values = m.values[operand].to_vector<double>();
      values.back() = hidden;
      m.values[operand] = Tensor(m.values[operand].shape(), values);

      const ir::Program whole = m.program(fetches);
      ir::Program blocked = plan::rewrite(whole, reference::evaluate);
      plan::block_products(blocked, tiny_limits(6));
      EXPECT_LT(multiplications(blocked), multiplications(whole) * 2 / 3);
      const std::vector<Tensor> expected = m.run(*reference::make_backend(), whole);
      const std::vector<Tensor> actual = m.run(*cpu::make_backend(1, reference::evaluate), blocked);
      for (size_t i = 0; i < expected.size(); ++i) {
        EXPECT_TRUE(close_to(actual[i], expected[i], 1e-9)) << hidden << ", result " << i;
      }
    }
  }
}

TEST(Blocking, LeavesAloneWhatIsNeededWholeOrOften) {
  FedModel m;
  const Output weights = softmax(plain_scores(m)), mixed = mix_values(m, weights);
  Output iterated = mixed;
  for (int step = 0; step < 3; ++step) {
    iterated = matmul(weights, matmul(weights, iterated, {.transpose_a = true}));
  }
  const auto changes = [&](const Outputs& fetches, const plan::BlockLimits& limits) {
    ir::Program program = plan::rewrite(m.program(fetches), reference::evaluate);
    const ir::Id before = program.size();
    plan::block_products(program, limits);
    return program.size() != before;
  };
  EXPECT_TRUE(changes({mixed}, tiny_limits(7)));
  EXPECT_FALSE(changes({mixed}, {}));
  EXPECT_FALSE(changes({mixed, weights}, tiny_limits(7)));
  EXPECT_FALSE(changes({mixed, cumsum(weights, 1)}, tiny_limits(7)));
  EXPECT_FALSE(changes({iterated}, tiny_limits(7)));
}

// Each of `fetches` from the reference back end, and from the CPU's within `bytes`.
void expect_agreement_within(const FedModel& m, const Outputs& fetches, int64_t bytes) {
  const std::vector<Fetch> all(fetches.begin(), fetches.end());
  Callable exact = Session(m.graph, {.backend = Backend::kReference}).prepare(m.inputs, all);
  Callable small = Session(m.graph, {.threads = 3, .memory_limit = bytes}).prepare(m.inputs, all);
  const std::span<const Tensor> expected = exact.run(m.values), actual = small.run(m.values);
  for (size_t i = 0; i < fetches.size(); ++i) {
    EXPECT_TRUE(close_to(actual[i], expected[i], 1e-3)) << "result " << i;
  }
}

TEST(Blocking, TrainsLongAttentionInAQuarterOfItsScores) {
  constexpr int64_t kTokens = 2051;
  FedModel m{.dtype = DType::kFloat32};
  const Output q = m.weight({kTokens, 8}), k = m.weight({kTokens, 8}), v = m.weight({kTokens, 8});
  const Output y = attention(q, k, v, {.causal = true});
  expect_agreement_within(m, m.derivatives(y, 1), kTokens * kTokens * sizeof(float) / 4);
}

TEST(Blocking, DropsTheSameWeightsInBothDirections) {
  constexpr int64_t kTokens = 801;
  FedModel m{.dtype = DType::kFloat32};
  const Output x = m.weight({kTokens, 8});
  const Output y = matmul(dropout(softmax(matmul(x, x, {.transpose_b = true})), 0.3), x);
  expect_agreement_within(m, m.derivatives(y, 1), 3 * kTokens * kTokens * sizeof(float));
}

}  // namespace
}  // namespace ebb::test
