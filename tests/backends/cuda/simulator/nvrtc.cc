// A stand-in for NVRTC that compiles for the host. It first has the real one compile the same
// source for each architecture that $EBB_SIMULATOR_NVRTC lists, as in "80 90".
#include <dlfcn.h>
#include <nvrtc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

struct _nvrtcProgram {
  std::string source;
  std::vector<const char*> header_texts, header_names;
  std::string log, code;
};

namespace {

namespace fs = std::filesystem;

#define EBB_REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(real_nvrtc(), #name))

void* real_nvrtc() {
  static void* const library = dlopen(EBB_REAL_NVRTC, RTLD_NOW);
  return library;
}

std::string architectures() {
  const char* listed = std::getenv("EBB_SIMULATOR_NVRTC");
  return listed != nullptr ? listed : "";
}

bool compiles_for(const std::string& architecture, _nvrtcProgram& program,
                  std::vector<const char*> flags) {
  const std::string target = "--gpu-architecture=sm_" + architecture;
  flags.back() = target.c_str();
  nvrtcProgram real = nullptr;
  EBB_REAL(nvrtcCreateProgram)
  (&real, program.source.c_str(), "kernels.cu", static_cast<int>(program.header_names.size()),
   program.header_texts.data(), program.header_names.data());
  const nvrtcResult result =
      EBB_REAL(nvrtcCompileProgram)(real, static_cast<int>(flags.size()), flags.data());
  size_t size = 0;
  EBB_REAL(nvrtcGetProgramLogSize)(real, &size);
  program.log.resize(size);
  EBB_REAL(nvrtcGetProgramLog)(real, program.log.data());
  EBB_REAL(nvrtcDestroyProgram)(&real);
  return result == NVRTC_SUCCESS;
}

std::string contents_of(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return text.str();
}

bool compile_for_host(_nvrtcProgram& program) {
  const fs::path folder = fs::temp_directory_path() / ("ebb-simulator-" + std::to_string(gettid()));
  fs::create_directories(folder / "ir");
  for (size_t i = 0; i < program.header_names.size(); ++i) {
    std::ofstream(folder / program.header_names[i]) << program.header_texts[i];
  }
  for (const char* own : {"intrinsics.cuh", "thread.h"}) {
    fs::copy_file(fs::path(EBB_SIMULATOR_DIR) / own, folder / own,
                  fs::copy_options::overwrite_existing);
  }
  std::ofstream(folder / "kernels.cc") << program.source;
  // A misaligned access would stop a GPU, so here it traps.
  const std::string command =
      "cd '" + folder.string() +
      "' && '" EBB_HOST_COMPILER
      "' -std=c++17 -O1 -w -pipe -shared -fPIC -fvisibility=hidden -fno-exceptions -nostdlib "
      "-fno-strict-aliasing -fwrapv"
      " -ffp-contract=off -fsanitize=alignment -fsanitize-undefined-trap-on-error -D__CUDACC_RTC__"
      " kernels.cc -o kernels.so '" EBB_SIMULATOR_LIBRARY "' 2>log";
  const bool compiled = std::system(command.c_str()) == 0;
  program.log = contents_of(folder / "log");
  const std::string library = contents_of(folder / "kernels.so");
  const auto size = static_cast<ssize_t>(library.size());
  program.code = std::string(reinterpret_cast<const char*>(&size), sizeof size) + library;
  fs::remove_all(folder);
  return compiled;
}

}  // namespace

// No real version, so that the cache keeps the two kinds of code apart, and remembers which
// architectures were tried.
nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 0;
  *minor = static_cast<int>(std::hash<std::string>()(architectures()));
  return NVRTC_SUCCESS;
}

const char* nvrtcGetErrorString(nvrtcResult) { return "it does not compile"; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char*, int headers,
                               const char* const* texts, const char* const* names) {
  *program = new _nvrtcProgram{source, {texts, texts + headers}, {names, names + headers}};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* flags) {
  std::istringstream listed(architectures());
  for (std::string architecture; listed >> architecture;) {
    if (!compiles_for(architecture, *program, {flags, flags + count}))
      return NVRTC_ERROR_COMPILATION;
  }
  return compile_for_host(*program) ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  *size = program->log.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  std::copy_n(program->log.c_str(), program->log.size() + 1, log);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  *size = program->code.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* code) {
  std::copy(program->code.begin(), program->code.end(), code);
  return NVRTC_SUCCESS;
}
