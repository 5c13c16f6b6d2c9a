// The devices of a Session, and which one each operation runs on.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "ebb/session.h"
#include "graph/node.h"
#include "plan/backend.h"
#include "plan/partition.h"
#include "session/peers.h"

namespace ebb {

/// The operation whose task `node` takes, which may be itself; null if it has none.
const Node* placed_on_task(const Node& node);

/// A device is plan::kHost or the number of a GPU, whose back end is made when first needed.
class Devices {
 public:
  /// Throws if the options are wrong, or if they ask for a GPU and there is none.
  explicit Devices(const SessionOptions& options);

  /// Throws kUnavailable if `node` is placed on a device that is missing, without soft placement.
  int place(const Node& node);
  const plan::Backend& backend(int device);

  Peers* peers() const { return peers_; }  ///< Null outside a job.
  /// The rank that `node` is placed on, if it is. Throws kUnavailable if the job has no such task.
  std::optional<int> task_of(const Node& node) const;
  bool is_elsewhere(const Node& node) const;  ///< Whether that is another rank.

  static std::string name(int device);

 private:
  int place_on(const DeviceName& given, const Node& node, const Node& placed);

  SessionOptions options_;
  Peers* peers_ = current_peers();
  std::unique_ptr<plan::Backend> host_;
  std::mutex mutex_;
  std::map<int, std::unique_ptr<plan::Backend>> gpus_;
  std::map<int, std::string> missing_;  // Why.
};

}  // namespace ebb
