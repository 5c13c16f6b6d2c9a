// Mini-batches of tensors in memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ebb/tensor.h"

namespace ebb {

struct BatchOptions {
  bool shuffle = true;        ///< Anew for each epoch. Otherwise batches are views, in order.
  uint64_t seed = 0;          ///< Fixes every epoch's order, on every platform and for good.
  bool drop_partial = false;  ///< Leaves out an epoch's last batch if it is short.
  /// Gives only part number `shard` of each batch, cut into `shards` that differ by at most a row:
  /// a Cluster's rank() and size(). A part of a short batch may have no rows.
  int shard = 0, shards = 1;
};

/// An endless series of batches, in which each epoch has every row once. For one thread at a time.
///
///     ebb::Batches batches({images, labels}, 128);
///     for (int64_t step = first; step < 5 * batches.per_epoch(); ++step) train.run(batches[step]);
///
/// A batch depends only on its number, so a count of steps is all that a run needs to resume.
class Batches {
 public:
  /// Row i of each of `data`, along axis 0, belongs to example i. Throws unless they have the same
  /// number of rows, and there is at least one batch. Only borrowed tensors are copied.
  Batches(std::vector<Tensor> data, int64_t batch_size, const BatchOptions& options = {});

  int64_t per_epoch() const { return per_epoch_; }  ///< How many batches an epoch has.

  /// Batch number `step`, from 0: a Tensor for each of `data`. The span lasts until the next call;
  /// a Tensor copied out of it keeps its value for good. Unless the caller still holds one, or they
  /// are strings, it reuses their memory. Moving to another epoch costs a shuffle of the indices.
  std::span<const Tensor> operator[](int64_t step);

 private:
  void shuffle_for(int64_t epoch);

  std::vector<Tensor> data_, batch_;
  BatchOptions options_;
  int64_t rows_, batch_size_, per_epoch_;
  int64_t epoch_ = -1;  // That `order_` is for.
  std::vector<int64_t> order_;
};

}  // namespace ebb
