// Ordering a request's steps so that it has few stages.
#pragma once

#include <vector>

#include "session/request.h"

namespace ebb {

/// The steps of `request`, which are in the graph's order, in phases: each is a stage, and then the
/// steps on the host that have become ready. Those come as early as they can. The others come as
/// late as they can, so that they fuse with their readers and little is handed from stage to stage.
std::vector<Request::Step> order_in_phases(const Request& request);

}  // namespace ebb
