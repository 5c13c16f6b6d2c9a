// Mini-batches.
#include <map>
#include <numeric>

#include "autodiff/expect.h"

namespace ebb::test {
namespace {

using Ints = std::vector<int>;

Tensor numbered(int rows) {
  Ints values(rows);
  std::iota(values.begin(), values.end(), 0);
  return {{rows}, values};
}

Ints epoch_of(Batches& batches, int64_t epoch) {
  Ints order;
  for (int64_t i = 0; i < batches.per_epoch(); ++i) {
    for (const int row : batches[epoch * batches.per_epoch() + i][0].values<int>()) {
      order.push_back(row);
    }
  }
  return order;
}

TEST(Batches, GiveEveryRowOnceAnEpoch) {
  for (const bool shuffle : {false, true}) {
    for (const int size : {1, 3, 5, 10, 11}) {
      Batches batches({numbered(10)}, size, {.shuffle = shuffle});
      EXPECT_EQ(batches.per_epoch(), (10 + size - 1) / size);
      EXPECT_EQ(batches[0][0].size(), std::min(size, 10));
      Ints order = epoch_of(batches, 2);
      EXPECT_EQ(std::ranges::is_sorted(order), !shuffle);
      std::ranges::sort(order);
      EXPECT_EQ(order, numbered(10).to_vector<int>());
    }
  }
  Batches whole({numbered(10)}, 4, {.drop_partial = true});
  EXPECT_EQ(epoch_of(whole, 1).size(), 8U);
}

TEST(Batches, KeepTheRowsOfAnExampleTogether) {
  const Tensor pairs({3, 2}, {0.0, 0.5, 1.0, 1.5, 2.0, 2.5});
  const Tensor names({3}, std::vector<std::string>{"0", "1", "2"});
  Batches batches({numbered(3), pairs, names, Tensor::zeros(kF32, {3, 0})}, 1);
  for (int step = 0; step < 9; ++step) {
    const std::span<const Tensor> batch = batches[step];
    const int row = batch[0].item<int>();
    expect_numbers(batch[1], {row + 0.0, row + 0.5});
    EXPECT_EQ(batch[2].item<std::string>(), std::to_string(row));
    EXPECT_EQ(batch[3].shape(), (Shape{1, 0}));
  }
}

TEST(Batches, DependOnlyOnTheSeedAndTheStep) {
  Batches straight({numbered(20)}, 6, {.seed = 1}), resumed({numbered(20)}, 6, {.seed = 1});
  Batches other({numbered(20)}, 6, {.seed = 2});
  const Ints first = epoch_of(straight, 0), second = epoch_of(straight, 1);
  EXPECT_NE(first, second);
  EXPECT_NE(epoch_of(other, 0), first);
  EXPECT_NE(epoch_of(other, 0), second);
  EXPECT_EQ(resumed[6][0].to_vector<int>(), Ints(second.begin() + 12, second.begin() + 18));
  EXPECT_EQ(epoch_of(resumed, 0), first);
}

// Stored runs rely on this order. It was worked out in Python, from SplitMix64.
TEST(Batches, ShuffleAlikeInEveryVersion) {
  Batches batches({numbered(8)}, 8, {.seed = 1});
  EXPECT_EQ(epoch_of(batches, 3), (Ints{1, 2, 6, 7, 0, 3, 4, 5}));
}

TEST(Batches, MakeEveryOrderEquallyLikely) {
  Batches batches({numbered(4)}, 4);
  std::map<Ints, int> counts;
  for (int epoch = 0; epoch < 24'000; ++epoch) ++counts[epoch_of(batches, epoch)];
  EXPECT_EQ(counts.size(), 24U);
  for (const auto& [order, count] : counts) EXPECT_NEAR(count, 1000, 125);  // Four deviations.
}

TEST(Batches, NeitherChangeAHeldBatchNorSeeBorrowedMemoryChange) {
  Ints memory = numbered(8).to_vector<int>();
  Batches batches({Tensor::borrow({8}, memory.data())}, 4);
  const Tensor held = batches[0][0];
  const Ints values = held.to_vector<int>();
  std::ranges::fill(memory, -1);
  EXPECT_NE(batches[1][0].to_vector<int>(), values);
  EXPECT_EQ(held.to_vector<int>(), values);
  EXPECT_EQ(batches[0][0].to_vector<int>(), values);
}

TEST(Batches, ShardsMakeUpEachBatch) {
  Batches whole({numbered(16)}, 7);
  for (int step = 0; step < 6; ++step) {
    Ints joined;
    for (int shard = 0; shard < 3; ++shard) {
      Batches own({numbered(16)}, 7, {.shard = shard, .shards = 3});
      const Ints part = own[step][0].to_vector<int>();
      EXPECT_EQ(std::ssize(part), (whole[step][0].size() + 2 - shard) / 3);
      joined.insert(joined.end(), part.begin(), part.end());
    }
    EXPECT_EQ(joined, whole[step][0].to_vector<int>());
  }
}

TEST(Batches, RefuseBadArguments) {
  const std::vector<Tensor> three{numbered(3)}, uneven{numbered(3), numbered(4)};
  expect_refused(Graph(), {{"list of tensors is empty", [] { Batches({}, 1); }},
                           {"holds nothing", [] { Batches({Tensor()}, 1); }},
                           {"has no rows", [] { Batches({Tensor(1)}, 1); }},
                           {"int32[4], must have 3 rows", [&] { Batches(uneven, 1); }},
                           {"at least 1, but is 0", [&] { Batches(three, 0); }},
                           {"0 rows make no batch", [] { Batches({numbered(0)}, 1); }},
                           {"drop_partial", [&] { Batches(three, 4, {.drop_partial = true}); }},
                           {"shard is 1 of 1", [&] { Batches(three, 1, {.shard = 1}); }},
                           {"not be negative", [&] { Batches(three, 1)[-1]; }}});
}

}  // namespace
}  // namespace ebb::test
