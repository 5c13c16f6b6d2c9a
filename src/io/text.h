// Text in other encodings than UTF-8.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ebb::io {

/// Empty if `bytes` are not valid in `from`. Throws if iconv does not know an encoding.
std::optional<std::string> recode(std::string_view bytes, const std::string& from,
                                  const std::string& to);

/// A text file as UTF-8 with no byte-order mark. If `encoding` is empty, it is what such a mark
/// says; or UTF-16, going by its zero bytes; or UTF-8 if it can be; or else Windows-1252.
std::string decode_text(std::string_view bytes, std::string encoding);

}  // namespace ebb::io
