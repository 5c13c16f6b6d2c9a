#include "io/csv/numbers.h"

#include <charconv>
#include <string>

#include "io/csv/rows.h"

namespace ebb::csv {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_digits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

// The digits before the decimal mark, without what groups them. Empty if the groups are wrong.
std::optional<std::string> take_whole_part(std::string_view& text, char decimal) {
  std::string digits(take_digits(text));
  if (digits.empty() || digits.size() > 3 || digits[0] == '0') return digits;
  for (const std::string_view mark :
       {decimal == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F", "\u2009", "\u2019"}) {
    if (!text.starts_with(mark)) continue;
    while (take_prefix(text, mark)) {
      const std::string_view group = take_digits(text);
      if (group.size() != 3) return std::nullopt;
      digits += group;
    }
    break;
  }
  return digits;
}

// What C++ itself reads, with no sign.
std::optional<double> parse_plain(std::string_view text) {
  if (text.starts_with('-')) return std::nullopt;
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool underflows = error == std::errc::result_out_of_range && text.find('-') < text.size();
  if (end != text.data() + text.size() || (error != std::errc() && !underflows))
    return std::nullopt;
  return value;
}

std::optional<double> parse_magnitude(std::string_view text, char decimal) {
  if (decimal == '.') {
    if (const std::optional<double> value = parse_plain(text)) return value;
  }
  std::optional<std::string> plain = take_whole_part(text, decimal);
  if (!plain) return std::nullopt;
  if (take_prefix(text, {&decimal, 1})) *plain += '.';
  if (text.find('.') != std::string_view::npos) return std::nullopt;
  return parse_plain(plain->append(text));
}

bool take_minus(std::string_view& text) {
  return take_prefix(text, "-") || take_prefix(text, "\u2212");
}

// Takes it from either end of `text`.
std::string_view take_unit(std::string_view& text) {
  for (const std::string_view unit : {"%", "$", "€", "£", "¥"}) {
    if (text.ends_with(unit)) {
      text.remove_suffix(unit.size());
    } else if (unit == "%" || !take_prefix(text, unit)) {
      continue;
    }
    text = trim(text);
    return unit;
  }
  return {};
}

// Takes an accountant's sign: (1.50) or 1.50-. A bare (1) or 18- is more likely a label.
bool take_debit(std::string_view& text) {
  const bool brackets = text.starts_with('(') && text.ends_with(')');
  if (!brackets && !text.ends_with('-')) return false;
  const std::string_view inside = text.substr(0, text.size() - 1).substr(brackets ? 1 : 0);
  if (inside.find_first_not_of("0123456789") == std::string_view::npos) return false;
  text = inside;
  return true;
}

}  // namespace

std::optional<Number> parse_number(std::string_view text, char decimal) {
  if (const std::optional<double> value = parse_magnitude(text, decimal)) return Number{*value};
  const bool has_dash = text.find('-') != std::string_view::npos;
  bool negative = take_debit(text) || take_minus(text);
  const bool positive = !negative && take_prefix(text, "+");
  const std::string_view unit = take_unit(text);
  if (!negative && !positive) negative = take_debit(text) || take_minus(text);
  // An accountant's zero: $ -
  if (has_dash && text.empty() && !unit.empty() && unit != "%") return Number{0, unit};
  const std::optional<double> magnitude = parse_magnitude(text, decimal);
  if (!magnitude) return std::nullopt;
  return Number{(negative ? -*magnitude : *magnitude) / (unit == "%" ? 100 : 1), unit};
}

}  // namespace ebb::csv
