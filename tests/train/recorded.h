// What record.py got from PyTorch, and the inputs that it used.
#pragma once

#include <fstream>
#include <iterator>
#include <sstream>

#include "autodiff/expect.h"

namespace ebb::test {

inline Numbers recorded(const std::string& name) {
  std::ifstream file(EBB_RECORDED);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(name + ' ')) continue;
    std::istringstream numbers(line.substr(name.size()));
    return {std::istream_iterator<double>(numbers), {}};
  }
  ADD_FAILURE() << EBB_RECORDED " has no line for " << name;
  return {};
}

inline Tensor wave(int phase, const Shape& shape, DType dtype = kF64) {
  Numbers values(shape.elements());
  for (int i = 0; i < std::ssize(values); ++i) values[i] = std::sin(phase + 0.7 * i * i);
  return Tensor(shape, values).cast(dtype);
}

inline void append(Numbers& numbers, const Tensor& more) {
  for (const double x : more.cast(kF64).to_vector<double>()) numbers.push_back(x);
}

}  // namespace ebb::test
