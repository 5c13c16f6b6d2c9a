#include "backends/cuda/generate/launches.h"

#include <algorithm>
#include <map>
#include <span>
#include <unordered_map>

#include "backends/cuda/generate/hazards.h"
#include "tensor/fail.h"
#include "tensor/memory.h"

namespace ebb::cuda {
namespace {

// A kernel's arguments take at most 4 KiB, and one with very many bodies is slow to compile.
constexpr size_t kMostWords = 504, kMostBodies = 24;

using Steps = std::span<const Step>;

// The steps from the first that one launch can take.
Steps next_launch(Steps steps) {
  std::set<std::string_view> bodies;
  size_t count = 0, words = 1;
  for (; count < steps.size() && steps[count].grid.light; ++count) {
    bodies.insert(steps[count].body);
    words += 1 + steps[count].arguments.size();
    if (words > kMostWords || bodies.size() > kMostBodies) break;
  }
  return steps.first(std::max<size_t>(count, 1));
}

std::string body_function(size_t number, std::string_view body) {
  return fmt::format("EBB_INLINE void body{}(const Word* p, int number) {{\n{}}}\n", number, body);
}

std::string summary_of(Steps steps) {
  std::map<std::string_view, int> counts;
  for (const Step& step : steps) ++counts[step.name];
  std::string text;
  for (const auto& [name, count] : counts) {
    text += fmt::format("{}{} {}", text.empty() ? "a chain of " : ", ", count, name);
  }
  return text;
}

class Launcher {
 public:
  void add(Steps steps) {
    Launch& launch = result_.launches.emplace_back();
    if (steps.size() > 1) return add_chain(steps, launch);
    const Step& step = steps[0];
    launch.arguments = step.arguments;
    launch.summary = step.detail.empty() ? step.name : step.name + ' ' + step.detail;
    launch.call = step.call;
    if (step.call) return;
    launch.blocks = step.grid.blocks;
    launch.summary += fmt::format(", {} block{}", launch.blocks, launch.blocks == 1 ? "" : "s");
    const std::string text = body_function(0, step.body) +
                             fmt::format(
                                 "EBB_KERNEL(NAME, {}, {}) {{\n  await_earlier_kernels();\n"
                                 "  body0(arguments.at, block_index());\n}}\n",
                                 step.arguments.size(), step.grid.least_resident);
    launch.kernel = find_or_add({step.name, text, step.headers, step.grid.shared_bytes});
  }

  Launches take() { return std::move(result_); }

 private:
  // See device/chain.cuh.
  void add_chain(Steps steps, Launch& launch) {
    KernelSource source{"chain", "", {"chain.cuh"}, 0};
    // Numbering the bodies in sorted order lets the chains of a long, regular program share a
    // kernel.
    std::map<std::string_view, int64_t> bodies;
    for (const Step& step : steps) {
      bodies[step.body];
      source.headers.insert(step.headers.begin(), step.headers.end());
      source.shared_bytes = std::max(source.shared_bytes, round_up(step.grid.shared_bytes, 16));
    }
    std::string cases;
    int64_t count = 0;
    for (auto& [body, number] : bodies) {
      number = count++;
      source.text += body_function(number, body);
      cases += fmt::format("      case {0}: return body{0}(p, block);\n", number);
    }
    for (const Step& step : steps) {
      const int64_t head =
          (bodies[step.body] + 1) | step.grid.blocks << 16 | std::ssize(step.arguments) << 32;
      launch.arguments.push_back({kImmediate, head});
      launch.arguments.insert(launch.arguments.end(), step.arguments.begin(), step.arguments.end());
    }
    launch.arguments.emplace_back();
    if (launch.arguments.size() > kMostWords / 2) launch.arguments.resize(kMostWords);
    source.text += fmt::format(
        "EBB_KERNEL(NAME, {}, 1) {{\n"
        "  run_chain(arguments, {}, [](int body, const Word* p, int block) {{\n"
        "    switch (body) {{\n{}    }}\n  }});\n}}\n",
        launch.arguments.size(), source.shared_bytes, cases);
    source.shared_bytes += std::ssize(launch.arguments) * sizeof(uint64_t);
    launch.kernel = find_or_add(std::move(source));
    launch.summary = summary_of(steps);
  }

  // Gives the kernel a name and a namespace of its own.
  int find_or_add(KernelSource source) {
    const auto [entry, added] =
        numbers_.try_emplace(source.text, static_cast<int>(numbers_.size()));
    if (!added) return entry->second;
    source.name += fmt::format("_{}", entry->second);
    source.text.replace(source.text.rfind("NAME"), 4, source.name);
    source.text = fmt::format("namespace of_{} {{\n{}}}\n", source.name, source.text);
    result_.sources.push_back(std::move(source));
    return entry->second;
  }

  Launches result_;
  std::unordered_map<std::string, int> numbers_;
};

}  // namespace

Launches make_launches(const std::vector<Step>& steps) {
  Launcher launcher;
  Hazards hazards;
  for (Steps rest = steps; !rest.empty();) {
    const Steps taken = next_launch(rest);
    launcher.add(taken);
    hazards.add(taken);
    rest = rest.subspan(taken.size());
  }
  Launches result = launcher.take();
  std::vector<std::vector<int>> after = hazards.dependencies();
  for (size_t i = 0; i < after.size(); ++i) result.launches[i].after = std::move(after[i]);
  return result;
}

}  // namespace ebb::cuda
