// A bounded, thread-safe cache that forgets what was least recently used.
#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace ebb {

template <class T>
class LruCache {
 public:
  static constexpr int64_t kMostBytes = int64_t{128} << 20;
  /// Kept whatever their size, so that a huge graph's few plans do not evict each other.
  static constexpr size_t kLeastEntries = 4;

  /// An entry under `hash` for which `matches(entry)` holds, or null. Does not allocate.
  template <class Predicate>
  std::shared_ptr<const T> find(uint64_t hash, const Predicate& matches) {
    const std::scoped_lock lock(mutex_);
    for (auto [at, end] = index_.equal_range(hash); at != end; ++at) {
      if (!matches(*at->second->value)) continue;
      entries_.splice(entries_.begin(), entries_, at->second);
      return entries_.front().value;
    }
    return nullptr;
  }

  void insert(uint64_t hash, std::shared_ptr<const T> value, int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    std::list<Entry> added{{hash, bytes, std::move(value)}};  // Apart, until nothing can throw.
    index_.emplace(hash, added.begin());
    entries_.splice(entries_.begin(), added);
    bytes_ += bytes;
    while (entries_.size() > (bytes_ > kMostBytes ? kLeastEntries : most_entries_)) {
      auto at = index_.equal_range(entries_.back().hash).first;
      while (&*at->second != &entries_.back()) ++at;
      index_.erase(at);
      bytes_ -= entries_.back().bytes;
      entries_.pop_back();
    }
  }

  /// Allows at least `entries` from now on, still within kMostBytes.
  void widen(size_t entries) {
    const std::scoped_lock lock(mutex_);
    most_entries_ = std::max(most_entries_, entries);
  }

 private:
  struct Entry {
    uint64_t hash;
    int64_t bytes;
    std::shared_ptr<const T> value;
  };

  std::mutex mutex_;
  std::list<Entry> entries_;  // Most recently used first.
  std::unordered_multimap<uint64_t, typename std::list<Entry>::iterator> index_;
  int64_t bytes_ = 0;
  size_t most_entries_ = 256;
};

}  // namespace ebb
