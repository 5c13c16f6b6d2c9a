// A progress bar for the examples.
#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <utility>

/// Redraws one line of a terminal, and erases it when destroyed. Writes nothing to a file or pipe.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label) : label_(std::move(label)) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (drawn_ >= 0) std::fputs("\r\x1b[K", stdout);
  }

  void show(double fraction) {
    const int filled = static_cast<int>(fraction * kWidth);
    if (!on_terminal_ || filled == drawn_) return;
    drawn_ = filled;
    fmt::print("\r{}  [{:<{}}] {:3.0f}%", label_, std::string(filled, '='), kWidth, 100 * fraction);
    std::fflush(stdout);
  }

 private:
  static constexpr int kWidth = 40;

  std::string label_;
  bool on_terminal_ = isatty(STDOUT_FILENO) != 0;
  int drawn_ = -1;
};
