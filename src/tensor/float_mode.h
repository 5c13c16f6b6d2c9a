// Computing in IEEE 754's default mode, whatever the calling program has chosen.
#pragma once

#include <cfenv>

namespace ebb {

/// While it lives, this thread rounds to nearest, keeps subnormal numbers and traps on nothing.
/// Kernels rely on all three. No function of the user's may be called meanwhile.
class [[nodiscard]] DefaultFloatMode {
 public:
  DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (saved_ != Saved::kNothing) restore();
  }

 private:
  void restore() const;

  enum class Saved { kNothing, kSse, kAll } saved_ = Saved::kNothing;
  union {
    unsigned sse_;
    std::fenv_t all_;
  };
};

}  // namespace ebb
