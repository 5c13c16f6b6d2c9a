// A run is cut into stages wherever the host has work to do: at a loop, a branch, an op on lists or
// a custom op, or where a shape depends on computed data. Most runs have one stage.
#pragma once

#include <memory>
#include <vector>

#include "session/request.h"

namespace ebb {

struct Stage {
  std::shared_ptr<const Request> request;
  int32_t first_step = 0;
  std::vector<Edge> feeds;  ///< What it may read of the request's feeds and of earlier steps.
  size_t number = 0;        ///< How many other stages the run has had.
  /// Whether the stage before could not lower the first step, for want of a computed value. Then
  /// all that step's inputs are feeds, and `measured` are its first results of Lowering::measure().
  bool resumes = false;
  Dims measured = {};

  /// Whether its feeds are the caller's.
  bool is_first() const {
    return first_step == 0 && !resumes && request->key().function == nullptr;
  }
  bool same_as(const Stage& other) const {
    return request == other.request && first_step == other.first_step && resumes == other.resumes &&
           measured == other.measured;
  }
};

/// Sets `stage.feeds` from its other fields.
void find_feeds(Stage& stage);

}  // namespace ebb
