// What the tests that every rank runs share. They hold for any number of ranks.
#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>

#include "control/helpers.h"
#include "ebb/distributed.h"

namespace ebb::test {

class OnEveryRank : public testing::Test {
 public:
  const Cluster cluster;
  const int rank = cluster.rank(), ranks = cluster.size();
  const Graph g;

  Doubles get(const Output& y, const Feeds& feeds = {}) const {
    return doubles_of(Session(g).run(y, feeds));
  }

  /// Whether all ranks have the same bits in it.
  bool is_shared(const Tensor& value) const {
    const Graph own;
    const Tensor first = Session(own).run(cluster.broadcast(constant(own, value)));
    return std::ranges::equal(first.bytes(), value.bytes());
  }

  /// The same path on every rank. As this exchanges a value, no rank gets far ahead of the others.
  std::filesystem::path shared_path() const {
    const Graph own;
    const Output ids = cluster.all_gather(constant(own, {int64_t{getpid()}}));
    return testing::TempDir() +
           fmt::format("ebb_ranks_{}", Session(own).run(ids[0]).item<int64_t>());
  }
};

}  // namespace ebb::test
