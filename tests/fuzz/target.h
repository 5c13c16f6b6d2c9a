// A fuzz target: a function of any bytes, which must end in a result or an ebb::Error.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "ebb/error.h"

namespace ebb::fuzz {

using Inputs = std::vector<std::string>;

struct Target {
  std::string_view name;
  void (*consume)(std::string_view bytes);  ///< Any exception but an Error is a finding.
  Inputs (*seeds)();                        ///< Well-formed inputs, to mutate.
};

extern const Target kCsv, kDevice, kEinsum, kGraphDef, kIdx, kNpy, kOps, kSafetensors;
const std::vector<const Target*>& targets();

/// Whether `action` ends without an Error.
template <class F>
bool succeeds(const F& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

[[noreturn]] void found(std::string_view fault);
inline void require(bool holds, std::string_view otherwise) {
  if (!holds) found(otherwise);
}
/// For what may not even throw an Error.
template <class F>
auto must_succeed(const F& action) {
  try {
    return action();
  } catch (const Error& error) {
    found(error.what());
  }
}

/// Prints a line if the environment has EBB_FUZZ_TRACE, to show what an input means.
bool is_tracing();
void trace(std::string_view line);

/// A path of this process's own, at which there is no file yet.
std::filesystem::path scratch_path(std::string_view name);
std::filesystem::path file_of(std::string_view bytes);
std::string bytes_of(const std::filesystem::path& path);
/// The files of a folder of tests/ that have this extension.
Inputs samples(std::string_view folder, std::string_view extension);

}  // namespace ebb::fuzz
