// The readers of data files. What one accepts must also survive being written and read again.
#include <zlib.h>

#include "ebb/io.h"
#include "fuzz/choices.h"
#include "fuzz/target.h"
#include "tensor/access.h"

namespace ebb::fuzz {
namespace {

using namespace std::string_literals;

std::string gzipped(const std::string& bytes) {
  const std::filesystem::path path = scratch_path("gzipped");
  gzFile file = gzopen(path.c_str(), "wb");
  gzwrite(file, bytes.data(), bytes.size());
  gzclose(file);
  return bytes_of(path);
}

void consume_idx(std::string_view bytes) { to_string(read_idx(file_of(bytes))); }

Inputs idx_seeds() {
  const std::string matrix = "\0\0\x08\x02\0\0\0\x02\0\0\0\x03"s + "abcdef";
  return {matrix, gzipped(matrix), "\0\0\x0B\x01\0\0\0\x02"s + "abcd", "\0\0\x0E\0"s + "abcdefgh"};
}

void consume_npy(std::string_view bytes) {
  const Tensor tensor = read_npy(file_of(bytes));
  const std::filesystem::path copy = scratch_path("copy");
  write_npy(copy, tensor);
  require(TensorAccess::identical(must_succeed([&] { return read_npy(copy); }), tensor),
          "an array changed when it was written");
}

void consume_safetensors(std::string_view bytes) {
  const std::filesystem::path file = file_of(bytes), copy = scratch_path("copy");
  const auto metadata = read_safetensors_metadata(file);
  const auto tensors = read_safetensors(file, {.widen_floats = bytes.size() % 2 == 0});
  write_safetensors(copy, tensors, metadata);
  const auto again = must_succeed([&] { return read_safetensors(copy, {.widen_floats = false}); });
  require(again.size() == tensors.size(), "tensors were lost when they were written");
  for (const auto& [name, tensor] : tensors) {
    require(TensorAccess::identical(again.at(name), tensor),
            "a tensor changed when it was written");
  }
}

CsvOptions csv_options(Choices& choices) {
  CsvOptions options;
  const auto count = [&] { return static_cast<int>(choices.integer()); };
  const size_t given = choices.below(256);
  if (given & 1) options.separator = choices.one_of({',', ';', '\t', ' ', '"', '\n', '\0'});
  if (given & 2) options.decimal = choices.one_of({'.', ',', ';'});
  if (given & 4) options.encoding = choices.one_of({"UTF-8", "UTF-16LE", "CP1251", "none"});
  if (given & 8) options.title_lines = count();
  if (given & 16) options.header_rows = count();
  if (given & 32) options.footer_rows = count();
  if (given & 64) options.quotes = choices.flag();
  if (given & 128) options.keep_empty_rows = choices.flag();
  return options;
}

void consume_csv(std::string_view bytes) {
  Choices choices(bytes);
  const CsvOptions options = csv_options(choices);
  const Table table = read_csv(file_of(choices.rest()), options);
  require(table.names.size() == table.columns.size(), "names and columns differ in number");
  for (const Tensor& column : table.columns) {
    require(column.shape() == Shape{table.rows()}, "columns differ in length");
  }
  succeeds([&] { table.matrix(table.names, DType::kInt32); });
  table.matrix(table.names);
}

Inputs csv_seeds() {
  Inputs seeds{"x,y\n1,2.5\n-3e2,NA\n",
               "\xEF\xBB\xBFsep=;\r\nname;price\r\n\"a \"\"b\"\"\r\nc\";1.234,50\r\nd;7,25\r\n",
               "Sales\n\nyear\tunits\tshare\n2020\t1,200\t5%\n2021\t(30)\t$6\nTotal\t1,170\t\n",
               "\xFF\xFE"
               "a\0,\0b\0\n\0"
               "1\0,\0"
               "2\0\n\0"s,
               "# caf\xE9\n1  2  3\n4  5  inf\n"};
  for (std::string& seed : seeds) seed.insert(0, 1, '\0');  // No options.
  return seeds;
}

}  // namespace

const Target kIdx{"idx", consume_idx, idx_seeds};
const Target kNpy{"npy", consume_npy, [] { return samples("io/data", ".npy"); }};
const Target kSafetensors{"safetensors", consume_safetensors,
                          [] { return samples("io/data", ".safetensors"); }};
const Target kCsv{"csv", consume_csv, csv_seeds};

}  // namespace ebb::fuzz
