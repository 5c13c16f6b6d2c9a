// NumPy's npy format: a magic string, a version, the header's length, the header as a Python
// dictionary, and then the elements.
#include <algorithm>
#include <charconv>
#include <numeric>

#include "ebb/io.h"
#include "io/errors.h"
#include "io/permute.h"
#include "io/replace_file.h"
#include "io/stored_type.h"
#include "io/text.h"
#include "tensor/access.h"

namespace ebb {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr int64_t kMostUnstoredStrings = 1 << 20;  // They take memory, but no room in the file.

struct NpyHeader {
  std::string descr;  // "<f4"
  bool fortran_order = false;
  std::vector<int64_t> sizes;
};

// Reads {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }, with its keys in any order.
class NpyHeaderParser {
 public:
  explicit NpyHeaderParser(std::string_view text) : text_(text), rest_(text) {}

  NpyHeader parse() {
    std::optional<std::string> descr;
    std::optional<bool> fortran_order;
    std::optional<std::vector<int64_t>> sizes;
    items("{", "}", [&] {
      const std::string key = string();
      expect(take(":"));
      if (key == "descr" && take("[")) {
        fail(Error::Code::kUnimplemented, "it is a structured array. Save each field by itself.");
      } else if (key == "descr") {
        descr = string();
      } else if (key == "fortran_order") {
        fortran_order = take("True");
        expect(*fortran_order || take("False"));
      } else {
        expect(key == "shape");
        sizes.emplace();
        items("(", ")", [&] { sizes->push_back(count()); });
      }
    });
    skip_spaces();
    expect(descr && fortran_order && sizes && rest_.empty());
    return {*descr, *fortran_order, *sizes};
  }

 private:
  void expect(bool holds) const {
    if (!holds) io::fail_damaged("it is corrupt: its header is " + io::excerpt(text_));
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  template <class Item>
  void items(std::string_view open, std::string_view close, const Item& item) {
    expect(take(open));
    while (!take(close)) {
      item();
      if (!take(",")) return expect(take(close));
    }
  }

  std::string string() {
    const bool single = take("'");
    expect(single || take("\""));
    const size_t end = rest_.find(single ? '\'' : '"');
    expect(end != std::string_view::npos);
    return std::string(std::exchange(rest_, rest_.substr(end + 1)).substr(0, end));
  }

  int64_t count() {
    int64_t value = -1;
    const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value).ptr;
    expect(value >= 0);
    rest_.remove_prefix(end - rest_.data());
    take("L");  // Python 2's long integers.
    return value;
  }

