#include "backends/cuda/runtime/compiler.h"

#include <cuda.h>
#include <nvrtc.h>

#include <array>
#include <memory>
#include <vector>

#include "backends/cuda/runtime/disk_cache.h"
#include "backends/cuda/runtime/shared_library.h"
#include "tensor/fail.h"

namespace ebb::cuda {
namespace {

struct Nvrtc {
  SharedLibrary library{fmt::format("libnvrtc.so.{}", CUDA_VERSION / 1000)};
  EBB_IMPORT(nvrtcVersion);
  EBB_IMPORT(nvrtcGetErrorString);
  EBB_IMPORT(nvrtcCreateProgram);
  EBB_IMPORT(nvrtcDestroyProgram);
  EBB_IMPORT(nvrtcCompileProgram);
  EBB_IMPORT(nvrtcGetProgramLogSize);
  EBB_IMPORT(nvrtcGetProgramLog);
  EBB_IMPORT(nvrtcGetCUBINSize);
  EBB_IMPORT(nvrtcGetCUBIN);
};

const Nvrtc& nvrtc() try {
  static const Nvrtc& loaded = *new Nvrtc;  // A static object's destructor may run a Session.
  return loaded;
} catch (const Error& error) {
  fail(Error::Code::kUnavailable, "Cannot use a GPU without NVRTC, which compiles its kernels: {}.",
       error.what());
}

// As on the CPU, a product and a sum become one FMA only where the code says so.
constexpr std::array kCompilerFlags{"--std=c++17", "--device-as-default-execution-space",
                                    "--fmad=false", "--disable-warnings", "--no-cache"};

}  // namespace

std::string compiler_identity(int architecture) {
  static const uint64_t of_ebb = [] {
    std::string all;
    for (const DeviceHeader& header : device_headers()) all += header.text;
    for (const char* flag : kCompilerFlags) all += flag;
    return checksum(all);
  }();
  int major = 0, minor = 0;
  nvrtc().nvrtcVersion(&major, &minor);
  return fmt::format("// NVRTC {}.{}, sm_{}, headers {:016x}\n", major, minor, architecture,
                     of_ebb);
}

std::string compile_source(const std::string& source, int architecture) {
  const Nvrtc& compiler = nvrtc();
  nvrtcProgram program = nullptr;
  const auto require = [&](nvrtcResult result) {
    if (result == NVRTC_SUCCESS) return;
    size_t size = 0;
    compiler.nvrtcGetProgramLogSize(program, &size);
    std::string log(size, '\0');
    if (size > 0) compiler.nvrtcGetProgramLog(program, log.data());
    fail(Error::Code::kUnavailable, "NVRTC cannot compile a kernel for sm_{}: {}.\n{}",
         architecture, compiler.nvrtcGetErrorString(result), log.c_str());
  };
  std::vector<const char*> names, texts;
  for (const DeviceHeader& header : device_headers()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  require(compiler.nvrtcCreateProgram(&program, source.c_str(), "kernels.cu",
                                      static_cast<int>(names.size()), texts.data(), names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(compiler.nvrtcDestroyProgram)> owner(
      &program, compiler.nvrtcDestroyProgram);

  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  std::vector<const char*> flags(kCompilerFlags.begin(), kCompilerFlags.end());
  flags.push_back(target.c_str());
  require(compiler.nvrtcCompileProgram(program, static_cast<int>(flags.size()), flags.data()));
  size_t size = 0;
  require(compiler.nvrtcGetCUBINSize(program, &size));
  std::string code(size, '\0');
  require(compiler.nvrtcGetCUBIN(program, code.data()));
  return code;
}

}  // namespace ebb::cuda
