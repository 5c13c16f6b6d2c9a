// How a batch of products is cut into tasks, and where its epilogue runs.
#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "backends/cpu/kernels.h"
#include "backends/cpu/multiplier.h"
#include "backends/cpu/sliced_sum.h"
#include "tensor/memory.h"

namespace ebb::cpu {
namespace {

/// The most terms that are summed in the product's own precision, block by block.
constexpr int64_t kLongestSlice = 64 * kDepthBlock;

/// A MatMul in the form that is quickest to compute.
struct BatchedProduct {
  struct Axis {
    int64_t size, a_stride, b_stride;
  };

  ProductLayout layout;
  std::vector<Axis> batch;  ///< Innermost first.
  int64_t items = 1;
  Address a, b;
  std::optional<Address> result;  ///< None if only the epilogue reads it.
  int64_t row_unit = 1;           ///< How many of the layout's rows make one of the MatMul's.

  /// Where the operands of one item of the batch start.
  template <class T>
  std::pair<const T*, const T*> operands(const Frame& frame, int64_t item) const {
    std::pair<const T*, const T*> at(frame.at<T>(a), frame.at<T>(b));
    for (auto axis = batch.begin(); item > 0; item /= axis->size, ++axis) {
      at.first += item % axis->size * axis->a_stride;
      at.second += item % axis->size * axis->b_stride;
    }
    return at;
  }
};

/// A vector is laid out like its transpose, so b'a' may stand in for ab. That turns a matrix times
/// a vector into the form whose vectors run along the matrix's contiguous axis.
void transpose_if_quicker(BatchedProduct& product) {
  const ProductLayout old = product.layout;
  const bool column_result = old.n == 1 && old.m > 1 && old.a_row == 1;
  const bool row_result = old.m == 1 && old.n > 1 && old.b_column != 1 && old.b_step == 1;
  if (!column_result && !row_result) return;
  product.layout = {.m = old.n,
                    .n = old.m,
                    .k = old.k,
                    .a_row = old.b_column,
                    .a_step = old.b_step,
                    .b_step = old.a_step,
                    .b_column = old.a_row};
  product.row_unit = old.n;
  std::swap(product.a, product.b);
  for (BatchedProduct::Axis& axis : product.batch) std::swap(axis.a_stride, axis.b_stride);
}

BatchedProduct describe_product(const KernelSpec& spec, bool keep_product) {
  const Operand &a = spec.operands[0], &b = spec.operands[1];
  const size_t row = a.dims.size() - 2, column = row + 1;
  // An axis of size 1 may come with any stride, and is contiguous whichever that is.
  const auto stride = [](const Operand& x, size_t axis) {
    return x.dims[axis] == 1 ? 1 : x.strides[axis];
  };
  const ProductLayout layout{.m = a.dims[row],
                             .n = b.dims[column],
                             .k = a.dims[column],
                             .a_row = stride(a, row),
                             .a_step = stride(a, column),
                             .b_step = stride(b, row),
                             .b_column = stride(b, column)};
  BatchedProduct product{.layout = layout, .a = a.address, .b = b.address};
  if (keep_product) product.result = spec.result;
  for (size_t axis = row; axis-- > 0;) {
    product.batch.push_back({a.dims[axis], a.strides[axis], b.strides[axis]});
    product.items *= a.dims[axis];
  }
  transpose_if_quicker(product);
  return product;
}

/// What the two ways of cutting a product share. Rows are numbered through the whole batch.
template <class T>
class ProductKernel : public Kernel {
 public:
  void fetch_for(const Kernel& later) override {
    constexpr size_t kMostLater = 4;
    if (later_.size() < kMostLater) later_.push_back(&later);
  }

 protected:
  static constexpr int64_t kBytes = sizeof(T);

  ProductKernel(BatchedProduct product, Isa isa, bool keep_packed,
                std::unique_ptr<Epilogue> epilogue)
      : product_(std::move(product)),
        multiplier_(product_.layout, isa, keep_packed),
        epilogue_(std::move(epilogue)) {
    // Storing an element costs about as much as 4 multiply-adds, and an epilogue several times
    // that.
    row_cost_ = multiplier_.row_cost() + product_.layout.n * (epilogue_ ? 32 : 4);
    // However few the rows, b has to be read, which takes as long as multiplying several by it.
    const int64_t rows = product_.items * std::max<int64_t>(product_.layout.m, 4);
    threaded_ = rows >= ceil_div(kLeastThreadedProduct, row_cost_);
    // What is smaller has probably stayed in cache.
    constexpr int64_t kLeastFetchedBytes = 48 << 10;
    const ProductLayout& layout = product_.layout;
    const int64_t elements = layout.m * layout.k + layout.k * layout.n + layout.m * layout.n;
    fetches_ = multiplier_.can_fetch() && product_.items * elements * kBytes >= kLeastFetchedBytes;
  }

