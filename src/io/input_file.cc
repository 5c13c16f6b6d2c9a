#include "io/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "io/errors.h"

namespace ebb::io {

InputFile::InputFile(const std::filesystem::path& path)
    : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status {};
  if (!file_.is_open() || fstat(file_.get(), &status) != 0) fail_to_open(path, errno);
  if (S_ISDIR(status.st_mode)) fail_to_open(path, EISDIR);
  if (!S_ISREG(status.st_mode)) fail("it is a pipe or a device. Copy it to a file first.");
  size_ = status.st_size;
  if (size_ == 0) fail_damaged("it is empty");
}

void InputFile::read(int64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t got = pread(file_.get(), out.data(), out.size(), offset);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fail_to_read(errno);
    if (got == 0) fail_damaged(fmt::format("it is truncated: it ends after {} bytes", offset));
    offset += got;
    out = out.subspan(got);
  }
}

std::string InputFile::text(int64_t offset, int64_t bytes) const {
  if (bytes > size_ - offset) {
    fail_damaged(fmt::format("it is truncated within its header, after {} bytes", size_));
  }
  std::string text(bytes, '\0');
  read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

uint64_t InputFile::little_endian(int64_t offset, int bytes) const {
  const std::string stored = text(offset, bytes);
  uint64_t value = 0;
  for (int i = bytes - 1; i >= 0; --i) value = value << 8 | static_cast<unsigned char>(stored[i]);
  return value;
}

void InputFile::expect_size(int64_t promised) const {
  if (size_ == promised) return;
  fail_damaged(fmt::format("it is {}: its header promises {} bytes, but it has {}",
                           size_ < promised ? "truncated" : "too long", promised, size_));
}

void InputFile::fail_not(std::string_view format, Error::Code if_unknown) const {
  static constexpr std::pair<std::string_view, std::string_view> kLookalikes[] = {
      {"PK\x03\x04",
       "a zip archive, as numpy.savez() and torch.save() write. Save it again with numpy.save() "
       "or safetensors"},
      {"\x1F\x8B", "gzipped. Unpack it first"},
      {"\x93NUMPY", "an npy file. Use read_npy()"},
      {"version https://git-lfs", "a Git LFS pointer. Fetch the file with `git lfs pull`"},
  };
  const std::string start = text(0, std::min<int64_t>(size_, 32));
  for (const auto& [magic, what] : kLookalikes) {
    if (start.starts_with(magic)) fail("it is not {}: it is {}.", format, what);
  }
  std::string bytes;
  for (const char c : start.substr(0, 10)) bytes += fmt::format(" {:02x}", uint8_t(c));
  fail(if_unknown, "it is not {}, or its start is damaged: its first bytes are{}.", format, bytes);
}

}  // namespace ebb::io
