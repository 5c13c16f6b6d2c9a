// Replays conformance cases through the public API. Prints each failure, then "passed/total".
//
//     replay [--backend cpu|reference|cuda] [--threads N] [--eager] [--sample N] FILE.jsonl...
//
// Cases run in a child process that is restarted after a crash, so one fault costs one case.
#include <ebb/ebb.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iostream>
#include <random>
#include <sstream>

#include "conformance/json_values.h"

namespace {

using ebb::test::attrs_of;
using ebb::test::Json;
using ebb::test::tensor_of;
using ebb::test::with_element_type;

struct Settings {
  ebb::SessionOptions session;
  bool eager = false;  // Fed placeholders become constants of an eager graph.
};

// Empty if `got` is right, else what is wrong with it.
std::string difference(const ebb::Tensor& got, const ebb::Tensor& want, double rtol, double atol) {
  std::ostringstream out;
  out.precision(15);
  if (got.dtype() != want.dtype()) return "has the wrong dtype";
  if (!(got.shape() == want.shape())) {
    out << "has shape " << got.shape() << ", not " << want.shape();
    return out.str();
  }
  with_element_type(want.dtype(), [&]<class T>(T) {
    const std::span<const T> gots = got.values<T>(), wants = want.values<T>();
    for (size_t i = 0; i < wants.size(); ++i) {
      const double g = static_cast<double>(gots[i]), w = static_cast<double>(wants[i]);
      const bool near = std::isnan(w)
                            ? std::isnan(g)
                            : std::isfinite(w) && std::abs(g - w) <= atol + rtol * std::abs(w);
      if (gots[i] == wants[i] || (std::is_floating_point_v<T> && near)) continue;
      out << "[" << i << "] is " << +gots[i] << ", not " << +wants[i];
      return;
    }
  });
  return out.str();
}

class Replay {
 public:
  Replay(const Json& c, const Settings& settings) : case_(c), settings_(settings) {}

  // Empty if the case holds.
  std::string verdict() {
    try {
      build();
      if (!case_.contains("error")) return check();
      evaluate(find(case_["fetch"]));
      return "was accepted";
    } catch (const ebb::Error& e) {
      using enum ebb::Error::Code;
      if (!case_.contains("error")) return std::string("threw: ") + e.what();
      const bool lacking =
          e.code() == kUnimplemented || e.code() == kNotFound || e.code() == kUnavailable;
      return lacking ? std::string("threw a code that means a missing feature, not a mistake: ") +
                           e.what()
                     : "";
    }
  }

 private:
  void build() {
    if (settings_.eager) graph_ = ebb::Graph::eager(settings_.session);
    const Json& feeds = case_["feeds"];
    for (const Json& node : case_["nodes"]) {
      const std::string name = node["name"];
      if (settings_.eager && feeds.contains(name + ":0")) {
        outputs_[name + ":0"] = ebb::constant(graph_, tensor_of(feeds[name + ":0"]));
        continue;
      }
      const ebb::Operation op =
          graph_.add(node["op"].get<std::string>(), find(node["inputs"]), attrs_of(node), name);
      for (const ebb::Output& y : op.outputs())
        outputs_[name + ":" + std::to_string(y.index())] = y;
    }
  }

  ebb::Outputs find(const Json& names) const {
    ebb::Outputs found;
    for (const Json& name : names) found.push_back(outputs_.at(name.get<std::string>()));
    return found;
  }

  std::vector<ebb::Tensor> evaluate(const ebb::Outputs& fetches) const {
    std::vector<ebb::Tensor> results;
    if (settings_.eager) {
      for (const ebb::Output& y : fetches) results.push_back(y.value());
      return results;
    }
    ebb::Feeds feeds;
    for (const auto& [name, value] : case_["feeds"].items())
      feeds.push_back({outputs_.at(name), tensor_of(value)});
    ebb::Session session(graph_, settings_.session);
    session.run(fetches, feeds);
    return session.run(fetches, feeds);  // The second run meets the first one's leftovers.
  }