  /// The rows of a part: few enough to stay in cache and to give every thread some, out of `rows`.
  int64_t choose_part_rows(int64_t rows) const {
    constexpr int64_t kPartBytes = 32 << 10, kMostParts = 1024;
    const ProductLayout& layout = product_.layout;
    const int64_t wanted =
        std::max({std::min(kPartBytes / (layout.n * kBytes), kLeastThreadedProduct / row_cost_),
                  ceil_div(rows, kMostParts), int64_t{1}});
    const int64_t even = even_share(rows, wanted);
    const bool whole_items = layout.m <= even || product_.row_unit > 1;
    return std::min(rows, round_up(even, whole_items ? layout.m : 4 * kTileRows));
  }

  /// The epilogue's scratch comes first, in each kind.
  void reserve_for_epilogue(int64_t parts) {
    parts_ = parts;
    if (!epilogue_) return;
    const Scratch needed = epilogue_->scratch(parts);
    reserved_ = {round_up(needed.shared, kAlignment), round_up(needed.per_worker, kAlignment)};
  }

  void run_epilogue(const Frame& frame, int64_t part, int64_t first_row, int64_t rows, const T* c,
                    int worker) const {
    const int64_t n = product_.layout.n;
    epilogue_->run(frame, {part, first_row * n, (first_row + rows) * n, c}, frame.shared,
                   frame.scratch_of(worker));
  }

  void list_first_rows(const Frame& frame, int64_t rows, Streams& streams) const {
    if (!fetches_) return;
    multiplier_.list_start(frame.at<T>(product_.a), frame.at<T>(product_.b),
                           std::min(rows, product_.layout.m), streams);
  }

  /// Lists what the epilogue of some rows will touch and, after the `last`, what the next kernels
  /// will. Null if there is nothing worth fetching.
  Streams* list_sequel(const Frame& frame, int64_t first_row, int64_t rows, bool last,
                       Streams& streams) const {
    if (!fetches_) return nullptr;
    if (last) {
      for (const Kernel* kernel : later_) kernel->list_start(frame, streams);
    }
    const int64_t n = product_.layout.n;
    if (epilogue_) epilogue_->list_memory(frame, first_row * n, (first_row + rows) * n, streams);
    return &streams;
  }

  BatchedProduct product_;
  Multiplier<T> multiplier_;
  std::unique_ptr<Epilogue> epilogue_;
  std::vector<const Kernel*> later_;
  int64_t row_cost_ = 0, parts_ = 0;
  bool threaded_ = false, fetches_ = false;
  Scratch reserved_;
};

/// For a b that fits in cache. A task multiplies some rows by all of b, which each worker packs
/// once, and runs the epilogue on them at once.
template <class T>
class ProductByRows final : public ProductKernel<T> {
 public:
  ProductByRows(BatchedProduct product, Isa isa, std::unique_ptr<Epilogue> epilogue)
      : Base(std::move(product), isa, /*keep_packed=*/true, std::move(epilogue)),
        rows_(product_.items * product_.layout.m),
        part_rows_(this->choose_part_rows(rows_)) {
    this->reserve_for_epilogue(ceil_div(rows_, part_rows_));
    packed_at_ = reserved_.per_worker + kAlignment;
    block_at_ = packed_at_ + multiplier_.scratch_bytes();
  }

  Scratch scratch() const override {
    const int64_t block = product_.result ? 0 : part_rows_ * product_.layout.n * Base::kBytes;
    return {reserved_.shared, block_at_ + block};
  }

  void list_start(const Frame& frame, Streams& streams) const override {
    this->list_first_rows(frame, part_rows_, streams);
  }

  void run(const Frame& frame) const override {
    const int workers = threaded_ ? frame.pool.threads() : 1;
    for (int worker = 0; worker < workers; ++worker) packed_b(frame, worker) = nullptr;
    run_tasks(frame.pool, threaded_, parts_,
              [&](int64_t part, int worker) { run_part(frame, part, worker); });
    if (epilogue_) epilogue_->finish(frame, parts_, frame.shared);
  }

 private:
  using Base = ProductKernel<T>;
  using Block = typename Multiplier<T>::Block;
  using Base::epilogue_, Base::multiplier_, Base::parts_, Base::product_, Base::reserved_,
      Base::threaded_;

  /// Which b a worker's scratch holds.
  const T*& packed_b(const Frame& frame, int worker) const {
    return *reinterpret_cast<const T**>(frame.scratch_of(worker) + reserved_.per_worker);
  }

