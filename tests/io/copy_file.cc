// Reads a file with Ebb and prints it; given a second path, writes it again as Ebb would.
#include <iostream>

#include "ebb/io.h"

namespace {

void print(const std::string& name, const ebb::Tensor& tensor) {
  std::cout << name << ": " << tensor << '\n';
}

void copy(const std::filesystem::path& from, const char* to) {
  if (from.extension() == ".npy") {
    const ebb::Tensor tensor = ebb::read_npy(from);
    print("array", tensor);
    if (to != nullptr) ebb::write_npy(to, tensor);
  } else if (from.extension() == ".safetensors") {
    const auto tensors = ebb::read_safetensors(from, {.widen_floats = false});
    for (const auto& [name, tensor] : tensors) print(name, tensor);
    if (to != nullptr) ebb::write_safetensors(to, tensors, ebb::read_safetensors_metadata(from));
  } else if (from.extension() == ".idx") {
    print("array", ebb::read_idx(from));
  } else {
    const ebb::Table table = ebb::read_csv(from);
    for (size_t i = 0; i < table.names.size(); ++i) print(table.names[i], table.columns[i]);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw std::runtime_error("usage: copy_file FROM [TO]");
  copy(argv[1], argv[2]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
