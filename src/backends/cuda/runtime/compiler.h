// Compiling generated source with NVRTC. None of this needs a GPU.
#pragma once

#include <span>
#include <string>

namespace ebb::cuda {

/// A file that generated source may include. The build embeds them in the library.
struct DeviceHeader {
  const char* name;
  const char* text;
};
std::span<const DeviceHeader> device_headers();

/// Differs whenever the same source could compile differently. Throws kUnavailable without NVRTC.
std::string compiler_identity(int architecture);

/// The machine code. Safe from several threads.
std::string compile_source(const std::string& source, int architecture);

}  // namespace ebb::cuda
