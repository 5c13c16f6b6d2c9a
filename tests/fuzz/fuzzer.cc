// libFuzzer's entry points. It leaves flags that start with two dashes to the program.
//
//     fuzzer --target=NAME [--seeds=FOLDER] [LIBFUZZER_FLAG...] [FOLDER_OR_INPUT...]
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "fuzz/target.h"

namespace {

const ebb::fuzz::Target* chosen = nullptr;

void write_seeds(const std::filesystem::path& folder) {
  create_directories(folder);
  int count = 0;
  for (const std::string& seed : chosen->seeds()) {
    std::ofstream(folder / ("seed" + std::to_string(count++)), std::ios::binary) << seed;
  }
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const std::vector<std::string> flags(*argv + 1, *argv + *argc);
  for (const std::string& flag : flags) {
    for (const ebb::fuzz::Target* target : ebb::fuzz::targets()) {
      if (flag == "--target=" + std::string(target->name)) chosen = target;
    }
    if (chosen != nullptr && flag.starts_with("--seeds=")) write_seeds(flag.substr(8));
  }
  if (chosen != nullptr) return 0;
  std::cerr << "Give --target=NAME first, with one of these names:\n";
  for (const ebb::fuzz::Target* target : ebb::fuzz::targets()) std::cerr << target->name << '\n';
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    chosen->consume({reinterpret_cast<const char*>(data), size});
  } catch (const ebb::Error& error) {
    ebb::fuzz::trace(error.what());
  }
  return 0;
}
