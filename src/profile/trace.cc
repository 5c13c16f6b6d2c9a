// A Recording in Chrome's Trace Event Format.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "profile/recording.h"
#include "tensor/printable.h"

namespace ebb {
namespace {

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

// The fields that all the events of an activity share. A kernel goes by its largest operation.
std::string event_fields(const detail::Recording::Activity& activity) {
  const std::vector<detail::Recording::Part>& parts = activity.parts;
  if (parts[0].type.empty()) return R"("cat":"session","name":)" + json_string(activity.title);
  constexpr size_t kMostListed = 8;
  std::string name = parts[0].name, listed;
  if (parts.size() > 1) name += fmt::format(" +{}", parts.size() - 1);
  for (size_t i = 0; i < std::min(parts.size(), kMostListed); ++i) {
    listed += (i > 0 ? ", " : "") + parts[i].name;
  }
  if (parts.size() > kMostListed) listed += ", ...";
  return fmt::format(R"("cat":{},"name":{},"args":{{"kernel":{},"operations":{}}})",
                     json_string(parts[0].type), json_string(name), json_string(activity.title),
                     json_string(listed));
}

std::string microseconds(int64_t nanoseconds) {
  return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

}  // namespace

std::string Profile::trace() const {
  using Event = detail::Recording::Event;
  // Events are recorded as they end, but a viewer wants each before those inside it.
  std::vector<Event> events(recording_->events.rbegin(), recording_->events.rend());
  std::ranges::stable_sort(events, {}, &Event::start);

  std::string text = R"({"displayTimeUnit":"ns","traceEvents":[)"
                     "\n"
                     R"({"ph":"M","pid":1,"name":"process_name","args":{"name":"Ebb"}})";
  const auto add = [&](std::string_view phase, int thread, const std::string& fields) {
    text += fmt::format(",\n{{\"ph\":\"{}\",\"pid\":1,\"tid\":{},{}}}", phase, thread + 1, fields);
  };
  std::set<int> threads;
  std::vector<std::string> fields(recording_->activities.size());
  int64_t end = 0;
  for (const Event& event : events) {
    if (threads.insert(event.thread).second) {
      const std::string name = event.thread > 0 ? fmt::format("worker {}", event.thread) : "caller";
      add("M", event.thread, R"("name":"thread_name","args":{"name":")" + name + "\"}");
    }
    std::string& shared = fields[event.activity];
    if (shared.empty()) shared = event_fields(recording_->activities[event.activity]);
    add("X", event.thread,
        fmt::format(R"("ts":{},"dur":{},{})", microseconds(event.start),
                    microseconds(event.duration), shared));
    end = std::max(end, event.start + event.duration);
  }
  if (recording_->events_left_out > 0) {
    add("i", 0,
        fmt::format(R"("ts":{},"name":"{} more events: raise ProfileOptions::most_events")",
                    microseconds(end), recording_->events_left_out));
  }
  return text + "\n]}\n";
}

}  // namespace ebb
