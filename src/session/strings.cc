#include "session/strings.h"

#include <algorithm>

namespace ebb {

Tensor StringTable::encode(const Tensor& strings) {
  Tensor codes = Tensor::zeros(DType::kInt64, strings.shape());
  auto code = codes.mutable_values<int64_t>().begin();
  for (const std::string& text : strings.values<std::string>()) {
    const auto [entry, added] = codes_.try_emplace(text, strings_.size());
    if (added) strings_.push_back(text);
    *code++ = entry->second;
  }
  return codes;
}

Tensor StringTable::decode(const Tensor& codes) const {
  Tensor strings = Tensor::zeros(DType::kString, codes.shape());
  auto text = strings.mutable_values<std::string>().begin();
  for (const int64_t code : codes.values<int64_t>()) *text++ = strings_[code];
  return strings;
}

}  // namespace ebb
