// Checks cases, and each of them again after Ebb has written and read it.
//
//     graph_def_replay CASE.pb...          Cases that TensorFlow recorded.
//     graph_def_replay FAMILY.jsonl...     Conformance cases, with the gradients that Ebb adds.
//     graph_def_replay --time N CASE.pb    The milliseconds of N calls of the first run that
//     fetches.
#include <chrono>
#include <fstream>
#include <iostream>

#include "conformance/json_values.h"
#include "graph_def/cases.h"

namespace {

using ebb::test::attrs_of;
using ebb::test::Case;
using ebb::test::CaseRun;
using ebb::test::Json;
using ebb::test::tensor_of;

Case conformance_case(const Json& c) {
  const ebb::Graph graph;
  const auto find = [&](const Json& names) {
    ebb::Outputs found;
    for (const Json& name : names) found.push_back(graph.output(name.get<std::string>()));
    return found;
  };
  for (const Json& node : c["nodes"]) {
    graph.add(node["op"].get<std::string>(), find(node["inputs"]), attrs_of(node), node["name"]);
  }

  CaseRun run{.rtol = c["rtol"], .atol = c["atol"]};
  for (const auto& [name, value] : c["feeds"].items()) {
    run.feeds.push_back(name);
    run.values.push_back(tensor_of(value));
  }
  for (const auto& [name, value] : c["values"].items()) {
    run.fetches.push_back(name);
    run.results.push_back(tensor_of(value));
  }
  const auto differentiate = [&](const ebb::Outputs& ys, const Json& round, const char* seeds,
                                 const char* xs) {
    const ebb::GradientOptions options{.grad_ys = find(round[seeds]),
                                       .unconnected = ebb::Unconnected::kZero};
    ebb::Outputs dxs;
    for (const auto& dx : ebb::gradients(ys, find(round[xs]), options)) {
      run.results.push_back(tensor_of(round["expect"][dxs.size()]));
      run.fetches.push_back(dxs.emplace_back(dx.value()).name());
    }
    return dxs;
  };
  if (c.contains("first")) {
    const ebb::Outputs first = differentiate(find(c["first"]["ys"]), c["first"], "grad_ys", "xs");
    if (c.contains("second")) differentiate(first, c["second"], "weights", "wrt");
  }
  return {graph, {run}};
}

void print_times(const Case& c, int calls) {
  ebb::Session session(c.graph, {.threads = 1});
  for (const CaseRun& run : c.runs) {
    ebb::Callable call = prepare_run(session, c.graph, run);
    call.run(run.values);
    if (run.fetches.empty()) continue;
    for (int i = 0; i < calls; ++i) {
      const auto start = std::chrono::steady_clock::now();
      call.run(run.values);
      const std::chrono::duration<double, std::milli> time =
          std::chrono::steady_clock::now() - start;
      std::cout << time.count() << '\n';
    }
    return;
  }
}

struct Tally {
  void check(const std::string& name, const std::function<std::string()>& difference) {
    std::string wrong;
    try {
      wrong = difference();
    } catch (const ebb::Error& error) {
      wrong = error.what();
    }
    if (!wrong.empty()) std::cout << name << ": " << wrong << std::endl;
    passed += wrong.empty() ? 1 : 0;
    ++total;
  }

  int passed = 0, total = 0;
};

void replay_family(const std::filesystem::path& path, Tally& tally) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const Json c = Json::parse(line);
    if (c.contains("error")) continue;
    std::string name = c["name"];
    std::ranges::replace(name, '/', '.');
    tally.check(name, [&] { return difference_when_read_back(conformance_case(c), name); });
  }
}

std::string replay_case(const std::filesystem::path& path) {
  const Case c = ebb::test::read_case(path);
  double largest = 0;
  if (std::string wrong = first_difference(c, &largest); !wrong.empty()) return wrong;
  std::cout << path.stem().string() << ": the largest difference is " << largest << std::endl;
  const std::string wrong = difference_when_read_back(c, path.stem());
  return wrong.empty() ? wrong : "read back, " + wrong;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> args(argv + 1, argv + argc);
  if (args.size() == 3 && args[0] == "--time") {
    print_times(ebb::test::read_case(args[2]), std::stoi(args[1]));
    return 0;
  }
  Tally tally;
  for (const std::string& path : args) {
    if (path.ends_with(".jsonl")) {
      replay_family(path, tally);
    } else {
      tally.check(path, [&] { return replay_case(path); });
    }
  }
  std::cout << tally.passed << "/" << tally.total << " cases pass\n";
  return tally.total > 0 && tally.passed == tally.total ? 0 : 1;
}
