// The IDX format: two zero bytes, a type code, a rank, that many 32-bit sizes, then the elements in
// row-major order. Every number is big-endian.
#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "ebb/io.h"
#include "io/byte_source.h"
#include "io/errors.h"
#include "tensor/access.h"
#include "tensor/fail.h"
#include "tensor/memory.h"

namespace ebb {
namespace {

using io::ByteSource;
using io::fail_damaged;

template <class T>
T from_big_endian(T value) {
  if constexpr (std::endian::native == std::endian::big) return value;
  auto bytes = std::bit_cast<std::array<std::byte, sizeof(T)>>(value);
  std::reverse(bytes.begin(), bytes.end());
  return std::bit_cast<T>(bytes);
}

// Reads what follows the header: elements stored as `Stored`, into a tensor of `T`.
template <class Stored, class T = Stored>
Tensor read_elements(ByteSource& source, const Shape& shape) {
  // In floating point, since the sizes in a damaged header may overflow any integer.
  double promised = sizeof(Stored);
  for (const int64_t size : shape.dims()) promised *= static_cast<double>(size);
  promised += static_cast<double>(source.position());
  const std::string claim = fmt::format("its header promises {} in {:.15g} bytes",
                                        type_name(kDTypeOf<T>, shape), promised);
  if (promised > source.capacity()) {
    fail_damaged(fmt::format("it is truncated or corrupt: {}, more than the file holds", claim));
  }

  // Only reading tells how much a gzipped file or a pipe holds, so its pieces wait until all have
  // arrived.
  const bool waits = !source.knows_its_size();
  const double needed = promised * sizeof(T) / sizeof(Stored) + (waits ? promised : 0);
  if (needed > static_cast<double>(machine_memory())) {
    fail(Error::Code::kResourceExhausted,
         "{}. Reading it takes {:.15g}, but this machine or container has {}.", claim, needed,
         readable_bytes(machine_memory()));
  }

  std::vector<std::vector<Stored>> pieces;
  Tensor tensor;
  int64_t done = 0;
  const auto convert_pieces = [&] {
    if (!tensor.has_value()) tensor = TensorAccess::uninitialized(kDTypeOf<T>, shape);
    for (std::vector<Stored>& piece : pieces) {
      std::ranges::transform(piece, &tensor.mutable_values<T>()[done], from_big_endian<Stored>);
      done += std::ssize(piece);
      piece = std::vector<Stored>();
    }
    pieces.clear();
  };
  constexpr int64_t kPiece = 1 << 20;
  for (int64_t left = shape.elements(); left > 0; left -= kPiece) {
    std::vector<Stored>& piece = pieces.emplace_back(std::min(left, kPiece));
    if (!source.read(piece.data(), piece.size() * sizeof(Stored))) {
      fail_damaged(fmt::format("it is truncated: {}, but has {}", claim, source.position()));
    }
    if (!waits) convert_pieces();
  }
  // Reaching the end also makes zlib verify its checksum.
  if (char extra = 0; source.read(&extra, 1)) {
    fail_damaged(fmt::format("it is too long: {}, but more follow", claim));
  }
  convert_pieces();
  return tensor;
}

using ElementReader = Tensor (*)(ByteSource&, const Shape&);

ElementReader reader_of(uint8_t type_code) {
  switch (type_code) {
    case 0x08:
      return read_elements<uint8_t>;
    case 0x09:
      return read_elements<int8_t, int32_t>;
    case 0x0B:
      return read_elements<int16_t, int32_t>;
    case 0x0C:
      return read_elements<int32_t>;
    case 0x0D:
      return read_elements<float>;
    case 0x0E:
      return read_elements<double>;
    default:
      return nullptr;
  }
}

Tensor parse_idx(ByteSource& source) {
  const auto read_header = [&](void* out, size_t bytes) {
    if (source.read(out, bytes)) return;
    fail_damaged(source.position() == 0 ? "it is empty" : "it is truncated within its header");
  };
  std::array<uint8_t, 4> magic{};
  read_header(magic.data(), magic.size());
  const ElementReader read_rest = reader_of(magic[2]);
  const int rank = magic[3];
  if (magic[0] != 0 || magic[1] != 0 || read_rest == nullptr || rank > Shape::kMaxRank) {
    fail(
        "it is not an IDX file: it starts with {:02x} {:02x} {:02x} {:02x}, not with 00 00, a type "
        "and a rank. Check the path; if it is an archive, unpack it first.",
        magic[0], magic[1], magic[2], magic[3]);
  }
  std::vector<int64_t> sizes(rank);
  for (int64_t& size : sizes) {
    uint32_t stored = 0;
    read_header(&stored, sizeof(stored));
    size = from_big_endian(stored);
  }
  return read_rest(source, sizes);
}

}  // namespace

Tensor read_idx(const std::filesystem::path& path) {
  return io::naming_file("read", path, [&] {
    ByteSource source(path);
    return parse_idx(source);
  });
}

}  // namespace ebb
