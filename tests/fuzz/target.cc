#include "fuzz/target.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <stdexcept>

namespace ebb::fuzz {

namespace fs = std::filesystem;

const std::vector<const Target*>& targets() {
  static const std::vector kAll {
#if EBB_FUZZ_GRAPH_DEF
    &kGraphDef,
#endif
        &kCsv, &kDevice, &kEinsum, &kIdx, &kNpy, &kOps, &kSafetensors
  };
  return kAll;
}

void found(std::string_view fault) { throw std::logic_error(std::string(fault)); }

bool is_tracing() {
  static const bool kTracing = std::getenv("EBB_FUZZ_TRACE") != nullptr;
  return kTracing;
}

void trace(std::string_view line) {
  if (is_tracing()) std::cerr << line << '\n';
}

fs::path scratch_path(std::string_view name) {
  static const struct Folder {
    Folder() { fs::create_directories(path); }
    ~Folder() { fs::remove_all(path); }
    fs::path path = fs::temp_directory_path() / ("ebb_fuzz_" + std::to_string(getpid()));
  } kFolder;
  fs::remove(kFolder.path / name);
  return kFolder.path / name;
}

fs::path file_of(std::string_view bytes) {
  const fs::path path = scratch_path("input");
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

std::string bytes_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

Inputs samples(std::string_view folder, std::string_view extension) {
  Inputs all;
  for (const fs::path& path : fs::directory_iterator(fs::path(EBB_TESTS) / folder)) {
    if (path.extension() == extension) all.push_back(bytes_of(path));
  }
  std::ranges::sort(all);  // A folder's order differs between machines.
  return all;
}

}  // namespace ebb::fuzz
