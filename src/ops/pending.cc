// Temporary: an empty table for each family that has no file yet.
#include "ops/families.h"

namespace ebb::ops {

[[gnu::weak]] OpDefs basic() { return {}; }
[[gnu::weak]] OpDefs unary() { return {}; }
[[gnu::weak]] OpDefs binary() { return {}; }
[[gnu::weak]] OpDefs activations() { return {}; }
[[gnu::weak]] OpDefs reductions() { return {}; }
[[gnu::weak]] OpDefs scans() { return {}; }
[[gnu::weak]] OpDefs losses() { return {}; }
[[gnu::weak]] OpDefs normalization() { return {}; }
[[gnu::weak]] OpDefs random() { return {}; }
[[gnu::weak]] OpDefs reshaping() { return {}; }
[[gnu::weak]] OpDefs layout() { return {}; }
[[gnu::weak]] OpDefs joining() { return {}; }
[[gnu::weak]] OpDefs slicing() { return {}; }
[[gnu::weak]] OpDefs gathering() { return {}; }
[[gnu::weak]] OpDefs products() { return {}; }
[[gnu::weak]] OpDefs einsum() { return {}; }
[[gnu::weak]] OpDefs factorizations() { return {}; }
[[gnu::weak]] OpDefs convolution() { return {}; }
[[gnu::weak]] OpDefs pooling() { return {}; }

}  // namespace ebb::ops
