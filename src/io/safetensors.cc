// A file is the length of its header in 8 bytes, the header in JSON, and then the tensors' elements
// with no gaps. Every number is little-endian.
#include "io/safetensors.h"

#include <zlib.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ebb/io.h"
#include "io/errors.h"
#include "io/replace_file.h"
#include "io/stored_type.h"
#include "tensor/access.h"
#include "tensor/elements.h"

namespace ebb::io {
namespace {

using nlohmann::json;

constexpr char kMetadataKey[] = "__metadata__";
constexpr std::string_view kBlankChecksum = "00000000";
constexpr int kLengthBytes = 8;
constexpr uint64_t kLongestHeader = 100'000'000;  // The format's own limit.

class Crc {
 public:
  void add(std::span<const std::byte> bytes) {
    if (bytes.empty()) return;  // zlib starts again if it is given a null pointer.
    value_ = crc32_z(value_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  std::string digits() const { return fmt::format("{:08x}", value_); }

 private:
  uLong value_ = 0;
};

struct SafetensorsHeader {
  std::string bytes;  // With the length.
  json entries;       // Without the metadata.
  Metadata metadata;
};

// Counts the outermost names, and bounds the nesting. The parser's callback could do both, but
// with one it takes quadratic time.
class HeaderOutline final : public json::json_sax_t {
 public:
  size_t names() const { return names_; }

  bool key(std::string&) override {
    names_ += depth_ == 1 ? 1 : 0;
    return true;
  }
  bool start_object(size_t) override { return open(); }
  bool start_array(size_t) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(int64_t) override { return true; }
  bool number_unsigned(uint64_t) override { return true; }
  bool number_float(double, const std::string&) override { return true; }
  bool string(std::string&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool parse_error(size_t, const std::string&, const json::exception&) override { return false; }

 private:
  bool open() {
    constexpr int kDeepest = 8;
    if (++depth_ > kDeepest) fail_damaged("it is corrupt: its header is nested too deeply");
    return true;
  }
  bool close() {
    --depth_;
    return true;
  }

  int depth_ = 0;
  size_t names_ = 0;
};

// `text` starts with a brace.
json parse_entries(std::string_view text) {
  HeaderOutline outline;
  if (!json::sax_parse(text, &outline)) {
    fail_damaged("it is corrupt: its header is not valid JSON");
  }
  json entries = json::parse(text);
  if (entries.size() != outline.names()) fail_damaged("it is corrupt: its header has a name twice");
  return entries;
}

SafetensorsHeader read_safetensors_header(const InputFile& file,
                                          Error::Code if_unknown = Error::Code::kInvalidArgument) {
  const uint64_t length = file.little_endian(0, kLengthBytes);
  if (length > kLongestHeader || file.text(kLengthBytes, 1) != "{") {
    file.fail_not("a safetensors file", if_unknown);
  }
  SafetensorsHeader header{file.text(0, kLengthBytes + static_cast<int64_t>(length))};
  header.entries = parse_entries(std::string_view(header.bytes).substr(kLengthBytes));
  const json metadata = header.entries.value(kMetadataKey, json());
  header.entries.erase(kMetadataKey);
  for (const auto& [key, value] : metadata.items()) {
    if (!metadata.is_object() || !value.is_string()) {
      fail_damaged("it is corrupt: its metadata is not a map of strings");
    }
    header.metadata[key] = value.get<std::string>();
  }
  return header;
}

// Where a tensor is, counted from the end of the header.
struct Extent {
  std::string name, dtype;
  std::vector<int64_t> sizes;
  int64_t begin = 0, end = 0;
};

Extent parse_extent(const std::string& name, const json& entry) {
  const auto expect = [&](bool holds, std::string_view field) {
    if (holds) return;
    fail_damaged(fmt::format("it is corrupt: the tensor {} has no valid {}", excerpt(name), field));
  };
  const auto counts = [&](const char* field) {
    expect(entry.contains(field) && entry[field].is_array(), field);
    std::vector<int64_t> values;
    for (const json& value : entry[field]) {
      expect(value.is_number_unsigned() && value.get<uint64_t>() < uint64_t{1} << 60, field);
      values.push_back(value.get<int64_t>());
    }
    return values;
  };
  expect(entry.contains("dtype") && entry["dtype"].is_string(), "dtype");
  const std::vector<int64_t> offsets = counts("data_offsets");
  expect(offsets.size() == 2 && offsets[0] <= offsets[1], "data_offsets");
  return {name, entry["dtype"].get<std::string>(), counts("shape"), offsets[0], offsets[1]};
}

// In the order of the file, which they must fill.
std::vector<Extent> parse_extents(const InputFile& file, const SafetensorsHeader& header) {
  std::vector<Extent> extents;
  for (const auto& [name, entry] : header.entries.items()) {
    extents.push_back(parse_extent(name, entry));
  }
  std::sort(extents.begin(), extents.end(), [](const Extent& a, const Extent& b) {
    return std::tie(a.begin, a.end) < std::tie(b.begin, b.end);
  });
  int64_t end = 0;
  for (const Extent& extent : extents) {
    if (extent.begin != end) {
      fail_damaged(fmt::format("it is corrupt: the tensor {} starts at {} rather than {}",
                               excerpt(extent.name), extent.begin, end));
    }
    end = extent.end;
  }
  file.expect_size(std::ssize(header.bytes) + end);
  return extents;
}

void verify_checksum(const InputFile& file, std::string header, const std::string& stated) {
  const std::string lead = fmt::format(R"("{}":")", kChecksumKey);
  if (const size_t at = header.find(lead + stated); at != std::string::npos) {
    header.replace(at + lead.size(), stated.size(), stated.size(), '0');
  }
  Crc crc;
  crc.add(std::as_bytes(std::span(header)));
  std::vector<std::byte> piece(std::min<int64_t>(file.size(), 1 << 18));
  for (int64_t at = std::ssize(header); at < file.size(); at += std::ssize(piece)) {
    piece.resize(std::min(std::ssize(piece), file.size() - at));
    file.read(at, piece);
    crc.add(piece);
  }
  if (crc.digits() == stated) return;
  fail(Error::Code::kDataLoss,
       "it is corrupt, or was changed after it was written: its checksum is {}, but it says {}.",
       crc.digits(), excerpt(stated));
}

Tensor read_extent(const InputFile& file, int64_t start, const Extent& extent) {
  const StoredType* type = find_stored_type(&StoredType::safetensors, extent.dtype);
  if (type == nullptr) {
    fail(Error::Code::kUnimplemented, "the tensor {} has the dtype {}, which Ebb lacks.",
         excerpt(extent.name), excerpt(extent.dtype));
  }
  if (stored_bytes(extent.sizes, type->size) != extent.end - extent.begin) {
    fail_damaged(fmt::format("it is corrupt: the tensor {} is {}{}, but has {} bytes",
                             excerpt(extent.name), extent.dtype, listed(extent.sizes),
                             extent.end - extent.begin));
  }
  try {
    return read_stored(file, start + extent.begin, *type, extent.sizes);
  } catch (const Error& error) {
    fail(error.code(), "at the tensor {}, {}", excerpt(extent.name), error.what());
  }
}

// Padded so that the elements are aligned.
std::string header_bytes(json entries, const Metadata& metadata) {
  if (!metadata.empty()) entries[kMetadataKey] = metadata;
  std::string text;
  try {
    text = entries.dump();
  } catch (const json::type_error&) {
    fail("a tensor's name or the metadata is not UTF-8.");
  }
  text.append(-text.size() % kLengthBytes, ' ');
  const uint64_t length = text.size();
  if (length > kLongestHeader) {
    fail("its names and metadata take {} bytes, but the format allows {}.", length, kLongestHeader);
  }
  return std::string(reinterpret_cast<const char*>(&length), kLengthBytes) + text;
}

}  // namespace

Safetensors load_safetensors(const std::filesystem::path& path, Error::Code if_unknown) {
  const InputFile file(path);
  const SafetensorsHeader header = read_safetensors_header(file, if_unknown);
  const std::vector<Extent> extents = parse_extents(file, header);
  if (header.metadata.contains(kChecksumKey)) {
    verify_checksum(file, header.bytes, header.metadata.at(kChecksumKey));
  }
  Safetensors result{.metadata = header.metadata};
  for (const Extent& extent : extents) {
    result.tensors[extent.name] = read_extent(file, std::ssize(header.bytes), extent);
  }
  return result;
}

void store_safetensors(const std::filesystem::path& path,
                       const std::map<std::string, Tensor>& tensors, Metadata metadata) {
  for (const auto& [name, tensor] : tensors) {
    if (name == kMetadataKey) fail("the format keeps the name {} for itself.", excerpt(name));
    if (!tensor.has_value()) fail("the Tensor for {} holds nothing.", excerpt(name));
    if (tensor.dtype() == DType::kString) {
      fail("{} is of strings, which safetensors cannot hold. write_npy() can.", excerpt(name));
    }
  }
  json entries = json::object();
  std::vector<std::span<const std::byte>> pieces(1);
  size_t end = 0;
  for (const int64_t size : {8, 4, 2, 1}) {  // Widest first, which aligns them all.
    for (const auto& [name, tensor] : tensors) {
      const StoredType& type = stored_type_of(tensor.dtype());
      if (type.size != size) continue;
      const size_t begin = std::exchange(end, end + pieces.emplace_back(tensor.bytes()).size());
      entries[name] = {{"dtype", type.safetensors},
                       {"shape", tensor.shape().to_vector()},
                       {"data_offsets", {begin, end}}};
    }
  }

  if (metadata.contains(kChecksumKey)) {
    metadata[kChecksumKey] = kBlankChecksum;
    const std::string blank = header_bytes(entries, metadata);
    Crc crc;
    crc.add(std::as_bytes(std::span(blank)));
    for (const std::span<const std::byte> piece : pieces) crc.add(piece);
    metadata[kChecksumKey] = crc.digits();
  }
  const std::string header = header_bytes(std::move(entries), metadata);
  pieces[0] = std::as_bytes(std::span(header));
  replace_file(path, pieces);
}

}  // namespace ebb::io

namespace ebb {

std::map<std::string, Tensor> read_safetensors(const std::filesystem::path& path,
                                               const SafetensorsOptions& options) {
  return io::naming_file("read", path, [&] {
    std::map<std::string, Tensor> tensors = io::load_safetensors(path).tensors;
    for (auto& [name, tensor] : tensors) {
      if (options.widen_floats && is_half(tensor.dtype())) tensor = tensor.cast(DType::kFloat32);
    }
    return tensors;
  });
}

std::map<std::string, std::string> read_safetensors_metadata(const std::filesystem::path& path) {
  return io::naming_file("read", path,
                         [&] { return io::read_safetensors_header(io::InputFile(path)).metadata; });
}

void write_safetensors(const std::filesystem::path& path,
                       const std::map<std::string, Tensor>& tensors,
                       const std::map<std::string, std::string>& metadata) {
  io::naming_file("write", path, [&] { io::store_safetensors(path, tensors, metadata); });
}

}  // namespace ebb
