// Names from users, made fit for the files of other tools.
#pragma once

#include <string>
#include <string_view>

namespace ebb {

bool is_utf8(std::string_view text);

/// Valid UTF-8 that XML and JSON can hold: a byte that is not part of such a character, or is a
/// control character, becomes the four characters of "\xff".
std::string printable(std::string_view text);

}  // namespace ebb
