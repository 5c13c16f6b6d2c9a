#include "graph_def/cases.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>

#include "graph_def/encoding.h"
#include "graph_def/values.h"
#include "tensor/access.h"

namespace ebb::test {
namespace {

namespace fs = std::filesystem;

fs::path runs_path(fs::path path) { return path.replace_extension(".runs"); }

CaseRun run_from(graph_def::proto::NodeDef node) {
  auto& attrs = *node.mutable_attr();
  const auto names = [&](const char* key) {
    const auto& list = attrs[key].list().s();
    return std::vector<std::string>(list.begin(), list.end());
  };
  const auto tensors = [&](const char* key) {
    std::vector<Tensor> all;
    for (const auto& one : attrs[key].list().tensor()) all.push_back(graph_def::to_tensor(one));
    return all;
  };
  return {names("feeds"),     names("fetches"),  names("targets"),  tensors("values"),
          tensors("results"), attrs["rtol"].f(), attrs["atol"].f(), attrs["gradient_of"].s()};
}

std::string mismatch(const Tensor& got, const Tensor& wanted, const CaseRun& run, double& largest) {
  if (got.dtype() != wanted.dtype() || got.shape() != wanted.shape() || !is_floating(got.dtype())) {
    return TensorAccess::identical(got, wanted) ? "" : fmt::format("is {}, not {}", got, wanted);
  }
  const auto a = got.cast(DType::kFloat64).to_vector<double>();
  const auto b = wanted.cast(DType::kFloat64).to_vector<double>();
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    const double error = std::abs(a[i] - b[i]);
    largest = std::max(largest, error);
    if (std::isfinite(b[i]) && error <= run.atol + run.rtol * std::abs(b[i])) continue;
    return fmt::format("has {} at {}, not {}", a[i], i, b[i]);
  }
  return "";
}

}  // namespace

Case read_case(const fs::path& path) {
  Case c{read_graph_def(path), {}};
  std::ostringstream bytes;
  bytes << std::ifstream(runs_path(path), std::ios::binary).rdbuf();
  const auto runs = graph_def::parse_binary(bytes.str(), runs_path(path).string());
  for (const auto& node : runs.node()) {
    CaseRun& run = c.runs.emplace_back(run_from(node));
    if (run.gradient_of.empty()) continue;
    Outputs xs;
    for (const std::string& name : run.fetches) xs.push_back(c.graph.output(name));
    const Gradients dxs = gradients(c.graph.output(std::exchange(run.gradient_of, "")), xs);
    for (size_t i = 0; i < xs.size(); ++i) run.fetches[i] = dxs[i].value().name();
  }
  return c;
}

void write_case(const fs::path& path, const Case& c) {
  write_graph_def(path, c.graph);
  graph_def::proto::GraphDef runs;
  for (const CaseRun& run : c.runs) {
    auto& attrs = *runs.add_node()->mutable_attr();
    const Attrs all{{"feeds", run.feeds},   {"fetches", run.fetches}, {"targets", run.targets},
                    {"values", run.values}, {"results", run.results}, {"rtol", run.rtol},
                    {"atol", run.atol}};
    for (const auto& [name, value] : all) attrs[name] = graph_def::to_attr_value(value);
  }
  std::ofstream(runs_path(path), std::ios::binary) << graph_def::to_binary(runs);
}

Callable prepare_run(Session& session, const Graph& graph, const CaseRun& run) {
  Outputs feeds;
  for (const std::string& name : run.feeds) feeds.push_back(graph.output(name));
  std::vector<Fetch> fetches(run.fetches.begin(), run.fetches.end());
  for (const std::string& name : run.targets) fetches.emplace_back(graph.operation(name));
  return session.prepare(feeds, fetches);
}

std::string first_difference(const Case& c, double* largest_error) {
  if (c.runs.empty()) return "it has no runs";
  double unused = 0;
  double& largest = largest_error != nullptr ? *largest_error : unused;
  Session session(c.graph, {.threads = 1});
  for (const CaseRun& run : c.runs) {
    Callable call = prepare_run(session, c.graph, run);
    const std::span<const Tensor> got = call.run(run.values);
    for (size_t i = 0; i < run.fetches.size(); ++i) {
      const std::string wrong = mismatch(got[i], run.results.at(i), run, largest);
      if (wrong.empty()) continue;
      return fmt::format("in run {}, {} {}", &run - c.runs.data(), run.fetches[i], wrong);
    }
  }
  return "";
}

std::string difference_when_read_back(const Case& c, const std::string& name) {
  const char* kept = std::getenv("EBB_CASES");  // NOLINT(concurrency-mt-unsafe)
  const fs::path folder =
      kept != nullptr ? kept : fs::temp_directory_path() / fmt::format("ebb_cases_{}", getpid());
  fs::create_directories(folder);
  const fs::path path = folder / (name + ".pb");
  write_case(path, c);
  const Case read = read_case(path);
  if (kept == nullptr) fs::remove_all(folder);
  return first_difference(read);
}

}  // namespace ebb::test
