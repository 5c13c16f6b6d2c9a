#include "eager/kernel_cache.h"

#include <bit>
#include <cstring>

#include "ir/random.h"

namespace ebb::eager {

void KernelCache::Key::clear() {
  words_.clear();
  hash_ = 0;
}

void KernelCache::Key::add(uint64_t word) {
  words_.push_back(word);
  hash_ = std::rotl((hash_ ^ word) * ir::kGoldenRatio, 29) + 1;
}

void KernelCache::Key::add(const Shape& shape) {
  add(shape.has_rank() ? shape.dims().size() : ~uint64_t{0});
  for (const int64_t size : shape.dims()) add(size);
}

void KernelCache::Key::add_bytes(std::span<const std::byte> bytes) {
  add(bytes.size());
  for (size_t at = 0; at < bytes.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min(sizeof word, bytes.size() - at));
    add(word);
  }
}

// Only its elements: an operand's dtype and shape are in the key already.
void KernelCache::Key::add(const Tensor& value) {
  if (value.dtype() != DType::kString) return add_bytes(value.bytes());
  for (const std::string& text : value.values<std::string>()) {
    add_bytes(std::as_bytes(std::span(text)));
  }
}

// The op's definition settles which kind of value it is.
void KernelCache::Key::add(const Attr& attr) {
  const auto add_one = [&]<class T>(const T& value) {
    if constexpr (std::same_as<T, std::string>) {
      add_bytes(std::as_bytes(std::span(value)));
    } else if constexpr (std::same_as<T, double>) {
      add(std::bit_cast<uint64_t>(value));
    } else if constexpr (std::same_as<T, Shape>) {
      add(value);
    } else if constexpr (std::same_as<T, Tensor>) {
      add(static_cast<uint64_t>(value.dtype()));
      add(value.shape());
      if (value.has_value()) add(value);
    } else if constexpr (!std::same_as<T, Function>) {  // An op with functions has no Kernel.
      add(static_cast<uint64_t>(value));
    }
  };
  std::visit(
      [&]<class T>(const T& value) {
        if constexpr (requires { value.capacity(); } && !std::same_as<T, std::string>) {
          add(value.size());
          for (const typename T::value_type& item : value) add_one(item);
        } else {
          add_one(value);
        }
      },
      attr);
}

const std::shared_ptr<Kernel>& KernelCache::kernel_for(const Operands& operands, size_t attrs) {
  const Node& node = operands.node();
  const int device = workspace_.devices.place(node);
  key_.clear();
  key_.add(reinterpret_cast<uintptr_t>(node.def));
  key_.add(operands.size() << 32 | static_cast<uint32_t>(device));
  for (size_t i = 0; i < attrs; ++i) key_.add(node.attrs[i].second);
  for (size_t i = 0; i < operands.size(); ++i) {
    key_.add(static_cast<uint64_t>(operands.dtype(i)));
    key_.add(operands.shape(i));
  }

  std::vector<int64_t> sizes;
  for (size_t decided = 0;;) {
    const auto found = entries_.find(key_.hash());
    Entry* entry = found != entries_.end() ? &found->second : nullptr;
    if (entry == nullptr || entry->key != key_.words()) {
      LoweredOp lowered = lower_op(operands, sizes, workspace_.options);
      make_room();
      for (; decided < lowered.deciders.size(); ++decided) {
        insert(lowered.deciders[decided], nullptr);
        key_.add(operands.tensor(lowered.deciders[decided]));
      }
      entry =
          &insert(-1, std::make_shared<Kernel>(operands, std::move(lowered), device, workspace_));
    }
    entry->used = true;
    if (entry->decider >= 0) {
      key_.add(operands.tensor(entry->decider));
      ++decided;
    } else if (entry->kernel->measures()) {
      Results size;
      entry->kernel->run(operands, size);
      key_.add(sizes.emplace_back(size[0].item<int64_t>()));
    } else {
      return entry->kernel;
    }
  }
}

KernelCache::Entry& KernelCache::insert(int decider, std::shared_ptr<Kernel> kernel) {
  const auto bytes = static_cast<int64_t>(key_.words().size() * sizeof(uint64_t)) +
                     (kernel ? kernel->estimated_bytes() : 0);
  Entry fresh{key_.words(), decider, std::move(kernel), bytes};
  Entry& entry = entries_[key_.hash()];
  bytes_ += bytes - entry.bytes;
  return entry = std::move(fresh);
}

// Frees a quarter, first among those that have not been used since the last time. Which of the
// others go is arbitrary: a loop that is too large would lose all of its entries to strict order.
void KernelCache::make_room() {
  if (entries_.size() < kMostEntries && bytes_ < kMostBytes) return;
  const auto evict = [&](bool used) {
    for (auto at = entries_.begin(); at != entries_.end();) {
      if (entries_.size() <= kMostEntries / 4 * 3 && bytes_ <= kMostBytes / 4 * 3) return;
      const bool goes = at->second.used == used;
      if (goes) bytes_ -= at->second.bytes;
      at = goes ? entries_.erase(at) : std::next(at);
    }
  };
  evict(false);
  evict(true);
  for (auto& entry : entries_) entry.second.used = false;
}

}  // namespace ebb::eager
