// Session::save() and Session::restore(). docs/files.md defines the format.
#include <charconv>

#include "io/errors.h"
#include "io/replace_file.h"
#include "io/safetensors.h"
#include "session/session_state.h"
#include "session/snapshot.h"
#include "tensor/access.h"

namespace ebb {
namespace {

constexpr char kFormatKey[] = "ebb.format", kFormatVersion[] = "1";
constexpr char kSeedKey[] = "ebb.seed", kEagerDrawsKey[] = "ebb.eager_draws";
constexpr std::string_view kRunsPrefix = "ebb.runs.";

io::Metadata checkpoint_metadata(const Snapshot& snapshot) {
  io::Metadata metadata{{kFormatKey, kFormatVersion},
                        {io::kChecksumKey, ""},
                        {kSeedKey, std::to_string(snapshot.seed)}};
  for (const auto& [name, runs] : snapshot.streams.runs) {
    metadata[std::string(kRunsPrefix) + name] = std::to_string(runs);
  }
  if (snapshot.streams.eager_draws != 0) {
    metadata[kEagerDrawsKey] = std::to_string(snapshot.streams.eager_draws);
  }
  return metadata;
}

int64_t parse_count(const std::string& key, const std::string& text) {
  int64_t count = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 0) {
    fail(Error::Code::kDataLoss, "its {} is {}, not a count.", io::excerpt(key), io::excerpt(text));
  }
  return count;
}

RandomStreams parse_streams(const io::Metadata& metadata) {
  RandomStreams streams;
  for (const auto& [key, value] : metadata) {
    if (key == kEagerDrawsKey) streams.eager_draws = parse_count(key, value);
    if (!key.starts_with(kRunsPrefix)) continue;
    streams.runs[key.substr(kRunsPrefix.size())] = parse_count(key, value);
  }
  return streams;
}

void expect_known_version(const io::Metadata& metadata) {
  const auto version = metadata.find(kFormatKey);
  if (version == metadata.end()) return;
  if (version->second != kFormatVersion) {
    fail(Error::Code::kUnimplemented,
         "its format version is {}, but this Ebb reads only {}. Use a newer one.",
         io::excerpt(version->second), kFormatVersion);
  }
  if (!metadata.contains(io::kChecksumKey)) {
    fail(Error::Code::kDataLoss, "it is corrupt: it has no checksum.");
  }
}

// Takes each variable's value out of `stored`.
NewValues take_values(const Graph& graph, std::map<std::string, Tensor>& stored) {
  NewValues values;
  std::vector<std::string> missing;
  for (const Variable& variable : global_variables(graph)) {
    const auto entry = stored.extract(variable.op().name());
    if (entry.empty()) {
      missing.push_back(variable.op().name());
      continue;
    }
    const Tensor& value = entry.mapped();
    if (value.dtype() != variable.dtype() || value.shape() != variable.shape()) {
      fail("it has {} for the variable {}.", type_name(value.dtype(), value.shape()), variable);
    }
    values.emplace_back(variable, value);
  }
  if (!missing.empty()) {
    fail("it lacks variables of the graph: {}. load_weights() loads only those that a file has.",
         io::some_of(missing));
  }
  return values;
}

std::vector<std::string> restore_from(detail::SessionState& session,
                                      const std::filesystem::path& file) {
  io::Safetensors stored = io::load_safetensors(file, Error::Code::kDataLoss);
  expect_known_version(stored.metadata);
  const NewValues values = take_values(session.graph(), stored.tensors);
  if (!stored.metadata.contains(kFormatKey)) {
    fail("it is not a checkpoint: it has no format version. load_weights() reads any safetensors.");
  }
  std::vector<std::string> left_over;
  left_over.reserve(stored.tensors.size());
  for (const auto& [name, value] : stored.tensors) left_over.push_back(name);
  if (!left_over.empty() && Access::state(session.graph()).is_eager()) {
    fail(Error::Code::kFailedPrecondition,
         "it has variables that this eager graph has not made: {}. An optimizer makes its own in "
         "its first step, so take one before restoring; or use load_weights().",
         io::some_of(left_over));
  }
  const RandomStreams streams = parse_streams(stored.metadata);
  set_state(session, values, &streams);
  return left_over;
}

}  // namespace

void Session::save(const std::filesystem::path& file) const {
  io::naming_file("save to", file, [&] {
    use_snapshot(Access::state(const_cast<Session&>(*this)), [&](const Snapshot& snapshot) {
      io::remove_abandoned_files(file);
      io::store_safetensors(file, snapshot.variables, checkpoint_metadata(snapshot));
    });
  });
}

std::vector<std::string> Session::restore(const std::filesystem::path& file) {
  return io::naming_file("restore", file, [&] { return restore_from(Access::state(*this), file); });
}

}  // namespace ebb
