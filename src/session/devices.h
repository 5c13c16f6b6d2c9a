// The devices of a Session, and which one each operation runs on.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "ebb/session.h"
#include "graph/node.h"
#include "plan/backend.h"
#include "plan/partition.h"

namespace ebb {

/// A device is plan::kHost or the number of a GPU, whose back end is made when first needed.
class Devices {
 public:
  /// Throws if the options are wrong, or if they ask for a GPU and there is none.
  explicit Devices(const SessionOptions& options);

  /// Throws kUnavailable if `node` is placed on a device that is missing, without soft placement.
  int place(const Node& node);
  const plan::Backend& backend(int device);

  static std::string name(int device);

 private:
  int place_on(const DeviceName& wanted, const Node& node, const Node& placed);

  SessionOptions options_;
  std::unique_ptr<plan::Backend> host_;
  std::mutex mutex_;
  std::map<int, std::unique_ptr<plan::Backend>> gpus_;
  std::map<int, std::string> missing_;  // Why.
};

}  // namespace ebb
