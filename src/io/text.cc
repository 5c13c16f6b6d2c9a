#include "io/text.h"

#include <iconv.h>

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
  const size_t zero = bytes.substr(0, 64).find('\0');
  return zero == std::string_view::npos ? "" : zero % 2 == 0 ? "UTF-16BE" : "UTF-16LE";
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
  if (!text || text->find('\0') != std::string::npos) {
    fail("it is not text in {}. If it is in another encoding, set CsvOptions::encoding.",
         encoding.empty() ? "UTF-8 or Windows-1252" : encoding);
  }
  while (text->starts_with(kUtf8Mark)) text->erase(0, kUtf8Mark.size());
  if (text->ends_with('\x1A')) text->pop_back();  // DOS's end of file.
  return std::move(*text);
}

}  // namespace ebb::io
