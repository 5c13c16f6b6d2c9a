// The Kernels that a graph has made, so that an op is lowered and compiled once for its shapes.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "eager/kernel.h"
#include "eager/kernel_key.h"

namespace ebb::eager {

/// Which values decide an op's shapes is known only from lowering it, and may depend on earlier
/// ones. So the entries form a tree: a key starts with the op, its device, its attributes and its
/// operands' types, and each entry on the way says which value to add to it next.
class KernelCache {
 public:
  static constexpr size_t kMostEntries = 8192;
  static constexpr int64_t kMostBytes = int64_t{64} << 20;

  explicit KernelCache(Workspace& workspace) : workspace_(workspace) {}

  /// For these operands, and the node's first `attrs` attributes. Valid until the next call.
  /// Throws if they do not suit the op.
  const std::shared_ptr<Kernel>& kernel_for(const Operands& operands, size_t attrs);

 private:
  struct Entry {
    std::vector<uint64_t> key;
    int decider = -1;                // The operand whose value comes next, or else
    std::shared_ptr<Kernel> kernel;  // the one sought, or one that measures what comes next.
    int64_t bytes = 0;
    bool used = true;  // Since room was last made.
  };

  Entry& insert(int decider, std::shared_ptr<Kernel> kernel);
  void make_room();

  Workspace& workspace_;
  KernelKey key_;
  std::unordered_map<uint64_t, Entry> entries_;  // By hash. Of two keys with one, the later stays.
  int64_t bytes_ = 0;
};

}  // namespace ebb::eager
