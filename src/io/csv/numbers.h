// Numbers as people write them, whatever the program's locale.
#pragma once

#include <optional>
#include <string_view>

namespace ebb::csv {

struct Number {
  double value;           ///< 0.05 for 5%.
  std::string_view unit;  ///< A currency sign, "%" or nothing.
};

/// The number that the whole of `text` is, with `decimal` as its mark: '.' or ','. The other mark,
/// a space or an apostrophe may group the digits before that in threes.
std::optional<Number> parse_number(std::string_view text, char decimal);

inline bool is_number(std::string_view text) {
  return parse_number(text, '.') || parse_number(text, ',');
}

}  // namespace ebb::csv
