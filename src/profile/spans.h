// The parts of a run that a profile times. With no profile, each costs a load and a branch.
#pragma once

namespace ebb {

class Request;
namespace detail {
struct Node;
}  // namespace detail

namespace profiling {

class Recorder;

/// Of this thread, or null.
inline Recorder*& recorder() {
  static constinit thread_local Recorder* current = nullptr;
  return current;
}

/// Times its own life, less that of the Spans and kernels within it.
class Span {
 public:
  enum Kind { kRun, kPlanning };

  explicit Span(Kind kind) {
    if (recorder_ != nullptr) [[unlikely]]
      begin(kind);
  }
  /// An operation that runs by itself: on the host, or in an eager graph.
  explicit Span(const detail::Node& node) {
    if (recorder_ != nullptr) [[unlikely]]
      begin(node);
  }
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span() {
    if (recorder_ != nullptr) [[unlikely]]
      end();
  }

 private:
  void begin(Kind kind);
  void begin(const detail::Node& node);
  void end() noexcept;

  Recorder* recorder_ = recorder();
};

/// While it lives, back ends report their kernels, whose origins are the steps of `request`.
class Kernels {
 public:
  explicit Kernels(const Request& request) {
    if (recorder_ != nullptr) [[unlikely]]
      observe(&request);
  }
  Kernels(const Kernels&) = delete;
  Kernels& operator=(const Kernels&) = delete;
  ~Kernels() {
    if (recorder_ != nullptr) [[unlikely]]
      observe(nullptr);
  }

 private:
  void observe(const Request* request) noexcept;

  Recorder* recorder_ = recorder();
};

}  // namespace profiling
}  // namespace ebb
