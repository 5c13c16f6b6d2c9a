// Graphs from text, and files that remove themselves.
#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "graph_def/cases.h"
#include "refusals.h"

namespace ebb::test {

class ScratchFile {
 public:
  explicit ScratchFile(const std::string& name)
      : path_(std::filesystem::temp_directory_path() / fmt::format("ebb_{}_{}", getpid(), name)) {}
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { std::filesystem::remove(path_); }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

inline std::string bytes_of(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline Graph read_content(const std::string& content) {
  const ScratchFile file("graph.pb");
  std::ofstream(file.path(), std::ios::binary) << content;
  return read_graph_def(file.path());
}

inline Graph read_back(const Graph& graph, const std::string& name = "written.pb") {
  const ScratchFile file(name);
  write_graph_def(file.path(), graph);
  return read_graph_def(file.path());
}

inline std::filesystem::path fixture(const std::string& name) {
  return std::filesystem::path(FIXTURES) / (name + ".pb");
}

}  // namespace ebb::test
