#include "session/stage.h"

#include <algorithm>

namespace ebb {

void find_feeds(Stage& stage) {
  const Request& request = *stage.request;
  if (stage.is_first()) {
    stage.feeds = request.key().feeds;
    return;
  }
  stage.feeds.clear();
  const auto read = [&](Edge edge) {
    const bool earlier = request.position(*edge.node) < stage.first_step;
    if (request.is_fed(edge) || (earlier && !is_replayed(*edge.node))) stage.feeds.push_back(edge);
  };

  int32_t at = 0;
  for (; at < request.step_count(); ++at) {
    const Request::Step& step = request.steps()[at];
    if (at >= stage.first_step && step.on_host()) break;
    if (!step.runs || (at < stage.first_step && !is_replayed(*step.node))) continue;
    for (const Edge input : step.node->inputs) {
      if (at == stage.first_step && stage.resumes) stage.feeds.push_back(input);
      read(input);
    }
  }
  if (at == request.step_count() && request.key().function == nullptr) {
    for (const Edge fetch : request.key().fetches) {
      if (fetch.index != RequestKey::kNoOutput) read(fetch);
    }
  }
  std::ranges::sort(stage.feeds, {}, [&](Edge edge) { return request.slot(edge); });
  stage.feeds.erase(std::unique(stage.feeds.begin(), stage.feeds.end()), stage.feeds.end());
}

}  // namespace ebb
