#include "eager/version.h"

#include <cstring>

#include "tensor/access.h"
#include "tensor/elements.h"

namespace ebb::eager {
namespace {

int64_t bytes_per_row(const Tensor& table) {
  return table.size() / table.shape()[0] * size_of(table.dtype());
}

void write_rows(Tensor& table, std::span<const int64_t> numbers, const Tensor& rows) {
  const int64_t bytes = bytes_per_row(table);
  std::byte* to = table.mutable_bytes().data();
  const std::byte* from = TensorAccess::data(rows);
  for (size_t i = 0; i < numbers.size(); ++i) {
    std::memcpy(to + numbers[i] * bytes, from + i * bytes, bytes);
  }
}

}  // namespace

Version::~Version() { leave_chain(); }

void Version::leave_chain() {
  if (!next_) return;
  *chain_bytes_ -= std::exchange(bytes_, 0);
  // A loop, since each destructor would otherwise call the next.
  std::shared_ptr<Version> next = std::move(next_);
  while (next.use_count() == 1 && next->next_) {
    *next->chain_bytes_ -= next->bytes_;
    next = std::exchange(next->next_, nullptr);
  }
}

void Version::restore() {
  std::vector<const Version*> chain{this};
  while (chain.back()->next_) chain.push_back(chain.back()->next_.get());
  Tensor whole = chain.back()->whole_;
  for (auto version = chain.rbegin() + 1; version != chain.rend(); ++version) {
    write_rows(whole, (*version)->numbers_, (*version)->rows_);
  }
  whole_ = std::move(whole);
  leave_chain();
  chain_bytes_ = nullptr;
  numbers_ = std::vector<int64_t>();
  rows_ = Tensor();
}

Tensor Version::rows(std::span<const int64_t> numbers) {
  const Tensor& table = tensor();
  const int64_t bytes = bytes_per_row(table);
  Tensor picked =
      TensorAccess::uninitialized(table.dtype(), table.shape().with_size(0, std::ssize(numbers)));
  std::byte* to = picked.mutable_bytes().data();
  const std::byte* from = TensorAccess::data(table);
  for (size_t i = 0; i < numbers.size(); ++i) {
    std::memcpy(to + i * bytes, from + numbers[i] * bytes, bytes);
  }
  return picked;
}

std::shared_ptr<Version> Version::with_rows(std::vector<int64_t> numbers, Tensor before,
                                            const Tensor& after) {
  const auto bytes = static_cast<int64_t>(sizeof(Version) + numbers.size() * sizeof(int64_t) +
                                          before.bytes().size());
  if (!chain_bytes_) chain_bytes_ = std::make_shared<int64_t>(0);
  auto next = std::make_shared<Version>(Tensor());

  // One old version that is kept would keep all later rows. A copy ends the chain once it has grown
  // as large as a copy is.
  if (*chain_bytes_ + bytes > std::ssize(tensor().bytes())) {
    next->whole_ = whole_;
    write_rows(next->whole_, numbers, after);
    return next;
  }
  write_rows(whole_, numbers, after);
  next->whole_ = std::move(whole_);
  next->chain_bytes_ = chain_bytes_;
  *chain_bytes_ += bytes_ = bytes;
  numbers_ = std::move(numbers);
  rows_ = std::move(before);
  return next_ = std::move(next);
}

}  // namespace ebb::eager
