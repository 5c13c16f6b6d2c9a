// Reading a fuzzer's bytes as decisions. Past the last byte, each is the first alternative.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace ebb::fuzz {

class Choices {
 public:
  explicit Choices(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  /// Up to 256 alternatives.
  size_t below(size_t count) {
    if (rest_.empty()) return 0;
    const auto byte = static_cast<unsigned char>(rest_.front());
    rest_.remove_prefix(1);
    return byte % count;
  }
  bool flag() { return below(2) == 1; }
  bool one_in(size_t count) { return below(count) == count - 1; }

  template <class T>
  T one_of(std::initializer_list<T> all) {
    return all.begin()[below(all.size())];
  }

  /// Where sums, products and conversions overflow.
  int64_t extreme() {
    constexpr int64_t k31 = int64_t{1} << 31;
    return one_of<int64_t>({k31 - 1, -k31, k31, 2 * k31, 2 * k31 + 1, k31 * 512, k31 * k31, 65536,
                            INT64_MAX, INT64_MAX - 1, INT64_MIN, -INT64_MAX, 64, 65, -65, 256});
  }
  int64_t integer() {
    return one_in(16) ? extreme() : one_of<int64_t>({1, 0, 2, -1, 3, 1, 0, 2, 4, -2, 5, -3, 17});
  }

 private:
  std::string_view rest_;
};

}  // namespace ebb::fuzz
