// The table of built-in ops.
#include "ops/families.h"

namespace ebb {

OpDefs builtin_ops() {
  using namespace ops;
  OpDefs all;
  for (const auto family :
       {sources,        variables,     basic,       unary,      transcendental, binary,
        quotients,      logic,         activations, reductions, ranking,        scans,
        losses,         normalization, random,      reshaping,  layout,         padding,
        joining,        slicing,       gathering,   positions,  products,       einsum,
        factorizations, convolution,   pooling,     lists,      control}) {
    const OpDefs defs = family();
    all.insert(all.end(), defs.begin(), defs.end());
  }
  return all;
}

}  // namespace ebb
