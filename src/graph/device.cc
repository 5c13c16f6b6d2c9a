#include "graph/device.h"

#include <algorithm>
#include <charconv>

#include "tensor/fail.h"

namespace ebb {
namespace {

// Removes and returns what comes before the first `separator`.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), head.size() + 1));
  return head;
}

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

class DeviceParser {
 public:
  explicit DeviceParser(std::string_view text) : text_(text) {}

  DeviceName parse() {
    DeviceName name;
    for (std::string_view rest = text_; !rest.empty();) {
      part_ = take_until(rest, '/');
      if (part_.empty()) continue;
      std::string_view value = part_;
      const std::string_view key = take_until(value, ':');
      if (key == "job") {
        set(name.job, word(value));
      } else if (key == "replica") {
        set(name.replica, number(value));
      } else if (key == "task") {
        set(name.task, number(value));
      } else {
        const std::optional<std::string> type =
            upper(key == "device" ? take_until(value, ':') : key);
        if (key != "device" && type != "CPU" && type != "GPU") refuse("is not a part of one");
        set(name.type, type);
        if (!value.empty()) set(name.index, number(value));
      }
    }
    return name;
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const {
    fail(
        "\"{}\" is not a device name: \"{}\" {}. Give any part of "
        "\"/job:worker/replica:0/task:1/device:GPU:0\".",
        text_, part_, why);
  }

  template <class T>
  void set(std::optional<T>& field, const std::optional<T>& value) const {
    if (field) refuse("repeats a part");
    field = value;
  }

  std::optional<std::string> word(std::string_view value) const {
    if (value == "*") return std::nullopt;
    const auto allowed = [](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_'; };
    if (value.empty() || !is_letter(value[0]) ||
        !std::all_of(value.begin(), value.end(), allowed)) {
      refuse("needs a name of letters, digits and underscores");
    }
    return std::string(value);
  }

  std::optional<std::string> upper(std::string_view value) const {
    std::optional<std::string> result = word(value);
    if (!result) return result;
    for (char& c : *result) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    return result;
  }

  std::optional<int> number(std::string_view value) const {
    if (value == "*") return std::nullopt;
    int result = -1;
    const char* end = value.data() + value.size();
    if (std::from_chars(value.data(), end, result).ptr != end || result < 0) {
      refuse("needs a number, 0 or more");
    }
    return result;
  }

  std::string_view text_, part_;
};

}  // namespace

DeviceName DeviceName::parse(std::string_view text) { return DeviceParser(text).parse(); }

DeviceName DeviceName::within(const DeviceName& outer) const {
  const auto either = [](const auto& own, const auto& other) { return own ? own : other; };
  return {either(job, outer.job), either(replica, outer.replica), either(task, outer.task),
          either(type, outer.type), either(index, outer.index)};
}

bool DeviceName::matches(const DeviceName& device) const {
  const auto fits = [](const auto& own, const auto& other) { return !own || own == other; };
  return fits(job, device.job) && fits(replica, device.replica) && fits(task, device.task) &&
         fits(type, device.type) && fits(index, device.index);
}

std::string DeviceName::str() const {
  std::string text;
  if (job) text += "/job:" + *job;
  if (replica) text += fmt::format("/replica:{}", *replica);
  if (task) text += fmt::format("/task:{}", *task);
  if (type || index) {
    text += fmt::format("/device:{}:{}", type.value_or("*"), index ? std::to_string(*index) : "*");
  }
  return text;
}

}  // namespace ebb
