#include "tensor/float_mode.h"

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace ebb {

DefaultFloatMode::DefaultFloatMode() {
#if defined(__x86_64__)
  // <cfenv> takes longer than a small step, so it is only for a changed x87 unit (long double).
  constexpr unsigned kDefaultSse = 0x1F80, kStatusFlags = 0x3F, kDefaultX87 = 0x37F;
  uint16_t x87 = 0;
  asm volatile("fnstcw %0" : "=m"(x87));
  if (x87 == kDefaultX87) {
    sse_ = _mm_getcsr();
    if ((sse_ & ~kStatusFlags) == kDefaultSse) return;
    saved_ = Saved::kSse;
    _mm_setcsr(kDefaultSse | (sse_ & kStatusFlags));
    return;
  }
#endif
  saved_ = Saved::kAll;
  std::fegetenv(&all_);
  std::fesetenv(FE_DFL_ENV);
}

void DefaultFloatMode::restore() const {
#if defined(__x86_64__)
  if (saved_ == Saved::kSse) return _mm_setcsr(sse_);
#endif
  std::fesetenv(&all_);
}

}  // namespace ebb