  /// The rows from `first` on, as far as the end of their item or their part.
  Block block_at(const Frame& frame, int64_t first, int64_t part_begin, int worker) const {
    const ProductLayout& layout = product_.layout;
    const int64_t item = first < layout.m ? 0 : first / layout.m, row = first - item * layout.m;
    const auto [a, b] = product_.template operands<T>(frame, item);
    T* own = reinterpret_cast<T*>(frame.scratch_of(worker) + block_at_);
    return {.a = a + row * layout.a_row,
            .b = b,
            .c = product_.result ? frame.at<T>(*product_.result) + first * layout.n
                                 : own + (first - part_begin) * layout.n,
            .rows = std::min(layout.m - row, part_begin + part_rows_ - first),
            .columns = layout.n,
            .depth = layout.k,
            .c_is_cached = !product_.result};
  }

  void run_part(const Frame& frame, int64_t part, int worker) const {
    const int64_t begin = part * part_rows_, end = std::min(begin + part_rows_, rows_);
    const T* c = nullptr;
    for (int64_t row = begin; row < end;) {
      Block block = block_at(frame, row, begin, worker), next;
      if (row == begin) c = block.c;
      Streams streams;
      block.streams = this->list_sequel(frame, row, block.rows, row + block.rows == rows_, streams);
      row += block.rows;
      if (block.streams != nullptr && row < rows_) {
        next = block_at(frame, row, row < end ? begin : end, worker);
        block.next = &next;
      }
      multiplier_.run(block, reinterpret_cast<T*>(frame.scratch_of(worker) + packed_at_),
                      std::exchange(packed_b(frame, worker), block.b) == block.b);
    }
    if (epilogue_) this->run_epilogue(frame, part, begin, end - begin, c, worker);
  }

  int64_t rows_, part_rows_;
  int64_t packed_at_, block_at_;  ///< In a worker's scratch.
};

/// For a large b, few rows or a long sum. The threads share one band of rows at a time, cut into a
/// grid and perhaps into slices of the sum, and then they share its epilogue.
template <class T>
class ProductByBands final : public ProductKernel<T> {
 public:
  ProductByBands(BatchedProduct product, Isa isa, std::unique_ptr<Epilogue> epilogue)
      : Base(std::move(product), isa, /*keep_packed=*/false, std::move(epilogue)),
        slice_depth_(choose_slice_depth()),
        band_rows_(choose_band_rows()),
        part_rows_(this->choose_part_rows(band_rows_)),
        sum_(ceil_div(product_.layout.k, slice_depth_), band_rows_ * product_.layout.n, threaded_) {
    const int64_t m = product_.layout.m;
    this->reserve_for_epilogue(product_.items * (m / band_rows_ * ceil_div(band_rows_, part_rows_) +
                                                 ceil_div(m % band_rows_, part_rows_)));
  }

  Scratch scratch() const override {
    const int64_t band = product_.result ? 0 : band_rows_ * product_.layout.n * Base::kBytes;
    return {reserved_.shared + sum_.scratch_bytes() + band,
            reserved_.per_worker + multiplier_.scratch_bytes()};
  }

  void list_start(const Frame& frame, Streams& streams) const override {
    this->list_first_rows(frame, band_rows_, streams);
  }

  void run(const Frame& frame) const override {
    const ProductLayout& layout = product_.layout;
    T* own_band = reinterpret_cast<T*>(frame.shared + reserved_.shared + sum_.scratch_bytes());
    int64_t parts_done = 0;
    for (int64_t item = 0; item < product_.items; ++item) {
      const auto [a, b] = product_.template operands<T>(frame, item);
      for (int64_t row = 0; row < layout.m; row += band_rows_) {
        const int64_t first = item * layout.m + row, rows = std::min(band_rows_, layout.m - row);
        T* c = product_.result ? frame.at<T>(*product_.result) + first * layout.n : own_band;
        multiply_band(frame, a + row * layout.a_row, b, c, first, rows);
        if (!epilogue_) continue;
        const int64_t parts = ceil_div(rows, part_rows_);
        run_tasks(frame.pool, threaded_, parts, [&](int64_t part, int worker) {
          const int64_t top = part * part_rows_;
          this->run_epilogue(frame, parts_done + part, first + top,
                             std::min(part_rows_, rows - top), c + top * layout.n, worker);
        });
        parts_done += parts;
      }
    }
    if (epilogue_) epilogue_->finish(frame, parts_, frame.shared);
  }

 private:
  using Base = ProductKernel<T>;
  using Base::epilogue_, Base::multiplier_, Base::parts_, Base::product_, Base::reserved_,
      Base::threaded_;

  struct Cell {
    int64_t rows, columns;
  };

