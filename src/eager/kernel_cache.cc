#include "eager/kernel_cache.h"

namespace ebb::eager {

const std::shared_ptr<Kernel>& KernelCache::kernel_for(const Operands& operands, size_t attrs) {
  const int device = workspace_.devices.place(operands.node());
  key_.start(operands, device, attrs);
  std::vector<int64_t> sizes;
  for (size_t decided = 0;;) {
    const auto found = entries_.find(key_.hash());
    Entry* entry = found != entries_.end() ? &found->second : nullptr;
    if (entry == nullptr || !key_.is(entry->key)) {
      LoweredOp lowered = lower_op(operands, sizes, workspace_.options);
      make_room();
      for (; decided < lowered.deciders.size(); ++decided) {
        insert(lowered.deciders[decided], nullptr);
        key_.add_elements(operands.tensor(lowered.deciders[decided]));
      }
      entry =
          &insert(-1, std::make_shared<Kernel>(operands, std::move(lowered), device, workspace_));
    }
    entry->used = true;
    if (entry->decider >= 0) {
      key_.add_elements(operands.tensor(entry->decider));
      ++decided;
    } else if (entry->kernel->measures()) {
      Results size;
      entry->kernel->run(operands, size);
      sizes.push_back(size[0].item<int64_t>());
      key_.add_elements(size[0]);
    } else {
      return entry->kernel;
    }
  }
}

KernelCache::Entry& KernelCache::insert(int decider, std::shared_ptr<Kernel> kernel) {
  const auto bytes = static_cast<int64_t>(key_.words().size() * sizeof(uint64_t)) +
                     (kernel ? kernel->estimated_bytes() : 0);
  Entry fresh{{key_.words().begin(), key_.words().end()}, decider, std::move(kernel), bytes};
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
