#include "protobuf/record_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <string>
#include <system_error>

#include "io/errors.h"

namespace ebb {
namespace {

// Castagnoli's CRC, which zlib lacks, rotated and offset as the format asks.
uint32_t masked_crc(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<uint32_t, 256> table{};
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t crc = byte;
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc & 1) * 0x82F63B78;
      table[byte] = crc;
    }
    return table;
  }();
  uint32_t crc = UINT32_MAX;
  for (const char byte : bytes) crc = (crc >> 8) ^ kTable[static_cast<uint8_t>(crc ^ byte)];
  return std::rotr(~crc, 15) + 0xA282EAD8;
}

std::string little_endian(uint64_t value, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i) text += static_cast<char>(value >> 8 * i);
  return text;
}

std::string with_crc(std::string_view bytes) {
  return std::string(bytes) + little_endian(masked_crc(bytes), 4);
}

}  // namespace

void fail_to_write(const std::filesystem::path& path, int error) {
  fail(io::code_of_failed_write(error), "Cannot write to \"{}\": {}.", path.string(),
       std::generic_category().message(error));
}

std::unique_ptr<RecordFile> RecordFile::create(const std::filesystem::path& path) {
  std::unique_ptr<RecordFile> file(new RecordFile(path));
  file->descriptor_ = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file->descriptor_ >= 0) return file;
  if (errno != EEXIST) fail_to_write(path, errno);
  return nullptr;
}

RecordFile::~RecordFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void RecordFile::append(std::string_view message) {
  const std::string record = with_crc(little_endian(message.size(), 8)) + with_crc(message);
  for (int64_t done = 0; done < std::ssize(record);) {
    const ssize_t wrote = pwrite(descriptor_, &record[done], record.size() - done, size_ + done);
    if (wrote >= 0) {
      done += wrote;
    } else if (const int error = errno; error != EINTR) {
      // Readers stop at a torn record. Should this fail too, the next one is written over it.
      [[maybe_unused]] const int ignored = ftruncate(descriptor_, size_);
      fail_to_write(path_, error);
    }
  }
  size_ += std::ssize(record);
}

}  // namespace ebb
