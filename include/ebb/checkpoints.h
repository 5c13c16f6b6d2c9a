// Keeping a run's latest checkpoints, and loading weights that were trained elsewhere.
// Session::save() and Session::restore() deal with one checkpoint.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ebb/session.h"
#include "ebb/variable.h"

namespace ebb {

/// The last few checkpoints of one run, in a folder, as "step-<number>.safetensors". It leaves
/// other files there alone.
///
///     const ebb::CheckpointKeeper keeper("run", 3);
///     session.initialize();
///     for (int64_t step = keeper.restore_latest(session).value_or(0); step < steps;) {
///       session.run(train);
///       if (++step % 1000 == 0) keeper.save(session, step);
///     }
class CheckpointKeeper {
 public:
  /// Makes the folder if need be. `keep` must be at least 1.
  explicit CheckpointKeeper(std::filesystem::path folder, int keep = 3);

  /// Saves, and only then deletes all but the latest `keep`. `step` is any count of progress, from
  /// 0. Throws kFailedPrecondition if the folder has a later one, which is of some other run.
  void save(const Session& session, int64_t step) const;
  /// Restores the latest and gives its step, or gives nothing if the folder has none. If the latest
  /// is damaged, it throws rather than go back unasked.
  std::optional<int64_t> restore_latest(Session& session) const;

  std::vector<int64_t> steps() const;              ///< Of those in the folder, in ascending order.
  std::filesystem::path path(int64_t step) const;  ///< Whether or not it has been saved.

 private:
  std::filesystem::path folder_;
  int keep_;
};

/// Where a variable's value is among stored tensors.
struct WeightSource {
  /// If no tensor has this name, it is tried with '.' for each '/'.
  std::string name;
  /// The variable's axis i is the stored axis `axes[i]`; empty for the same order. PyTorch's Linear
  /// weights need {1, 0}, and its Conv2d weights {2, 3, 1, 0}.
  std::vector<int> axes;
};

struct WeightOptions {
  std::vector<Variable> variables;  ///< Those to load. If it is empty, all of the graph's.
  /// Called with each variable's name. If it is empty, each source has its variable's name.
  std::function<WeightSource(const std::string& variable)> source;
};

struct WeightReport {
  std::vector<std::string> loaded;     ///< Variables, in the order they were asked for.
  std::vector<std::string> missing;    ///< Variables that had no tensor, and are as they were.
  std::vector<std::string> left_over;  ///< Stored tensors that no variable took.
};
/// "Loaded 76 variables. Missing: none. Left over: "lm_head.weight"."
std::string to_string(const WeightReport& report);

/// Gives variables their values from a safetensors file, such as PyTorch's or a checkpoint, by
/// name. They need not have been initialized: Session::initialize() afterwards sets only the
/// others.
///
///     const ebb::WeightReport report = ebb::load_weights(session, "model.safetensors");
///
/// Floats of any width become the variable's float dtype, and integers its integer dtype. Throws,
/// having changed nothing, if a shape differs, a value does not fit, or no variable is found.
WeightReport load_weights(Session& session, const std::filesystem::path& file,
                          const WeightOptions& options = {});
/// The same, from tensors that were read, and perhaps cut or joined, beforehand.
WeightReport load_weights(Session& session, const std::map<std::string, Tensor>& stored,
                          const WeightOptions& options = {});

}  // namespace ebb
