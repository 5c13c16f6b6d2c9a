// A thread computes each node in turn for its whole share, in registers. It stores only after its
// last load, so a result may take the place of an operand.
#include "backends/cuda/generate/fused.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "tensor/access.h"

namespace ebb::cuda {
namespace {

// The axes of a window that count rows, and those that count `columns`, if no axis does both.
std::optional<std::pair<ir::Strided, ir::Strided>> split_rows(const ir::Strided& window,
                                                              int64_t columns) {
  ir::Strided rows = window.coalesced(), row;
  for (int64_t left = columns; left > 1;) {
    int64_t &size = rows.dims.back(), &stride = rows.strides.back();
    const int64_t taken = std::min(size, left);
    if (size % taken != 0 || left % taken != 0) return std::nullopt;
    row.dims.insert(row.dims.begin(), taken);
    row.strides.insert(row.strides.begin(), stride);
    size /= taken;
    stride *= taken;
    left /= taken;
    rows = rows.coalesced();
  }
  return std::pair(rows, row);
}

class GroupWriter {
 public:
  GroupWriter(Generator& out, StepWriter& step, const Shares& shares)
      : out_(out), program_(out.program), step_(step), shares_(shares) {}

  void write(std::span<const ir::Id> nodes, const ProductSource& product) {
    nodes_ = nodes;
    step_.include("share.cuh");
    step_.count_to(shares_.rows * shares_.columns);
    step_.line("using S = Share<Index, {}, {}, {}, {}, {}, {}>;", shares_.columns, shares_.lanes,
               shares_.vector, shares_.vectors, shares_.depth,
               shares_.tile_rows % shares_.pass_rows() != 0 ||
                   shares_.matrix_rows % shares_.pass_rows() != 0);
    for (const ir::Id id : nodes) {
      if (fusion(id) == plan::Fusion::kColumnSum) declare_sums(id);
    }
    const bool loops = shares_.tile_rows > shares_.pass_rows();
    if (loops) {
      step_.line("#pragma unroll 1");
      step_.line("for (Index top = first_row; top < end_row; top += {}) {{", shares_.pass_rows());
    }
    step_.line("const S s({}, end_row, first_column);", loops ? "top" : "first_row");
    for (const ir::Id id : nodes) {
      if (id == product.id) continue;
      for (const ir::Id operand : program_[id].operands) load(operand);
    }
    if (product.id >= 0) define(product.id, false, product.value);
    for (const ir::Id id : nodes) {
      if (id != product.id) compute(id);
    }
    if (product.place) {
      const ir::Strided dense = ir::Strided::dense({shares_.rows, shares_.columns});
      store(product.id, *product.place, product.window.value_or(dense));
    }
    for (const ir::Id id : nodes) {
      if (id != product.id) store(id);
    }
    if (loops) step_.line("}}");
    for (const ir::Id id : nodes) {
      if (fusion(id) == plan::Fusion::kColumnSum) store_sums(id);
    }
  }

  int64_t shared_bytes() const { return shared_bytes_; }

  void add_up_partial_sums() {
    for (const auto& [id, partial] : partial_sums_) {
      const ir::Axis axis{1, sum_parts(id), program_[id].size()};
      add_reduce(out_, {ir::Reduction::kSum, axis}, program_[id].dtype, partial,
                 out_.layout.pointer(id));
    }
  }

 private:
  // A variable of the generated code.
  struct Held {
    std::string name;
    enum { kScalar, kPerRow, kFull } extent;
  };

  plan::Fusion fusion(ir::Id id) const { return plan::fusion_of(program_[id]); }
  bool is_per_row(ir::Id id) const { return program_[id].size() != shares_.rows * shares_.columns; }
  bool is_member(ir::Id id) const { return std::binary_search(nodes_.begin(), nodes_.end(), id); }
  const Held& held(ir::Id operand) const {
    return held_.at(is_member(program_.base(operand)) ? program_.base(operand) : operand);
  }
  std::string new_name() const { return fmt::format("v{}", held_.size()); }

  void define(ir::Id id, bool per_row, const std::string& value) {
    step_.line("const auto {} = {};", new_name(), value);
    held_.emplace(id, Held{new_name(), per_row ? Held::kPerRow : Held::kFull});
  }

  // Of element `e` of the user's share.
  std::string element(ir::Id operand, bool for_row) const {
    const Held& value = held(operand);
    if (value.extent == Held::kScalar) return value.name;
    return value.name + (value.extent == Held::kPerRow && !for_row ? "[e / S::kWidth]" : "[e]");
  }

