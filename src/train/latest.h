// Reading state that one run may update several times.
#pragma once

#include "ebb/variable.h"

namespace ebb::train {

/// The value after the run's assignments that were added before this, so that none is lost.
inline Output latest(const Variable& state) {
  return state.graph().add("ReadVariableOp", {state}, {{"latest", true}}).output(0);
}

}  // namespace ebb::train
