#include "ebb/batches.h"

#include <cstring>
#include <numeric>
#include <utility>

#include "ir/random.h"
#include "tensor/access.h"
#include "tensor/elements.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

int64_t common_rows(const std::vector<Tensor>& data) {
  if (data.empty()) fail("Batches: the list of tensors is empty.");
  for (size_t i = 0; i < data.size(); ++i) {
    if (!data[i].has_value()) fail("Batches: tensor {} holds nothing.", i);
    const std::string type = type_name(data[i].dtype(), data[i].shape());
    if (data[i].shape().rank() == 0) fail("Batches: tensor {}, {}, has no rows.", i, type);
    if (data[i].shape()[0] != data[0].shape()[0]) {
      fail("Batches: tensor {}, {}, must have {} rows, as tensor 0 has.", i, type,
           data[0].shape()[0]);
    }
  }
  return data[0].shape()[0];
}

void copy_rows(const Tensor& from, std::span<const int64_t> rows, Tensor& to) {
  const Shape shape = from.shape().with_size(0, std::ssize(rows));
  const int64_t width = from.size() / from.shape()[0];
  if (from.dtype() == DType::kString) {
    to = Tensor::zeros(DType::kString, shape);
    const auto all = from.values<std::string>().begin();
    auto next = to.mutable_values<std::string>().begin();
    for (const int64_t row : rows) next = std::copy_n(all + row * width, width, next);
    return;
  }
  const int64_t bytes = width * size_of(from.dtype());
  const std::byte* all = TensorAccess::data(from);
  std::byte* next = TensorAccess::recycle(to, from.dtype(), shape);
  for (const int64_t row : rows) {
    std::memcpy(next, all + row * bytes, bytes);
    next += bytes;
  }
}

}  // namespace

Batches::Batches(std::vector<Tensor> data, int64_t batch_size, const BatchOptions& options)
    : data_(std::move(data)),
      batch_(data_.size()),
      options_(options),
      rows_(common_rows(data_)),
      batch_size_(batch_size) {
  if (batch_size < 1) fail("Batches: the batch size must be at least 1, but is {}.", batch_size);
  if (options.shard < 0 || options.shard >= options.shards) {
    fail("Batches: the shard is {} of {}, but must be from 0 to one less than their number.",
         options.shard, options.shards);
  }
  per_epoch_ = rows_ / batch_size + (!options.drop_partial && rows_ % batch_size != 0 ? 1 : 0);
  if (per_epoch_ == 0) {
    fail("Batches: {} rows make no batch of {}{}.", rows_, batch_size,
         rows_ > 0 ? ", since drop_partial is set" : "");
  }
  for (Tensor& tensor : data_) tensor = TensorAccess::owned(std::move(tensor));
  if (options.shuffle) order_.resize(rows_);
}

// Fisher and Yates' shuffle, written out since std::shuffle differs between standard libraries.
// Resuming a stored run relies on this very order.
void Batches::shuffle_for(int64_t epoch) {
  const uint64_t key = ir::draw_key(ir::mix(options_.seed), epoch);
  std::iota(order_.begin(), order_.end(), 0);
  for (uint64_t i = order_.size() - 1; i > 0; --i) {
    std::swap(order_[i], order_[ir::mix(key + i * ir::kGoldenRatio) % (i + 1)]);
  }
  epoch_ = epoch;
}

std::span<const Tensor> Batches::operator[](int64_t step) {
  if (step < 0) fail("Batches: the step must not be negative, but is {}.", step);
  const int64_t epoch = step / per_epoch_, start = step % per_epoch_ * batch_size_;
  const int64_t whole = std::min(batch_size_, rows_ - start);
  const int64_t least = whole / options_.shards, longer = whole % options_.shards;
  const int64_t first = start + options_.shard * least + std::min<int64_t>(options_.shard, longer);
  const int64_t count = least + (options_.shard < longer ? 1 : 0);
  if (options_.shuffle && epoch != epoch_) shuffle_for(epoch);
  for (size_t i = 0; i < data_.size(); ++i) {
    if (options_.shuffle) {
      copy_rows(data_[i], std::span(order_).subspan(first, count), batch_[i]);
    } else {
      batch_[i] = data_[i].rows(first, first + count);
    }
  }
  return batch_;
}

}  // namespace ebb
