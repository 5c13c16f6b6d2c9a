// Which launches must wait for which, judged by the memory that they touch.
#pragma once

#include <map>
#include <span>

#include "backends/cuda/generate/step.h"

namespace ebb::cuda {

class Hazards {
 public:
  /// The next launch, which runs `steps`.
  void add(std::span<const Step> steps);
  /// For each launch, the earlier ones to wait for, leaving out those that the others imply.
  std::vector<std::vector<int>> dependencies() const;

 private:
  // Of the memory from its key up to the next.
  struct Users {
    int writer = -1;
    std::vector<int> readers;  // Since then.
  };
  using Spans = std::map<Address, Users>;

  Spans::iterator split_at(const Address& address);
  void touch(const Region& region, bool writes);

  Spans spans_{{Address{}, Users{}}};
  std::vector<std::set<int>> after_;
};

}  // namespace ebb::cuda
