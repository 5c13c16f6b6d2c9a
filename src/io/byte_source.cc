#include "io/byte_source.h"

#include <cerrno>

#include "io/errors.h"

namespace ebb::io {

ByteSource::ByteSource(const std::filesystem::path& path) : path_(path) {
  if (std::error_code ignored; is_directory(path, ignored)) fail_to_open(path, EISDIR);
  file_.reset(gzopen(path.c_str(), "rbe"));
  if (!file_) fail_to_open(path, errno);
  gzbuffer(file_.get(), 1 << 17);
}

double ByteSource::capacity() const {
  constexpr double kBestDeflateRatio = 1032;
  std::error_code no_size;
  const auto size = static_cast<double>(file_size(path_, no_size));
  return gzdirect(file_.get()) != 0 ? size : size * kBestDeflateRatio;
}

bool ByteSource::knows_its_size() const {
  std::error_code ignored;
  return gzdirect(file_.get()) != 0 && is_regular_file(path_, ignored);
}

bool ByteSource::read(void* out, size_t bytes) {
  const size_t got = gzfread(out, 1, bytes, file_.get());
  position_ += static_cast<int64_t>(got);
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) fail_to_read(errno);
  if (status == Z_BUF_ERROR) fail_damaged("it is truncated: its gzip stream ends early");
  if (status != Z_OK) fail_damaged("it is corrupt: its gzip stream does not decompress");
  return got == bytes;
}

std::string ByteSource::read_rest(int64_t most) {
  const auto expect_within_limit = [&](double bytes) {
    if (bytes <= static_cast<double>(most)) return;
    fail(Error::Code::kResourceExhausted,
         "it holds over {}, which is the most that there is memory to read. Split it.",
         readable_bytes(most));
  };
  if (knows_its_size()) expect_within_limit(capacity());
  constexpr size_t kPiece = 1 << 16;
  const int64_t start = position_;
  std::string rest;
  for (bool more = true; more; expect_within_limit(static_cast<double>(position_))) {
    rest.resize(rest.size() + kPiece);
    more = read(rest.data() + rest.size() - kPiece, kPiece);
  }
  rest.resize(position_ - start);
  return rest;
}

}  // namespace ebb::io
