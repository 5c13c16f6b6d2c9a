#include <zlib.h>

#include "io/folder.h"

namespace ebb::test {
namespace {

const std::string kTwoByThree = "\0\0\x08\x02\0\0\0\x02\0\0\0\x03\x01\x02\x03\x04\x05\xFF"s;

class Idx : public InFolder {
 protected:
  std::string gzipped(const std::string& bytes) const {
    const fs::path path = folder / "packed";
    gzFile file = gzopen(path.c_str(), "wb");
    gzfwrite(bytes.data(), 1, bytes.size(), file);
    gzclose(file);
    return bytes_of(path);
  }

  static void expect_refusal(const fs::path& path, Code code, const std::string& phrase) {
    EXPECT_TRUE(refuses([&] { read_idx(path); }, {path.string(), phrase}, code));
  }
};

TEST_F(Idx, ReadsEveryTypePlainOrGzipped) {
  const std::pair<std::string, Tensor> cases[] = {
      {kTwoByThree, Tensor({2, 3}, std::vector<uint8_t>{1, 2, 3, 4, 5, 255})},
      {"\0\0\x09\x01\0\0\0\x02\x7F\x80"s, Tensor({2}, {127, -128})},
      {"\0\0\x0B\x01\0\0\0\x02\x01\x02\xFF\xFE"s, Tensor({2}, {258, -2})},
      {"\0\0\x0C\x01\0\0\0\x02\x01\0\0\x02\xFF\xFF\xFF\xFD"s, Tensor({2}, {16777218, -3})},
      {"\0\0\x0D\x01\0\0\0\x02\x3F\xC0\0\0\xC0\x20\0\0"s, Tensor({2}, {1.5F, -2.5F})},
      {"\0\0\x0E\0\x3F\xB9\x99\x99\x99\x99\x99\x9A"s, Tensor(0.1)},
      {"\0\0\x08\x02\0\0\0\0\0\0\0\x03"s, Tensor::zeros(DType::kUInt8, {0, 3})},
  };
  for (const auto& [bytes, expected] : cases) {
    EXPECT_EQ(to_string(read_idx(file_of(bytes))), to_string(expected));
    EXPECT_EQ(to_string(read_idx(file_of(gzipped(bytes)))), to_string(expected));
  }
}

TEST_F(Idx, ReadsALongFileThatCompressesWell) {
  std::vector<uint8_t> values(0x400001);
  values.front() = 7;
  values.back() = 9;
  const std::string bytes = "\0\0\x08\x01\0\x40\0\x01"s + std::string(values.begin(), values.end());
  EXPECT_TRUE(read_idx(file_of(gzipped(bytes))).to_vector<uint8_t>() == values);
  EXPECT_TRUE(read_idx(file_of(bytes)).to_vector<uint8_t>() == values);
}

TEST_F(Idx, RefusesEveryTruncation) {
  for (const std::string& whole : {kTwoByThree, gzipped(kTwoByThree)}) {
    for (size_t size = 1; size < whole.size(); ++size) {
      expect_refusal(file_of(whole.substr(0, size)), Code::kDataLoss, "truncated");
    }
  }
}

TEST_F(Idx, SaysWhatIsWrongWithTheContents) {
  const std::string huge = "\0\0\x0E\x03"s + std::string(12, '\xFF');
  std::string bad_checksum = gzipped(kTwoByThree);
  bad_checksum[bad_checksum.size() - 6] ^= 1;
  const struct {
    std::string bytes;
    Code code;
    const char* phrase;
  } cases[] = {
      {"", Code::kDataLoss, "empty"},
      {kTwoByThree + "\n", Code::kDataLoss, "too long"},
      {gzipped(kTwoByThree + kTwoByThree), Code::kDataLoss, "too long"},
      {gzipped(kTwoByThree.substr(0, 15)), Code::kDataLoss, "uint8[2,3] in 18 bytes, but has 15"},
      {huge, Code::kDataLoss, "more than the file holds"},
      {gzipped(huge), Code::kDataLoss, "more than the file holds"},
      {bad_checksum, Code::kDataLoss, "corrupt"},
      {"<html>Not found</html>", Code::kInvalidArgument, "not an IDX file"},
      {"\0\0\x0A\x01\0\0\0\0"s, Code::kInvalidArgument, "00 00 0a 01"},
      {"\0\0\x08\xFF"s, Code::kInvalidArgument, "not an IDX file"},
      {gzipped(gzipped(kTwoByThree)), Code::kInvalidArgument, "unpack it first"},
  };
  for (const auto& c : cases) expect_refusal(file_of(c.bytes), c.code, c.phrase);
}

TEST_F(Idx, SaysWhatIsWrongWithThePath) {
  expect_refusal(folder / "absent", Code::kNotFound, "no such file");
  expect_refusal(folder, Code::kInvalidArgument, "folder");
  expect_refusal(file_of(kTwoByThree, "plain").concat(".gz"), Code::kNotFound, "Did you mean");
  expect_refusal(file_of(kTwoByThree, "small.gz").replace_extension(), Code::kNotFound, "small.gz");
}

}  // namespace
}  // namespace ebb::test
