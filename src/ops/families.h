// The families of built-in ops. Each is defined in the file of its name.
#pragma once

#include "graph/registry.h"

namespace ebb::ops {

OpDefs sources();
OpDefs variables();
OpDefs basic();
OpDefs unary();
OpDefs transcendental();
OpDefs binary();
OpDefs quotients();
OpDefs logic();
OpDefs activations();
OpDefs reductions();
OpDefs ranking();
OpDefs scans();
OpDefs losses();
OpDefs normalization();
OpDefs random();
OpDefs reshaping();
OpDefs layout();
OpDefs padding();
OpDefs joining();
OpDefs slicing();
OpDefs gathering();
OpDefs positions();
OpDefs products();
OpDefs einsum();
OpDefs factorizations();
OpDefs convolution();
OpDefs pooling();
OpDefs lists();
OpDefs control();  ///< In src/control, since its gradients are backward passes.

}  // namespace ebb::ops
