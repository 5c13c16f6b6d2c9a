#include <gtest/gtest.h>

#include <cstring>
#include <limits>
#include <random>
#include <vector>

#include "backends/cpu/kernels.h"
#include "backends/cpu/products.h"

namespace ebb::test {
namespace {

enum class Storage { kRows, kColumns, kReversed, kSpaced, kOneRow, kOneColumn };

/// Noise of sizes `dims`, laid out in memory as `storage` says.
ir::Value stored(ir::Builder& builder, DType dtype, const ir::Dims& dims, Storage storage) {
  const int row = static_cast<int>(dims.size()) - 2, column = row + 1;
  const auto base = [&](int64_t rows, int64_t columns) {
    ir::Dims sizes = dims;
    sizes[row] = rows;
    sizes[column] = columns;
    return builder.constant(noise(dtype, sizes, builder.program.size()));
  };
  switch (storage) {
    case Storage::kRows:
      return base(dims[row], dims[column]);
    case Storage::kColumns:
      return transpose_matrices(base(dims[column], dims[row]));
    case Storage::kReversed:
      return reverse(reverse(base(dims[row], dims[column]), row), column);
    case Storage::kOneRow:
      return broadcast(base(1, dims[column]), dims);
    case Storage::kOneColumn:
      return broadcast(base(dims[row], 1), dims);
    case Storage::kSpaced:
      break;
  }
  const ir::Region every_other{ir::Dims(dims.size(), 0), dims, [&] {
                                 ir::Dims steps(dims.size(), 1);
                                 steps[row] = steps[column] = 2;
                                 return steps;
                               }()};
  return slice(base(2 * dims[row], 2 * dims[column]), every_other);
}

struct ProductCase {
  const char* why;
  int64_t m, n, k;
  Storage a = Storage::kRows, b = Storage::kRows;
  ir::Dims a_batch, b_batch;
};

std::vector<double> product_by_loops(ir::Value product) {
  const std::vector<ir::Id> operands = product.node().operands;
  const int64_t m = product.dim(-2), n = product.dim(-1);
  const int64_t k = product.builder->program[operands[0]].dims.back();
  const std::vector<double> a = as_doubles(reference_value({product.builder, operands[0]}));
  const std::vector<double> b = as_doubles(reference_value({product.builder, operands[1]}));
  std::vector<double> c(product.size());
  for (int64_t i = 0; i < product.size() / n; ++i) {
    for (int64_t step = 0; step < k; ++step) {
      const double factor = a[i * k + step], *from = &b[(i / m * k + step) * n];
      double* to = &c[i * n];
      for (int64_t j = 0; j < n; ++j) to[j] += factor * from[j];
    }
  }
  return c;
}

void expect_product(const MakeKernel& make, const ProductCase& c, DType dtype) {
  ir::Builder builder;
  ir::Dims a_dims = c.a_batch, b_dims = c.b_batch;
  a_dims.insert(a_dims.end(), {c.m, c.k});
  b_dims.insert(b_dims.end(), {c.k, c.n});
  const ir::Value a = stored(builder, dtype, a_dims, c.a);
  const ir::Value product = matmul(a, stored(builder, dtype, b_dims, c.b));
  EXPECT_TRUE(sums_to(make, product, product_by_loops(product), c.k))
      << c.why << ": " << c.m << "x" << c.n << "x" << c.k << " " << dtype << ", stored as "
      << static_cast<int>(c.a) << " and " << static_cast<int>(c.b);
}

std::unique_ptr<cpu::Kernel> make_plain_matmul(const cpu::KernelSpec& spec) {
  return cpu::make_matmul(spec, nullptr, true);
}

/// Copies each part to the result, and checks what the product promises its epilogue.
class CopyingEpilogue : public cpu::Epilogue {
 public:
  explicit CopyingEpilogue(const cpu::KernelSpec& spec)
      : result_(spec.result),
        size_(spec.node.size()),
        row_(spec.node.dims.back()),
        element_(size_of(spec.node.dtype)) {}

  cpu::Scratch scratch(int64_t parts) const override {
    return {parts * int64_t{sizeof(Part)}, kOwnBytes};
  }

  void run(const cpu::Frame& frame, const Part& part, std::byte* shared,
           std::byte* own) const override {
    EXPECT_EQ((reinterpret_cast<uintptr_t>(shared) | reinterpret_cast<uintptr_t>(own)) % kAlignment,
              0U);
    std::memset(own, 0xFF, kOwnBytes);
    Part& record = reinterpret_cast<Part*>(shared)[part.index];
    EXPECT_EQ(record.index, -1) << "a part ran twice, or the product wrote here";
    record = part;
    std::memmove(frame.at(result_) + part.begin * element_, part.product,
                 (part.end - part.begin) * element_);
  }

  void finish(const cpu::Frame&, int64_t parts, std::byte* shared) const override {
    int64_t covered = 0;
    for (const Part& part : std::span(reinterpret_cast<const Part*>(shared), parts)) {
      EXPECT_TRUE(part.begin == covered && part.end > covered && part.end % row_ == 0);
      covered = part.end;
    }
    EXPECT_EQ(covered, size_);
  }

 private:
  static constexpr int64_t kOwnBytes = 100;

