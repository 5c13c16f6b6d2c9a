// CheckpointKeeper. The folder's listing is its only record, so no crash can leave that stale.
#include <algorithm>
#include <charconv>

#include "ebb/checkpoints.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

constexpr std::string_view kStepPrefix = "step-";

std::string name_of_step(int64_t step) {
  return fmt::format("{}{}.safetensors", kStepPrefix, step);
}

std::optional<int64_t> step_named(std::string_view name) {
  if (!name.starts_with(kStepPrefix)) return std::nullopt;
  int64_t step = -1;
  std::from_chars(name.data() + kStepPrefix.size(), name.data() + name.size(), step);
  return step >= 0 && name == name_of_step(step) ? std::optional(step) : std::nullopt;
}

void expect_done(const std::error_code& error, std::string_view verb,
                 const std::filesystem::path& path) {
  if (!error) return;
  const Error::Code code = error == std::errc::no_such_file_or_directory ? Error::Code::kNotFound
                           : error == std::errc::no_space_on_device
                               ? Error::Code::kResourceExhausted
                               : Error::Code::kInvalidArgument;
  fail(code, R"(Cannot {} "{}": {}.)", verb, path.string(), error.message());
}

}  // namespace

CheckpointKeeper::CheckpointKeeper(std::filesystem::path folder, int keep)
    : folder_(std::move(folder)), keep_(keep) {
  if (keep < 1) fail("CheckpointKeeper: keep is {}, but must be at least 1.", keep);
  std::error_code error;
  create_directories(folder_, error);
  expect_done(error, "make the checkpoint folder", folder_);
}

std::filesystem::path CheckpointKeeper::path(int64_t step) const {
  return folder_ / name_of_step(step);
}

std::vector<int64_t> CheckpointKeeper::steps() const {
  std::vector<int64_t> found;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder_, error); !error && entry != end(entry);
       entry.increment(error)) {
    if (const auto step = step_named(entry->path().filename().native())) found.push_back(*step);
  }
  expect_done(error, "list the checkpoint folder", folder_);
  std::sort(found.begin(), found.end());
  return found;
}

void CheckpointKeeper::save(const Session& session, int64_t step) const {
  if (step < 0) fail("CheckpointKeeper: the step is {}, but must be 0 or more.", step);
  std::vector<int64_t> older = steps();
  if (!older.empty() && older.back() > step) {
    fail(Error::Code::kFailedPrecondition,
         R"(Cannot save step {}: there is a later checkpoint, "{}". Resume from it, delete it, or )"
         "choose another folder.",
         step, path(older.back()).string());
  }
  session.save(path(step));
  std::erase(older, step);
  for (int64_t i = 0; i + keep_ <= std::ssize(older); ++i) {
    std::error_code error;
    remove(path(older[i]), error);
    expect_done(error, "delete the old checkpoint", path(older[i]));
  }
}

std::optional<int64_t> CheckpointKeeper::restore_latest(Session& session) const {
  const std::vector<int64_t> all = steps();
  if (all.empty()) return std::nullopt;
  try {
    session.restore(path(all.back()));
  } catch (const Error& error) {
    if (error.code() != Error::Code::kDataLoss || all.size() == 1) throw;
    fail(error.code(), "{}\nTo resume from step {} instead, delete that file.", error.what(),
         all[all.size() - 2]);
  }
  return all.back();
}

}  // namespace ebb
