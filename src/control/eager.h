// Control flow in an eager graph: the host decides, and the graph records only what ran.
#pragma once

#include "ebb/control_flow.h"

namespace ebb::control::eager {

Outputs cond(const Output& predicate, const std::function<Outputs()>& if_true,
             const std::function<Outputs()>& if_false);
Outputs while_loop(const std::function<Output(const Outputs&)>& condition,
                   const std::function<Outputs(const Outputs&)>& body, Outputs state);
Output scan(const std::function<Output(Output, Output)>& step, const Output& elements,
            Output state);
Outputs call(const std::function<Outputs(const Outputs&)>& fn, const Outputs& inputs);

// An array is the chain of the writes that made it. Those are recorded, but have no value.

Output write(const Output& flow, const Output& index, const Output& value);
Output read(const Output& flow, const Output& index);
Output stack(const Output& flow);

}  // namespace ebb::control::eager
