// The devices that operations can be placed on.
#pragma once

#include <cstdint>

#include "ebb/c_api.h"

namespace ebb::c_api {

/// Random, positive, and with room above it for each device to have its own.
uint64_t new_incarnation();

/// A new list: the CPU, then each GPU that can be used.
TF_DeviceList* list_devices(uint64_t incarnation);

}  // namespace ebb::c_api