  std::string locator(const ir::Strided& window) const {
    const auto parts = split_rows(window, shares_.columns);
    return fmt::format(
        "[](Index row, Index column) -> Index {{ return {}; }}",
        parts ? offset_of(parts->first, "row") + " + " + offset_of(parts->second, "column")
              : offset_of(window, fmt::format("(row * {} + column)", shares_.columns)));
  }

  std::string_view run_of(const ir::Strided& window, const Pointer& pointer, DType dtype) const {
    if (is_packed(window, pointer, size_of(dtype), shares_.vector)) return "kPacked";
    const ir::Strided simple = window.coalesced();
    const bool repeats = simple.strides.back() == 0 && simple.dims.back() % shares_.vector == 0;
    return repeats ? "kRepeated" : "kScattered";
  }

  // A constant travels in the kernel's arguments, which saves a trip to memory.
  std::string scalar(ir::Id id) {
    const ir::Node& node = program_[id];
    const auto* constant = program_[program_.base(id)].as<ir::Constant>();
    if (constant == nullptr) {
      step_.line("const auto {} = *{};", new_name(), step_.input(id));
      return new_name();
    }
    const int64_t bytes = size_of(node.dtype);
    uint64_t bits = 0;
    std::memcpy(&bits, TensorAccess::data(constant->value) + program_.window(id).offset * bytes,
                bytes);
    return step_.immediate(bits, type_of(node.dtype));
  }

  void load(ir::Id id) {
    if (is_member(program_.base(id)) || held_.contains(id)) return;
    const ir::Strided window = program_.window(id);
    if (window.is_uniform()) {
      held_.emplace(id, Held{scalar(id), Held::kScalar});
    } else if (is_per_row(id)) {
      define(id, true,
             fmt::format("s.load_rows({}, [](Index row) -> Index {{ return {}; }})",
                         step_.input(id), offset_of(window, "row")));
    } else {
      const std::string_view run = run_of(window, out_.layout.pointer(id), program_[id].dtype);
      define(id, false, fmt::format("s.load<{}>({}, {})", run, step_.input(id), locator(window)));
    }
  }

  // Declares an array for each of whose elements `e` is `value`.
  void fill(const std::string& name, DType dtype, bool per_row, const std::string& value) {
    step_.line("S::{}<{}> {};", per_row ? "PerRow" : "Full", type_of(dtype), name);
    step_.line("EBB_UNROLLED(e, {}) {}[e] = {};", shares_.depth * (per_row ? 1 : shares_.width()),
               name, value);
  }

  // The name of an array that holds an operand, even if it is a broadcast.
  std::string array_of(ir::Id operand) {
    const bool per_row = is_per_row(operand);
    const Held& value = held(operand);
    if (value.extent == (per_row ? Held::kPerRow : Held::kFull)) return value.name;
    const std::string name = fmt::format("spread{}", spread_++);
    fill(name, program_[operand].dtype, per_row, element(operand, per_row));
    return name;
  }

  void compute(ir::Id id) {
    const ir::Node& node = program_[id];
    if (const auto* map = node.as<ir::Map>()) return compute_map(id, map->opcode);
    const ir::Id operand = node.operands[0];
    const std::string terms = array_of(operand);
    if (fusion(id) == plan::Fusion::kColumnSum) {
      const char* how = node.size() > 1       ? "add_to_columns"
                        : is_per_row(operand) ? "add_rows"
                                              : "add_all";
      return step_.line("s.{}({}, {});", how, sums_.at(id), terms);
    }
    const ir::Reduction how = node.as<ir::Reduce>()->reduction;
    define(id, is_per_row(id),
           fmt::format("s.reduce_rows<{}<{}>>({})",
                       how == ir::Reduction::kSum   ? "Sum"
                       : how == ir::Reduction::kMax ? "Max"
                                                    : "Min",
                       type_of(node.dtype), terms));
  }

  void compute_map(ir::Id id, ir::Opcode opcode) {
    const ir::Node& node = program_[id];
    if (opcode == ir::Opcode::kDigamma || opcode == ir::Opcode::kPolygamma) {
      step_.include("polygamma.cuh");
    }
    const bool per_row = is_per_row(id);
    std::string call = fmt::format("op_{}", ir::info(opcode).name);
    if (opcode == ir::Opcode::kCast) call += fmt::format("<{}>", type_of(node.dtype));
    for (size_t i = 0; i < node.operands.size(); ++i) {
      call += (i == 0 ? "(" : ", ") + element(node.operands[i], per_row);
    }
    fill(new_name(), node.dtype, per_row, call + ')');
    held_.emplace(id, Held{new_name(), per_row ? Held::kPerRow : Held::kFull});
  }

