#include "io/text.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "io/errors.h"

namespace ebb::io {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

// Empty if the first bytes do not tell.
std::string encoding_by_start(std::string_view bytes) {
  if (bytes.starts_with(kUtf8Mark)) return "UTF-8";
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32";
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) return "UTF-16";
  // In UTF-16, every digit, separator and Latin letter has a zero byte.
  const std::string_view start = bytes.substr(0, 1024);
  std::array<size_t, 2> zeros{};
  for (size_t i = 0; i < start.size(); ++i) zeros[i % 2] += start[i] == '\0' ? 1 : 0;
  if (std::max(zeros[0], zeros[1]) <= 1 + start.size() / 8) return "";
  return zeros[0] > zeros[1] ? "UTF-16BE" : "UTF-16LE";
}

}  // namespace

std::optional<std::string> recode(std::string_view bytes, const std::string& from,
                                  const std::string& to) {
  const iconv_t opened = iconv_open(to.c_str(), from.c_str());
  if (opened == reinterpret_cast<iconv_t>(-1)) {
    fail("this system cannot convert the encoding {}. `iconv -l` lists those that it can.",
         excerpt(from));
  }
  const std::unique_ptr<void, decltype(&iconv_close)> converter(opened, iconv_close);
  std::string result;
  std::array<char, 1 << 14> piece;
  char* in = const_cast<char*>(bytes.data());
  size_t left = bytes.size();
  // The last call, with no input, gives a letter that was waiting for an accent.
  for (bool last = false; !last;) {
    last = left == 0;
    char* out = piece.data();
    size_t room = piece.size();
    const size_t status = iconv(opened, last ? nullptr : &in, &left, &out, &room);
    if (status == static_cast<size_t>(-1) && errno != E2BIG) return std::nullopt;
    result.append(piece.data(), out);
  }
  return result;
}

std::string decode_text(std::string_view bytes, std::string encoding) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    fail("it is a workbook or a zip archive, not text. Save the sheet as CSV.");
  }
  if (encoding.empty()) encoding = encoding_by_start(bytes);
  std::optional<std::string> text = recode(bytes, encoding.empty() ? "UTF-8" : encoding, "UTF-8");
  if (!text && encoding.empty()) text = recode(bytes, "CP1252", "UTF-8");
  if (!text) {
    fail("it is not text in {}. If it is in another encoding, set CsvOptions::encoding.",
         encoding.empty() ? "UTF-8 or Windows-1252" : encoding);
  }
  if (const auto zero = std::ranges::find(*text, '\0'); zero != text->end()) {
    fail("it is not text: line {} has a zero byte.", 1 + std::count(text->begin(), zero, '\n'));
  }
  while (text->starts_with(kUtf8Mark)) text->erase(0, kUtf8Mark.size());
  if (text->ends_with('\x1A')) text->pop_back();  // DOS's end of file.
  return std::move(*text);
}

}  // namespace ebb::io
