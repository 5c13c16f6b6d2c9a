#include "io/folder.h"

namespace ebb::test {
namespace {

struct Npy : InFolder {
  static std::string with_header(const std::string& header, const std::string& elements) {
    return "\x93NUMPY\x01\0"s + static_cast<char>(header.size()) + '\0' + header + elements;
  }
  fs::path array(const std::string& descr, const std::string& shape, const std::string& elements,
                 const std::string& fortran = "False") const {
    return file_of(with_header(
        fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", descr, fortran, shape),
        elements));
  }
  static void expect_refusal(const fs::path& path, Code code, const std::string& phrase) {
    EXPECT_TRUE(refuses([&] { read_npy(path); }, {path.string(), phrase}, code));
  }

  const Tensor matrix{{2, 3}, {1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F}};
  const Tensor text{{3}, {"Süd"s, ""s, "日本"s}};
};

TEST_F(Npy, ReadsWhatNumPyWroteInAnyOrder) {
  for (const char* name : {"plain.npy", "fortran.npy", "big_endian.npy"}) {
    EXPECT_TRUE(same(read_npy(samples / name), matrix)) << name;
  }
  EXPECT_TRUE(same(read_npy(samples / "text.npy"), text));
}

TEST_F(Npy, WritesTheBytesThatNumPyDoes) {
  write_npy(folder / "a", matrix);
  EXPECT_EQ(bytes_of(folder / "a"), bytes_of(samples / "plain.npy"));
  write_npy(folder / "a", text);
  EXPECT_EQ(bytes_of(folder / "a"), bytes_of(samples / "text.npy"));
}

TEST_F(Npy, KeepsEveryDTypeAndShape) {
  std::vector<Tensor> tensors{Tensor("\xFF\0x"s), Tensor::zeros(DType::kString, {0, 2})};
  for (const DType dtype : kNumericDTypes) {
    for (const Shape& shape : {Shape{}, Shape{1}, Shape{0, 3}, Shape{2, 3, 4}}) {
      tensors.push_back(counting(dtype, shape));
    }
  }
  for (const Tensor& tensor : tensors) {
    write_npy(folder / "a", tensor);
    EXPECT_TRUE(same(read_npy(folder / "a"), tensor));
  }
}

TEST_F(Npy, ReadsOtherTypesOrdersAndVersions) {
  EXPECT_TRUE(same(read_npy(array("'>i2'", "(2,)", "\xFF\xFE\x01\0"s)), Tensor({2}, {-2, 256})));
  EXPECT_TRUE(same(read_npy(array("'|i1'", "()", "\x80")), -128));
  EXPECT_TRUE(same(read_npy(array("'<u4'", "()", "\xFF\xFF\xFF\xFF")), int64_t{0xFFFFFFFF}));
  EXPECT_TRUE(same(read_npy(array("'|b1'", "(2,)", "\0\x07"s)), Tensor({2}, {false, true})));
  EXPECT_TRUE(same(read_npy(array("'>U2'", "()", "\0\0\0\xFC\0\0\0\0"s)), "ü"s));
  // The first index is the fastest.
  EXPECT_TRUE(same(read_npy(array("'|u1'", "(2L, 2L, 2L)", "\0\4\2\6\1\5\3\7"s, "True")),
                   counting(DType::kUInt8, {2, 2, 2})));
  const std::string header = R"({"shape":(),"fortran_order":True,"descr":"|u1"})";
  const fs::path second =
      file_of("\x93NUMPY\2\0"s + char(header.size()) + "\0\0\0"s + header + "\7");
  EXPECT_TRUE(same(read_npy(second), uint8_t{7}));
}

TEST_F(Npy, NamesWhatItCannotRead) {
  expect_refusal(folder / "none.npy", Code::kNotFound, "no such file");
  expect_refusal(folder, Code::kInvalidArgument, "folder");
  expect_refusal(file_of("PK\3\4 and so on"), Code::kInvalidArgument, "savez");
  expect_refusal(file_of("1,2,3\n"), Code::kInvalidArgument, "not an npy file");
  expect_refusal(file_of("\x93NUMPY\4\0\0\0"s), Code::kUnimplemented, "4.0");
  expect_refusal(array("'<c8'", "()", "12345678"), Code::kUnimplemented, "<c8");
  expect_refusal(array("'|O'", "()", "."), Code::kUnimplemented, "Python objects");
  expect_refusal(array("[('a', '<f4')]", "()", "1234"), Code::kUnimplemented, "structured");
  expect_refusal(array("'<u8'", "()", std::string(8, '\xFF')), Code::kUnimplemented,
                 "18446744073709551615");
  expect_refusal(array("'<f4'", "(-1,)", ""), Code::kDataLoss, "header");
  expect_refusal(array("'<f4'", "(4294967296, 4294967296)", ""), Code::kDataLoss, "shape");
  expect_refusal(array("'<f4'", "(1000000000000,)", ""), Code::kDataLoss, "truncated");
  expect_refusal(array("'|S0'", "(500000000,)", ""), Code::kResourceExhausted, "no width");
  expect_refusal(array("'|u1'", "()", "12"), Code::kDataLoss, "too long");
  const std::string whole = bytes_of(samples / "plain.npy");
  for (size_t size = 1; size < whole.size(); ++size) {
    expect_refusal(file_of(whole.substr(0, size)), Code::kDataLoss, "truncated");
  }
}

TEST_F(Npy, RefusesToWriteWhatWouldNotComeBack) {
  EXPECT_TRUE(refuses([&] { write_npy(folder / "a", Tensor()); }, {"holds nothing"}));
  EXPECT_TRUE(refuses([&] { write_npy(folder / "a", "a\0"s); }, {"zero byte"}));
  EXPECT_THAT(listing(), ElementsAre());
}

}  // namespace
}  // namespace ebb::test
