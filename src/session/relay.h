// Running a program that is spread over several devices.
#pragma once

#include "plan/backend.h"
#include "session/devices.h"

namespace ebb {

/// It runs the parts in turn, and waits for what each leaves in the host's memory.
std::unique_ptr<plan::Executable> make_relay(plan::Partition partition, int inputs,
                                             Devices& devices);

}  // namespace ebb