  cpu::Address result_;
  int64_t size_, row_, element_;
};

const std::vector<ProductCase>& scheduling_cases() {
  using enum Storage;
  static const std::vector<ProductCase> cases = {
      {"one number", 1, 1, 1},
      {"one part", 16, 16, 3},
      {"several parts of rows", 301, 70, 67},
      {"parts that straddle items", 150, 65, 40, kColumns, kColumns, {3}, {3}},
      {"many items in a part", 3, 5, 7, kRows, kRows, {40, 30}, {40, 30}},
      {"batch axes broadcast both ways", 7, 9, 5, kRows, kColumns, {3, 1, 2}, {1, 4, 2}},
      {"items that share a packed b", 5, 33, 20, kColumns, kColumns, {2, 6}, {2, 1}},
      {"depth blocks with b kept packed", 200, 19, 530, kRows, kColumns},
      {"few rows, cut by columns", 20, 300, 300},
      {"few rows, cut both ways", 100, 40, 300, kColumns, kColumns},
      {"a batch with a large b", 7, 270, 260, kRows, kColumns, {2}, {2}},
      {"several bands", 270, 1030, 65, kColumns},
      {"more rows than a cache block", 1100, 17, 3},
      {"slices of the sum", 9, 20, 5000, kColumns},
      {"more slices than run at once", 2, 3, 140000, kColumns},
      {"dot products", 1500, 1, 700},
      {"dot products with a strided b", 45, 2, 9000},
      {"one long dot product", 1, 1, 70001},
      {"a column result, transposed", 1100, 1, 300, kColumns, kRows, {2}, {2}},
      {"a row result, transposed", 1, 9000, 40, kRows, kColumns, {2}, {2}},
      {"a long row result, transposed", 1, 30, 17000, kRows, kColumns},
      {"a row times a large matrix", 1, 700, 600},
  };
  return cases;
}

TEST(CpuMatMul, IsRightAtEveryEdgeOfTheTile) {
  std::mt19937 random(1);
  for (int64_t n = 1; n <= 130; n += n < 70 ? 1 : 30) {
    for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
      const int64_t m = 1 + random() % 14, k = 1 + random() % 40;
      const auto a = static_cast<Storage>(random() % 6), b = static_cast<Storage>(random() % 6);
      expect_product(make_plain_matmul, {"any strides", m, n, k, a, b}, dtype);
    }
  }
}

TEST(CpuMatMul, ReadsNothingBeyondItsOperands) {
  const int64_t sizes[][3] = {{1, 1, 1},   {5, 1, 35}, {7, 2, 67},
                              {1, 21, 19}, {8, 10, 3}, {13, 67, 6}};
  for (const auto [m, n, k] : sizes) {
    for (const int transposed : {0, 1, 2, 3}) {
      const ProductCase c{"ragged", m, n, k, Storage{transposed / 2}, Storage{transposed % 2}};
      expect_product(at_end_of_memory(make_plain_matmul), c, DType::kFloat32);
      expect_product(at_end_of_memory(make_plain_matmul), c, DType::kFloat64);
    }
  }
}

TEST(CpuMatMul, IsRightHoweverItIsCut) {
  for (const ProductCase& c : scheduling_cases())
    expect_product(make_plain_matmul, c, DType::kFloat64);
}

TEST(CpuMatMul, GivesItsEpilogueEveryRowOnce) {
  for (const bool keep_product : {false, true}) {
    const auto make = [&](const cpu::KernelSpec& spec) {
      cpu::KernelSpec own = spec;
      if (!keep_product) own.result = {.offset = std::numeric_limits<int64_t>::min()};
      return cpu::make_matmul(own, std::make_unique<CopyingEpilogue>(spec), keep_product);
    };
    for (const ProductCase& c : scheduling_cases()) expect_product(make, c, DType::kFloat32);
  }
}

TEST(CpuMatMul, KeepsAVeryLongSumAccurate) {
  constexpr int64_t kTerms = 20'000'000;  // A float32 running total of 0.1 stalls long before.
  ir::Builder builder;
  const ir::Value product = matmul(builder.full(DType::kFloat32, {2, kTerms}, 1),
                                   builder.full(DType::kFloat32, {kTerms, 2}, 0.1));
  const Tensor sums = run_kernel(make_plain_matmul, product, {cpu::supported_isas().back(), 2});
  for (const float sum : sums.values<float>()) EXPECT_NEAR(sum / kTerms, 0.1, 1e-6);
}

TEST(CpuMatMul, KeepsInfinityAndNanToTheirOwnElements) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  ir::Builder builder;
  const ir::Value a =
      builder.constant(Tensor({3, 2}, std::vector<float>{kInfinity, 1, 2, 3, 0, 1}));
  const ir::Value b = builder.constant(Tensor({2, 3}, std::vector<float>{1, 0, -1, 4, 5, 6}));
  const Tensor expected(
      {3, 3}, std::vector<float>{kInfinity, std::nanf(""), -kInfinity, 14, 15, 16, 4, 5, 6});
  for (const cpu::Isa isa : cpu::supported_isas()) {
    EXPECT_TRUE(close_to(run_kernel(make_plain_matmul, matmul(a, b), {isa}), expected));
  }
}

}  // namespace
}  // namespace ebb::test