  void store(ir::Id id, const Pointer& place, const ir::Strided& window) {
    const DType dtype = program_[id].dtype;
    step_.line("s.store<{}>({}, {}, {});", run_of(window, place, dtype),
               step_.output(place, type_of(dtype)), held(id).name, locator(window));
  }

  void store(ir::Id id) {
    if (!out_.layout.is_stored(id) || fusion(id) == plan::Fusion::kColumnSum) return;
    const Pointer place = out_.layout.pointer(id);
    if (!is_per_row(id)) return store(id, place, program_.window(id));
    if (step_.reads(place)) step_.line("barrier();");  // The row's other threads read it too.
    step_.line("s.store_rows({}, {});", step_.output(id), held(id).name);
  }

  bool sums_in_doubles(ir::Id id) const {
    constexpr int64_t kMostNarrowPasses = 16;
    return program_[id].dtype == DType::kFloat64 ||
           shares_.tile_rows > kMostNarrowPasses * shares_.pass_rows();
  }

  void declare_sums(ir::Id id) {
    const std::string name = fmt::format("sums{}", sums_.size());
    const std::string type = sums_in_doubles(id) ? "double" : "float";
    step_.line("{} {}{{}};", program_[id].size() > 1 ? "S::PerColumn<" + type + '>' : type, name);
    sums_[id] = name;
  }

  int64_t sum_parts(ir::Id id) const {
    return program_[id].size() > 1 ? shares_.row_tiles() : shares_.blocks();
  }

  void store_sums(ir::Id id) {
    const ir::Node& node = program_[id];
    if (!out_.layout.is_stored(id)) return;
    Pointer place = out_.layout.pointer(id);
    // It may have the place of an operand that other blocks are still reading.
    if (sum_parts(id) > 1 || (shares_.blocks() > 1 && step_.reads(place))) {
      place = out_.layout.scratch(sum_parts(id) * node.bytes());
      partial_sums_.emplace_back(id, place);
    }
    const std::string y = step_.output(place, type_of(node.dtype));
    if (node.size() == 1) return step_.line("S::store_total({} + block, {});", y, sums_.at(id));
    step_.line("S::store_columns({} + row_tile * {}, {}, first_column);", y, shares_.columns,
               sums_.at(id));
    const int64_t teams = kThreads / std::max<int64_t>(shares_.lanes, 32);
    shared_bytes_ = std::max(shared_bytes_, teams * shares_.span() * (sums_in_doubles(id) ? 8 : 4));
  }

  Generator& out_;
  const ir::Program& program_;
  StepWriter& step_;
  const Shares& shares_;
  std::span<const ir::Id> nodes_;
  std::map<ir::Id, Held> held_;
  std::map<ir::Id, std::string> sums_;
  std::vector<std::pair<ir::Id, Pointer>> partial_sums_;
  int spread_ = 0;
  int64_t shared_bytes_ = kRowReductionBytes;
};

}  // namespace

void locate_tile(StepWriter& step, const Shares& shares) {
  const int64_t in_matrix = ceil_div(shares.matrix_rows, shares.tile_rows);
  step.line("const Index row_tile = block / {}, matrix = row_tile / {};", shares.column_tiles(),
            in_matrix);
  step.line("const Index first_row = matrix * {} + row_tile % {} * {};", shares.matrix_rows,
            in_matrix, shares.tile_rows);
  step.line("const Index end_row = lesser<Index>(first_row + {}, (matrix + 1) * {});",
            shares.tile_rows, shares.matrix_rows);
  step.line("const Index first_column = block % {} * {};", shares.column_tiles(), shares.span());
}

void finish_with_group(Generator& out, StepWriter step, std::span<const ir::Id> nodes,
                       const Shares& shares, const ProductSource& product, Grid grid) {
  GroupWriter group(out, step, shares);
  group.write(nodes, product);
  grid.blocks = shares.blocks();
  grid.light &= grid.blocks == 1;
  grid.shared_bytes = std::max(grid.shared_bytes, group.shared_bytes());
  std::move(step).finish(grid);
  group.add_up_partial_sums();
}

void add_fused(Generator& out, const plan::Group& group, const Demands& demands,
               const std::function<ProductSource(StepWriter&, const Shares&)>& product) {
  const Shares shares = free_shares(demands, out.device.processors);
  StepWriter step(out, "fused");
  step.describe(listed(std::array{shares.rows, shares.columns}));
  locate_tile(step, shares);
  const ProductSource source = product ? product(step, shares) : ProductSource();
  finish_with_group(out, std::move(step), group.nodes, shares, source,
                    {.light = demands.instructions <= Demands::kMostLight});
}

void add_fused(Generator& out, const plan::Group& group) {
  add_fused(out, group, demands_of(out.program, group, out.layout), nullptr);
}

}  // namespace ebb::cuda
