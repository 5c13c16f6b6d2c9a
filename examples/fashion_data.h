// Loading Fashion-MNIST, or any data set in MNIST's four files.
#pragma once

#include <ebb/ebb.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <stdexcept>
#include <string>

inline constexpr int64_t kSide = 28, kPixels = kSide * kSide, kClasses = 10;

struct Dataset {
  ebb::Tensor images;  ///< uint8 [n, 28, 28]
  ebb::Tensor labels;  ///< uint8 [n]

  int64_t size() const { return labels.size(); }
};

/// The file called `name` or `name`.gz in `folder`.
inline std::filesystem::path find_data(const std::filesystem::path& folder,
                                       const std::string& name) {
  for (const std::filesystem::path& path : {folder / name, folder / (name + ".gz")}) {
    if (std::filesystem::is_regular_file(path)) return path;
  }
  throw std::runtime_error(fmt::format(
      "there is no {0} or {0}.gz in \"{1}\". Install the package dataset-fashion-mnist, or give "
      "--data the folder that holds the four IDX files.",
      name, folder.string()));
}

/// Throws, naming `file`, unless `bytes` is uint8 of a shape like `expected`.
inline void expect_bytes(const std::filesystem::path& file, const ebb::Tensor& bytes,
                         const ebb::Shape& expected) {
  if (bytes.dtype() == ebb::DType::kUInt8 && bytes.shape().compatible_with(expected)) return;
  throw std::runtime_error(fmt::format(
      "\"{}\" holds {}{}, where uint8{} is needed. Check that the four files belong together.",
      file.string(), bytes.dtype(), bytes.shape(), expected));
}

/// `part` is "train" or "t10k". Throws if the files are missing, damaged or do not match.
inline Dataset load_dataset(const std::filesystem::path& folder, const std::string& part) {
  const std::filesystem::path images = find_data(folder, part + "-images-idx3-ubyte");
  const std::filesystem::path labels = find_data(folder, part + "-labels-idx1-ubyte");
  Dataset data{ebb::read_idx(images), ebb::read_idx(labels)};
  expect_bytes(images, data.images, {-1, kSide, kSide});
  expect_bytes(labels, data.labels, {data.images.shape()[0]});
  if (data.size() == 0) {
    throw std::runtime_error(fmt::format("\"{}\" holds no images.", images.string()));
  }
  if (const int largest = std::ranges::max(data.labels.values<uint8_t>()); largest >= kClasses) {
    throw std::runtime_error(fmt::format("\"{}\" holds the label {}, but the classes are 0 to {}.",
                                         labels.string(), largest, kClasses - 1));
  }
  return data;
}
