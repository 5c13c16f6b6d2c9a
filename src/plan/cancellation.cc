#include "plan/cancellation.h"

#include "tensor/fail.h"

namespace ebb {

void Cancellation::throw_cancelled() {
  fail(Error::Code::kCancelled, "The run was cancelled by Session::cancel().");
}

}  // namespace ebb
