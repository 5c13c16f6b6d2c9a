// A case is a graph, NAME.pb, and some runs of it with their results, NAME.runs. cases.py reads
// and writes the same files, so TensorFlow and Ebb can each judge the other.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ebb/graph_def.h"

namespace ebb::test {

struct CaseRun {
  std::vector<std::string> feeds, fetches, targets;
  std::vector<Tensor> values, results;
  double rtol = 0, atol = 0;
  /// If not empty, the results are this one's gradients with respect to the fetches.
  std::string gradient_of = {};
};

struct Case {
  Graph graph;
  std::vector<CaseRun> runs;
};

/// `path` is the graph's. The gradients that its runs ask for are added, and fetched by name.
Case read_case(const std::filesystem::path& path);
void write_case(const std::filesystem::path& path, const Case& c);

Callable prepare_run(Session& session, const Graph& graph, const CaseRun& run);
/// Empty if one Session gives every result, else the first that is wrong. `largest_error`, if any,
/// is raised to the largest difference between floats.
std::string first_difference(const Case& c, double* largest_error = nullptr);

/// The same after writing the case and reading it back. If the environment has EBB_CASES, the
/// files stay in that folder, for judge.py.
std::string difference_when_read_back(const Case& c, const std::string& name);

}  // namespace ebb::test
