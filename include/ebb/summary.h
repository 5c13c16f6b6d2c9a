// Scalars and histograms for TensorBoard. Link ebb::summary, which needs Protocol Buffers.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "ebb/tensor.h"

namespace ebb {

struct SummaryOptions {
  /// The first step that a resumed run will write. TensorBoard then drops what the folder already
  /// has from that step on, which the interrupted run wrote after its last checkpoint.
  std::optional<int64_t> resume_at = {};
};

/// Writes the events of one run to a new file in a folder. Safe to call from several threads.
///
///     ebb::SummaryWriter log("runs/first");  // tensorboard --logdir runs
///     log.scalar("train/loss", session.run(loss), step);
///
/// An event is in the file when its call returns, so a process that dies loses none. A call that
/// throws, as with kResourceExhausted for a full disk, leaves the file as it was, and usable.
///
/// A tag is UTF-8 text that is not empty and has no control characters. Steps count from 0.
class SummaryWriter {
 public:
  /// Makes the folder if need be, and leaves what is there alone.
  explicit SummaryWriter(const std::filesystem::path& folder, const SummaryOptions& options = {});
  SummaryWriter(SummaryWriter&& other) noexcept;
  SummaryWriter& operator=(SummaryWriter&& other) noexcept;
  ~SummaryWriter();

  /// A number, or a Tensor of one. TensorBoard keeps it as float32, NaN and infinity included.
  void scalar(std::string_view tag, const Tensor& value, int64_t step);
  /// Counts the elements in 1 to 10,000 equal `buckets`, from the least element to the greatest.
  /// If some are NaN or infinite, their number goes to the scalar "<tag>/not_finite" instead.
  void histogram(std::string_view tag, const Tensor& values, int64_t step, int buckets = 30);

  std::filesystem::path path() const;  ///< Of the file.

 private:
  class State;
  State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace ebb
