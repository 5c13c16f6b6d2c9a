// All of the CUDA back end in a build without it.
#include "backends/cuda/backend.h"
#include "tensor/fail.h"

namespace ebb::cuda {

std::unique_ptr<plan::Backend> make_backend(const Options& options, const plan::Backend& /*host*/,
                                            plan::Evaluator /*evaluate*/) {
  fail(Error::Code::kUnavailable,
       "Cannot use GPU {}: this build of Ebb has no CUDA back end. Build it with EBB_WITH_CUDA, "
       "which "
       "needs the CUDA toolkit.",
       options.gpu);
}

}  // namespace ebb::cuda
