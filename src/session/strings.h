// Strings as the int64 codes that stand for them inside a plan.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "ebb/tensor.h"

namespace ebb {

class StringTable {
 public:
  /// Equal strings get equal codes, and "" gets 0.
  Tensor encode(const Tensor& strings);
  Tensor decode(const Tensor& codes) const;

 private:
  std::vector<std::string> strings_{""};
  std::unordered_map<std::string, int64_t> codes_{{"", 0}};
};

}  // namespace ebb