  std::string_view text_, rest_;
};

// Numbers, or strings of a fixed number of characters that are padded with zeros.
struct NpyType {
  const io::StoredType* numbers = nullptr;
  bool is_utf32 = false;
  int64_t size = 0;
  std::endian order = std::endian::little;
};

NpyType parse_npy_type(std::string_view descr) {
  std::string_view code = descr;
  NpyType type{.order = code.starts_with('>') ? std::endian::big : std::endian::little};
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  if ((type.numbers = io::find_stored_type(&io::StoredType::npy, code)) != nullptr) {
    type.size = type.numbers->size;
    return type;
  }
  type.is_utf32 = code.starts_with('U');
  int32_t characters = -1;
  const char* end = code.data() + code.size();
  if ((type.is_utf32 || code.starts_with('S')) &&
      std::from_chars(code.data() + 1, end, characters).ptr == end && characters >= 0) {
    type.size = int64_t{characters} * (type.is_utf32 ? 4 : 1);
    return type;
  }
  fail(Error::Code::kUnimplemented,
       "it has the dtype {}{}, which Ebb lacks. Convert the array with astype() before saving it.",
       io::excerpt(descr), code.starts_with('O') ? " of Python objects" : "");
}

Tensor read_npy_strings(const io::InputFile& file, int64_t offset, const NpyType& type,
                        const Shape& shape) {
  std::string stored = file.text(offset, shape.elements() * type.size);
  if (type.is_utf32 && type.order == std::endian::big) {
    io::swap_byte_order(std::as_writable_bytes(std::span(stored)), 4);
  }
  Tensor tensor = Tensor::zeros(DType::kString, shape);
  size_t at = 0;
  for (std::string& element : tensor.mutable_values<std::string>()) {
    element = stored.substr(std::exchange(at, at + type.size), type.size);
    if (type.is_utf32) {
      std::optional<std::string> text = io::recode(element, "UTF-32LE", "UTF-8");
      if (!text) io::fail_damaged("it is corrupt: one of its strings is not Unicode");
      element = std::move(*text);
    }
    element.resize(element.find_last_not_of('\0') + 1);
  }
  return tensor;
}

Tensor parse_npy(const io::InputFile& file) {
  if (!kNpyMagic.starts_with(file.text(0, std::min(file.size(), std::ssize(kNpyMagic))))) {
    file.fail_not("an npy file");
  }
  const uint64_t version = file.little_endian(6, 2);
  if (version < 1 || version > 3) {
    fail(Error::Code::kUnimplemented, "its format version is {}.{}, but Ebb reads 1.0 to 3.0.",
         version & 0xFF, version >> 8);
  }
  const int length_bytes = version == 1 ? 2 : 4;
  const auto length = static_cast<int64_t>(file.little_endian(8, length_bytes));
  NpyHeader header = NpyHeaderParser(file.text(8 + length_bytes, length)).parse();
  const NpyType type = parse_npy_type(header.descr);
  const std::optional<int64_t> bytes =
      io::stored_bytes(header.sizes, std::max<int64_t>(type.size, 1));
  if (!bytes) io::fail_damaged("it is corrupt: its shape is " + listed(header.sizes));
  const int64_t start = 8 + length_bytes + length;
  file.expect_size(start + (type.size == 0 ? 0 : *bytes));
  if (type.size == 0 && *bytes > kMostUnstoredStrings) {
    fail(Error::Code::kResourceExhausted, "it claims {} strings of no width; the limit is {}.",
         *bytes, kMostUnstoredStrings);
  }

  // An array in Fortran order is its transpose in C order.
  std::vector<int> axes(header.fortran_order ? header.sizes.size() : 0);
  std::iota(axes.rbegin(), axes.rend(), 0);
  if (header.fortran_order) std::reverse(header.sizes.begin(), header.sizes.end());
  return io::permute_axes(
      type.numbers != nullptr
          ? io::read_stored(file, start, *type.numbers, header.sizes, type.order)
          : read_npy_strings(file, start, type, header.sizes),
      axes);
}

// The descr and the elements.
std::pair<std::string, std::string> encode_npy_strings(std::span<const std::string> strings) {
  std::vector<std::string> wide;
  for (const std::string& one : strings) {
    if (one.ends_with('\0')) {
      fail("the string {} ends in a zero byte, which NumPy would drop.", io::excerpt(one));
    }
    if (auto text = io::recode(one, "UTF-8", "UTF-32LE")) wide.push_back(std::move(*text));
  }
  const bool unicode = wide.size() == strings.size();
  if (unicode) strings = wide;
  size_t size = unicode ? 4 : 1;
  for (const std::string& one : strings) size = std::max(size, one.size());
  std::string elements;
  for (const std::string& one : strings) elements.append(one).append(size - one.size(), '\0');
  return {unicode ? fmt::format("<U{}", size / 4) : fmt::format("|S{}", size), elements};
}

// Version 1.0, which has room for any shape.
std::string npy_header_bytes(std::string_view descr, const Shape& shape) {
  std::string sizes;
  for (const int64_t size : shape.dims()) {
    sizes += fmt::format("{}{}", sizes.empty() ? "" : ", ", size);
  }
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 descr, sizes, shape.rank() == 1 ? "," : "");
  constexpr size_t kLead = 10, kHeaderAlignment = 64;
  text.append(-(kLead + text.size() + 1) % kHeaderAlignment, ' ') += '\n';
  const std::string version_and_length{1, 0, char(text.size() & 0xFF), char(text.size() >> 8)};
  return std::string(kNpyMagic) + version_and_length + text;
}

void store_npy(const std::filesystem::path& path, std::string_view descr, const Shape& shape,
               std::span<const std::byte> elements) {
  const std::string header = npy_header_bytes(descr, shape);
  io::replace_file(path, {std::as_bytes(std::span(header)), elements});
}

}  // namespace

Tensor read_npy(const std::filesystem::path& path) {
  return io::naming_file("read", path, [&] { return parse_npy(io::InputFile(path)); });
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  io::naming_file("write", path, [&] {
    if (!tensor.has_value()) fail("the Tensor holds nothing.");
    if (tensor.dtype() == DType::kString) {
      const auto [descr, elements] = encode_npy_strings(tensor.values<std::string>());
      return store_npy(path, descr, tensor.shape(), std::as_bytes(std::span(elements)));
    }
    const io::StoredType& type = io::stored_type_of(tensor.dtype());
    store_npy(path, fmt::format("{}{}", type.size == 1 ? '|' : '<', type.npy), tensor.shape(),
              tensor.bytes());
  });
}

}  // namespace ebb