  // Adds one round of gradients to what is checked, and returns them.
  ebb::Outputs differentiate(const char* round, const ebb::Outputs& ys, const char* seeds,
                             const char* xs) {
    const Json& r = case_[round];
    const ebb::Gradients grads = ebb::gradients(
        ys, find(r[xs]), {.grad_ys = find(r[seeds]), .unconnected = ebb::Unconnected::kZero});
    ebb::Outputs dense;
    for (size_t i = 0; i < grads.size(); ++i) {
      dense.push_back(grads[i].value());
      expect(round + (" gradient for " + r[xs][i].get<std::string>()), dense.back(),
             r["expect"][i]);
    }
    return dense;
  }

  void expect(const std::string& label, const ebb::Output& y, const Json& value) {
    labels_.push_back(label);
    fetches_.push_back(y);
    wanted_.push_back(tensor_of(value));
  }

  std::string check() {
    for (const auto& [name, value] : case_["values"].items())
      expect(name, outputs_.at(name), value);
    if (case_.contains("first")) {
      const ebb::Outputs first =
          differentiate("first", find(case_["first"]["ys"]), "grad_ys", "xs");
      if (case_.contains("second")) differentiate("second", first, "weights", "wrt");
    }
    // All together, then each alone: what is fetched decides what can be fused and overwritten.
    const std::vector<ebb::Tensor> together = evaluate(fetches_);
    for (size_t i = 0; i < fetches_.size(); ++i) {
      for (const ebb::Tensor& got : {together[i], evaluate({fetches_[i]})[0]}) {
        const std::string wrong = difference(got, wanted_[i], case_["rtol"], case_["atol"]);
        if (!wrong.empty()) return labels_[i] + " " + wrong;
      }
    }
    return "";
  }

  const Json& case_;
  const Settings& settings_;
  ebb::Graph graph_;
  std::map<std::string, ebb::Output> outputs_;
  std::vector<std::string> labels_;
  ebb::Outputs fetches_;
  std::vector<ebb::Tensor> wanted_;
};

struct Progress {
  size_t next = 0, passed = 0;
};

void replay_from(Progress& progress, const std::vector<Json>& cases, const Settings& settings) {
  for (; progress.next < cases.size(); ++progress.next) {
    alarm(300);  // Only for a hang. The simulator compiles a large case for most of a minute.
    const std::string verdict = Replay(cases[progress.next], settings).verdict();
    if (verdict.empty())
      ++progress.passed;
    else
      std::cout << cases[progress.next]["name"].get<std::string>() << ": " << verdict << std::endl;
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, ebb::Backend> backends{{"cpu", ebb::Backend::kCpu},
                                                     {"reference", ebb::Backend::kReference},
                                                     {"cuda", ebb::Backend::kCuda}};
  Settings settings;
  std::vector<Json> cases;
  size_t sample = SIZE_MAX;
  for (int i = 1; i < argc; ++i) {
    const std::string arg = argv[i];
    if (arg == "--backend")
      settings.session.backend = backends.at(argv[++i]);
    else if (arg == "--threads")
      settings.session.threads = std::stoi(argv[++i]);
    else if (arg == "--sample")
      sample = std::stoul(argv[++i]);
    else if (arg == "--eager")
      settings.eager = true;
    else {
      std::ifstream file(arg);
      if (!file) throw std::runtime_error("cannot open " + arg);
      for (std::string line; std::getline(file, line);) cases.push_back(Json::parse(line));
    }
  }
  if (settings.eager) std::erase_if(cases, [](const Json& c) { return c.contains("error"); });
  if (sample < cases.size()) {
    std::shuffle(cases.begin(), cases.end(), std::mt19937_64(1));
    cases.resize(sample);
  }

  auto& progress = *new (mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Progress;
  int status = 0;  // A sanitizer may fail the child as it exits.
  while (progress.next < cases.size()) {
    if (fork() == 0) {
      replay_from(progress, cases, settings);
      return 0;
    }
    wait(&status);
    if (progress.next < cases.size())
      std::cout << cases[progress.next++]["name"].get<std::string>() << ": crashed or hung"
                << std::endl;
  }
  std::cout << progress.passed << "/" << cases.size() << " cases pass\n";
  return !cases.empty() && progress.passed == cases.size() && status == 0 ? 0 : 1;
}
