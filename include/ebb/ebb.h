// All of Ebb, apart from "ebb/eigen.h" and the optional libraries' headers.
//
// The API is what the installed headers declare outside ebb::detail. All else may change in any
// release, even if a shared library exports it.
// Beside `using namespace std`, write ebb::rank, ebb::identity and ebb::stack.
#pragma once

#include "ebb/batches.h"
#include "ebb/checkpoints.h"
#include "ebb/control_flow.h"
#include "ebb/custom_op.h"
#include "ebb/error.h"
#include "ebb/gradient_checker.h"
#include "ebb/gradient_registry.h"
#include "ebb/gradients.h"
#include "ebb/graph.h"
#include "ebb/input.h"
#include "ebb/io.h"
#include "ebb/layers.h"
#include "ebb/lbfgs.h"
#include "ebb/ops/array.h"
#include "ebb/ops/linalg.h"
#include "ebb/ops/math.h"
#include "ebb/ops/nn.h"
#include "ebb/ops/random.h"
#include "ebb/optimizers.h"
#include "ebb/profile.h"
#include "ebb/schedules.h"
#include "ebb/session.h"
#include "ebb/tensor.h"
#include "ebb/variable.h"
#include "ebb/version.h"
