#include "tensor/printable.h"

#include <fmt/core.h>

#include <bit>

namespace ebb {
namespace {

struct Character {
  char32_t code = 0;
  size_t length = 0;  // Zero if the bytes are not UTF-8.
};

Character first_character(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  const size_t length = std::countl_one(first);
  if (length == 0) return {first, 1};
  if (length == 1 || length > 4 || length > text.size()) return {};
  char32_t code = first & (0x7F >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return {};
    code = code << 6 | (next & 0x3F);
  }
  const char32_t least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
  if (code < least || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return {};
  return {code, length};
}

// The bytes of the first character, or 0 if it cannot be shown.
size_t printable_length(std::string_view text) {
  const auto [code, length] = first_character(text);
  const bool is_control = code < ' ' || (code >= 0x7F && code < 0xA0);
  return is_control || code == 0xFFFE || code == 0xFFFF ? 0 : length;
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const size_t length = first_character(text).length;
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    if (length > 0) {
      result += text.substr(0, length);
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(length > 0 ? length : 1);
  }
  return result;
}

}  // namespace ebb
