#include <sys/stat.h>

#include "io/folder.h"

namespace ebb::test {
namespace {

struct SafetensorsFile : InFolder {
  static std::string with_header(const std::string& header, const std::string& elements) {
    const uint64_t length = header.size();
    return std::string(reinterpret_cast<const char*>(&length), 8) + header + elements;
  }
  static std::string entry(const std::string& name, const std::string& dtype,
                           const std::string& shape, const std::string& offsets) {
    return fmt::format(R"("{}":{{"data_offsets":{},"dtype":"{}","shape":{}}})", name, offsets,
                       dtype, shape);
  }
  void expect_refusal(const std::string& entries, const std::string& elements, Code code,
                      const std::string& phrase) const {
    const fs::path path = file_of(with_header('{' + entries + '}', elements));
    EXPECT_TRUE(refuses([&] { read_safetensors(path); }, {path.string(), phrase}, code));
  }

  const fs::path file = folder / "a.safetensors";
};

TEST_F(SafetensorsFile, KeepsEveryDTypeAndShape) {
  std::map<std::string, Tensor> tensors;
  for (const DType dtype : kNumericDTypes) {
    for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{3, 5}}) {
      tensors[fmt::format("\"é\"/{}{}", dtype, shape)] = counting(dtype, shape);
    }
  }
  write_safetensors(file, tensors, {{"note", "a\nb"}});
  const auto copies = read_safetensors(file, {.widen_floats = false});
  ASSERT_EQ(copies.size(), tensors.size());
  for (const auto& [name, tensor] : tensors) EXPECT_TRUE(same(copies.at(name), tensor));
  EXPECT_THAT(read_safetensors_metadata(file), ElementsAre(testing::Pair("note", "a\nb")));

  write_safetensors(file, {});
  EXPECT_TRUE(read_safetensors(file).empty());
}

TEST_F(SafetensorsFile, LaysTensorsOutAligned) {
  write_safetensors(file, {{"a", uint8_t{7}}, {"b", Tensor({1}, {1.0F})}});
  const std::string header =
      '{' + entry("a", "U8", "[]", "[4,5]") + ',' + entry("b", "F32", "[1]", "[0,4]") + '}';
  EXPECT_EQ(bytes_of(file),
            with_header(header + std::string(-header.size() % 8, ' '), "\0\0\x80\x3F\7"s));
}

TEST_F(SafetensorsFile, WidensHalfPrecision) {
  const std::string header =
      '{' + entry("h", "F16", "[]", "[0,2]") + ',' + entry("b", "BF16", "[]", "[2,4]") + '}';
  const auto tensors = read_safetensors(file_of(with_header(header, "\0\x3E\x20\xC0"s)));
  EXPECT_TRUE(same(tensors.at("h"), 1.5F));
  EXPECT_TRUE(same(tensors.at("b"), -2.5F));
}

TEST_F(SafetensorsFile, NamesWhatIsWrongWithAHeader) {
  const std::string a = entry("a", "U8", "[2]", "[0,2]");
  expect_refusal(a, "1", Code::kDataLoss, "truncated");
  expect_refusal(a, "123", Code::kDataLoss, "too long");
  expect_refusal(a + ',', "12", Code::kDataLoss, "JSON");
  expect_refusal(a + ',' + a, "12", Code::kDataLoss, "twice");
  expect_refusal(a + ',' + entry("b", "U8", "[2]", "[1,3]"), "123", Code::kDataLoss,
                 "\"b\" starts");
  expect_refusal(entry("a", "F32", "[2]", "[0,2]"), "12", Code::kDataLoss, "F32[2], but has 2");
  expect_refusal(entry("a", "U8", "[-2]", "[0,2]"), "12", Code::kDataLoss, "shape");
  expect_refusal(entry("a", "U8", "[4294967296,4294967296]", "[0,0]"), "", Code::kDataLoss,
                 "has 0");
  expect_refusal(entry("a", "U8", "[2]", "[2,0]"), "12", Code::kDataLoss, "data_offsets");
  expect_refusal(entry("a", "F8_E4M3", "[2]", "[0,2]"), "12", Code::kUnimplemented, "F8_E4M3");
  expect_refusal(R"("a":3)", "", Code::kDataLoss, "dtype");
  expect_refusal(R"("__metadata__":{"a":3})", "", Code::kDataLoss, "metadata");
  expect_refusal(R"("a":)" + std::string(100'000, '['), "", Code::kDataLoss, "nested");
  EXPECT_TRUE(refuses([&] { read_safetensors(file_of("PK\3\4 and so on")); }, {"torch.save"}));
  EXPECT_TRUE(refuses([&] { read_safetensors(file_of("version https://git-lfs.")); }, {"LFS"}));
}

TEST_F(SafetensorsFile, RefusesWhatTheFormatCannotHold) {
  EXPECT_TRUE(refuses([&] { write_safetensors(file, {{"a", "text"s}}); }, {"\"a\"", "strings"}));
  EXPECT_TRUE(refuses([&] { write_safetensors(file, {{"a", Tensor()}}); }, {"holds nothing"}));
  EXPECT_TRUE(refuses([&] { write_safetensors(file, {{"\xFF", 1}}); }, {"UTF-8"}));
  EXPECT_TRUE(refuses([&] { write_safetensors(file, {{"__metadata__", 1}}); }, {"__metadata__"}));
  EXPECT_THAT(listing(), ElementsAre());
}

TEST_F(SafetensorsFile, ReplacesOnlyFiles) {
  EXPECT_TRUE(
      refuses([&] { write_safetensors(folder / "no/a", {}); }, {"folder"}, Code::kNotFound));
  EXPECT_TRUE(refuses([&] { write_safetensors(folder, {}); }, {"is a folder"}));
  ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
  EXPECT_TRUE(refuses([&] { write_safetensors(file, {}); }, {"pipe"}));
  EXPECT_TRUE(refuses([&] { read_safetensors(file); }, {"pipe"}));
}

TEST_F(SafetensorsFile, KeepsLinksAndPermissions) {
  write_safetensors(file, {});
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(file.filename(), folder / "link");
  write_safetensors(folder / "link", {{"a", 1}});
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_TRUE(same(read_safetensors(file).at("a"), 1));
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

}  // namespace
}  // namespace ebb::test
