// A scratch folder for each test, and comparing tensors bit for bit.
#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>

#include "ebb/io.h"
#include "refusals.h"
#include "tensor/access.h"

namespace ebb::test {

using namespace std::string_literals;
using Code = Error::Code;
using testing::ElementsAre;
namespace fs = std::filesystem;

inline std::string bytes_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

class InFolder : public testing::Test {
 protected:
  InFolder() { fs::create_directories(folder); }
  ~InFolder() override { fs::remove_all(folder); }

  fs::path file_of(const std::string& bytes, const std::string& name = "data") const {
    fs::remove(folder / name);  // Some file systems sync a file that is written over.
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  std::set<std::string> listing() const {
    std::set<std::string> names;
    for (const fs::path& path : fs::directory_iterator(folder)) names.insert(path.filename());
    return names;
  }

  const fs::path folder = fs::path(testing::TempDir()) / ("ebb_io_" + std::to_string(getpid()));
  const fs::path samples = EBB_IO_SAMPLES;
};

inline testing::AssertionResult same(const Tensor& actual, const Tensor& expected) {
  if (TensorAccess::identical(actual, expected)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << to_string(actual) << " is not " << to_string(expected);
}

inline constexpr DType kNumericDTypes[] = {DType::kFloat32,  DType::kFloat64, DType::kFloat16,
                                           DType::kBFloat16, DType::kInt32,   DType::kInt64,
                                           DType::kUInt8,    DType::kBool};

/// 0, 1, 2 and so on.
inline Tensor counting(DType dtype, const Shape& shape) {
  Tensor tensor = Tensor::zeros(DType::kInt32, shape);
  int next = 0;
  for (int32_t& x : tensor.mutable_values<int32_t>()) x = next++;
  return tensor.cast(dtype);
}

}  // namespace ebb::test