  /// A small product has no other way to occupy several threads than slices of its sum.
  int64_t choose_slice_depth() const {
    const ProductLayout& layout = product_.layout;
    const bool small = threaded_ && layout.m * layout.n <= 4096;
    const int64_t longest = small ? 8 * kDepthBlock : kLongestSlice;
    return round_up(even_share(layout.k, longest), kDepthBlock);
  }

  /// Each band packs b anew, so bands are tall; but their scratch must stay modest.
  int64_t choose_band_rows() const {
    constexpr int64_t kBandBytes = 1 << 20, kLeastRows = 256;
    const ProductLayout& layout = product_.layout;
    if (product_.row_unit > 1) return layout.m;
    const int64_t most = std::max(kBandBytes / (layout.n * Base::kBytes), kLeastRows);
    return std::min(layout.m, round_up(even_share(layout.m, most), kTileRows));
  }

  /// The cut into at most `cells` whose largest cell is quickest. No cut changes a result's bits.
  Cell choose_cell(int64_t rows, int64_t cells) const {
    constexpr int64_t kPackingInRows = 8;
    const auto cost = [](Cell cell) { return (cell.rows + kPackingInRows) * cell.columns; };
    const int64_t n = product_.layout.n;
    Cell best{rows, n};
    for (int64_t across = 1; across <= cells && cells > 1; ++across) {
      const Cell cell{round_up(ceil_div(rows, cells / across), kTileRows),
                      round_up(ceil_div(n, across), multiplier_.panel_width())};
      if (cost(cell) < cost(best)) best = cell;
    }
    return best;
  }

  void multiply_band(const Frame& frame, const T* a, const T* b, T* c, int64_t first,
                     int64_t rows) const {
    const ProductLayout& layout = product_.layout;
    const int64_t threads = threaded_ ? frame.pool.threads() : 1;
    const bool last_band = first + rows == product_.items * layout.m;
    const bool enough_slices = sum_.at_once() >= 4 * threads;
    const Cell cell = choose_cell(rows, enough_slices ? 1 : threads);
    const int64_t across = ceil_div(layout.n, cell.columns);
    const int64_t cells = ceil_div(rows, cell.rows) * across;
    const auto multiply_cell = [&](int64_t slice, int64_t index, T* partial, int worker) {
      const int64_t i = index / across * cell.rows, j = index % across * cell.columns;
      const int64_t k = slice * slice_depth_;
      // Each cell fetches for a share of the rows, though any thread may run their epilogue.
      const int64_t top = rows * index / cells, share = rows * (index + 1) / cells - top;
      Streams streams;
      multiplier_.run(
          {.a = a + i * layout.a_row + k * layout.a_step,
           .b = b + k * layout.b_step + j * layout.b_column,
           .c = partial + i * layout.n + j,
           .rows = std::min(cell.rows, rows - i),
           .columns = std::min(cell.columns, layout.n - j),
           .depth = std::min(slice_depth_, layout.k - k),
           .streams = this->list_sequel(frame, first + top, slice == 0 ? share : 0,
                                        last_band && k + slice_depth_ >= layout.k, streams)},
          reinterpret_cast<T*>(frame.scratch_of(worker) + reserved_.per_worker),
          /*packed=*/false);
    };
    sum_.run(frame.pool, frame.shared + reserved_.shared, cells, c, rows * layout.n, multiply_cell);
  }

  int64_t slice_depth_, band_rows_, part_rows_;
  SlicedSum<T> sum_;
};

template <class T>
std::unique_ptr<Kernel> make_product(BatchedProduct product, Isa isa,
                                     std::unique_ptr<Epilogue> epilogue) {
  const ProductLayout& layout = product.layout;
  const int64_t b_size = layout.k * layout.n;
  const bool b_fits = b_size * int64_t{sizeof(T)} <= 256 << 10 && layout.k <= kLongestSlice;
  // Threads that cut few rows among them would spend much of their time packing the same b.
  const bool few_rows =
      product.items * layout.m < 192 && layout.m * b_size >= kLeastThreadedProduct;
  if (b_fits && !few_rows) {
    return std::make_unique<ProductByRows<T>>(std::move(product), isa, std::move(epilogue));
  }
  return std::make_unique<ProductByBands<T>>(std::move(product), isa, std::move(epilogue));
}

}  // namespace

std::unique_ptr<Kernel> make_matmul(const KernelSpec& spec, std::unique_ptr<Epilogue> epilogue,
                                    bool keep_product) {
  const auto make = spec.node.dtype == DType::kFloat32 ? make_product<float> : make_product<double>;
  return make(describe_product(spec, keep_product), spec.isa, std::move(epilogue));
}

}  // namespace ebb::cpu
