// Reading and writing files of data.
//
// Each function's errors name the file. A reader throws kNotFound if there is no such file,
// kInvalidArgument if it cannot be read or is of another format, and kDataLoss if it is corrupt, or
// shorter or longer than its header says. A writer replaces its file whole or not at all, and has
// synced it on return; it throws kNotFound if the folder is missing, and kResourceExhausted if the
// disk is full.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ebb/tensor.h"

namespace ebb {

/// The tensor in an IDX file, the format of MNIST and its relatives, whether plain or gzipped.
///
///     ebb::Tensor images = ebb::read_idx("train-images-idx3-ubyte.gz");  // uint8[60000,28,28]
///
/// Unsigned bytes are read as uint8, the signed integer types as int32, and floats as they are.
Tensor read_idx(const std::filesystem::path& path);

/// The array that `numpy.save` wrote, in either byte order, and in C or Fortran order.
///
/// int8, int16 and uint16 are read as int32; uint32 and uint64 as int64, which must hold every
/// value; text as UTF-8; and "V2", which is how NumPy saves a bfloat16, as that. Throws
/// kUnimplemented for other dtypes that Ebb lacks, such as complex numbers and Python objects.
Tensor read_npy(const std::filesystem::path& path);
/// Any dtype. Strings become NumPy's str if all are UTF-8, and else its bytes; none may end in a
/// zero byte, which NumPy would drop.
void write_npy(const std::filesystem::path& path, const Tensor& tensor);

struct SafetensorsOptions {
  bool widen_floats = true;  ///< Whether float16 and bfloat16 become float32, which is exact.
};
/// Every tensor of a safetensors file, by name. Integers widen as in read_npy(). If the file has
/// Ebb's checksum, that is verified.
std::map<std::string, Tensor> read_safetensors(const std::filesystem::path& path,
                                               const SafetensorsOptions& options = {});
/// The file's `__metadata__`. It reads only the header.
std::map<std::string, std::string> read_safetensors_metadata(const std::filesystem::path& path);
/// The format has no strings. If `metadata` has the key "ebb.checksum", as a checkpoint's does, the
/// file gets the right value for it.
void write_safetensors(const std::filesystem::path& path,
                       const std::map<std::string, Tensor>& tensors,
                       const std::map<std::string, std::string>& metadata = {});

/// Columns in file order, each of rank 1: float64 if every cell is a number or missing, which gives
/// NaN, and otherwise string.
struct Table {
  std::vector<std::string> names;  ///< A column that has none is "column1", "column2" and so on.
  std::vector<Tensor> columns;

  int64_t rows() const;  ///< The length of each column.
  /// Throws unless exactly one column has that name.
  const Tensor& column(std::string_view name) const;
  /// The chosen columns side by side, as [rows, chosen.size()]. Throws if one of them is text,
  /// naming a cell that is not a number, or if an integer dtype cannot hold a value.
  Tensor matrix(const std::vector<std::string>& chosen, DType dtype = DType::kFloat32) const;
};

/// What is left unset is worked out from the file.
struct CsvOptions {
  std::optional<char> separator;   ///< With ' ', any run of spaces is one.
  std::optional<char> decimal;     ///< '.' or ','. The other one may then group thousands.
  std::string encoding;            ///< A name that iconv knows, such as "CP1251".
  std::optional<int> title_lines;  ///< How many lines, empty ones too, are above the table.
  std::optional<int> header_rows;  ///< 0 for none. The first has the names; others are dropped.
  std::optional<int> footer_rows;  ///< How many rows to drop from the end, such as totals.
  std::vector<std::string> text_columns;  ///< Strings even if they look like numbers: "00501".
  /// What stands for a missing number, besides an empty cell.
  std::vector<std::string> missing = {"NA", "N/A", "n/a", "#N/A", "null", "NULL"};
  std::optional<bool> quotes;           ///< If false, " is a character like any other.
  std::optional<bool> keep_empty_rows;  ///< If true, those within the table are missing values.
};

/// A table as spreadsheets and programs save it: with commas, semicolons or tabs, either decimal
/// mark, quotes, empty rows, a title, and a header or none; in UTF-8, UTF-16 or Windows-1252.
///
///     const ebb::Table houses = ebb::read_csv("houses.csv");
///     const ebb::Tensor x = houses.matrix({"area", "rooms"}), y = houses.column("price");
///
/// A row of the wrong length throws kInvalidArgument, naming the line. So does a file that could be
/// read in two ways, and the message says which option settles it.
Table read_csv(const std::filesystem::path& path, const CsvOptions& options = {});

}  // namespace ebb
