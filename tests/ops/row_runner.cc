#include "ops/row_runner.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "ebb/gradient_checker.h"
#include "ebb/gradients.h"
#include "ebb/ops/array.h"

namespace ebb::test {
namespace {

constexpr int kOrderChecked = 3;
constexpr double kFiniteDifferenceError = 1e-5;

enum class Known { kShapes, kRanks, kNothing };

/// One way to present a row's inputs.
struct Form {
  DType floats = DType::kFloat64;
  Known known = Known::kShapes;
  DType indices = DType::kInt32;
  bool feeds_indices = false;
};

std::string describe(const Row& row, const Form& form, Backend backend) {
  constexpr const char* kShapes[] = {"static shapes", "unknown sizes", "unknown ranks"};
  return fmt::format("{} \"{}\" in {}, with {} and {} {} indices, on the {} back end", row.op,
                     row.why, form.floats, kShapes[static_cast<int>(form.known)],
                     form.feeds_indices ? "fed" : "constant", form.indices, name_of(backend));
}

bool has_indices(const Row& row) {
  return std::ranges::any_of(
      row.inputs, [](const RowInput& input) { return input.kind == RowInput::Kind::kIndices; });
}

std::vector<Form> forms_of(const Row& row, DType floats) {
  const DType wide = row.options.as_written ? DType::kInt32 : DType::kInt64;
  std::vector<Form> forms{{floats}};
  if (row.options.static_shapes) {
    if (has_indices(row)) forms.push_back({floats, Known::kShapes, wide});
    return forms;
  }
  forms.push_back({floats, Known::kRanks, wide});
  forms.push_back({floats, Known::kNothing});
  if (has_indices(row)) {
    forms.push_back({floats, Known::kShapes, DType::kInt32, true});
    forms.push_back({floats, Known::kNothing, wide, true});
  }
  return forms;
}

Tensor with_floats(const Tensor& tensor, DType floats) {
  return tensor.has_value() && tensor.dtype() == DType::kFloat64 ? tensor.cast(floats) : tensor;
}

Attrs with_floats(Attrs attrs, DType floats) {
  for (auto& [name, attr] : attrs) {
    if (auto* tensor = std::get_if<Tensor>(&attr)) *tensor = with_floats(*tensor, floats);
    if (auto* dtype = std::get_if<DType>(&attr); dtype != nullptr && *dtype == DType::kFloat64) {
      *dtype = floats;
    }
  }
  return attrs;
}

Shape declared_shape(const Shape& shape, Known known) {
  if (known == Known::kNothing) return Shape::unknown();
  return known == Known::kShapes ? shape : Shape(std::vector<int64_t>(shape.rank(), -1));
}

bool is_varied(const RowInput& input) {
  return input.kind == RowInput::Kind::kFed && is_floating(input.value.dtype());
}

/// A row, as a graph that is ready to run.
struct BuiltRow {
  BuiltRow(const Row& row, const Form& form, Backend backend)
      : session(graph, {.backend = backend}) {
    for (const RowInput& input : row.inputs) inputs.push_back(add_input(input, form));
    if (row.options.build) {
      outputs = row.options.build(inputs);
    } else {
      const Operation op = graph.add(row.op, inputs, with_floats(row.options.attrs, form.floats));
      outputs = op.outputs();
      if (outputs.empty()) session.run(op, feeds);
    }
    session.initialize(feeds);
  }

  Output add_input(const RowInput& input, const Form& form) {
    const bool indices = input.kind == RowInput::Kind::kIndices;
    const Tensor value =
        indices ? input.value.cast(form.indices) : with_floats(input.value, form.floats);
    if (input.kind == RowInput::Kind::kFixed || (indices && !form.feeds_indices)) {
      return constant(graph, value);
    }
    // How many axes or sizes there are stays known: ops such as SplitV depend on it.
    const Shape shape = indices ? value.shape() : declared_shape(value.shape(), form.known);
    feeds.push_back({placeholder(graph, value.dtype(), shape), value});
    if (is_varied(input)) varied.push_back(feeds.back().output);
    return feeds.back().output;
  }

  Outputs float_outputs() const {
    Outputs found = outputs;
    std::erase_if(found, [](const Output& y) { return !is_floating(y.dtype()); });
    return found;
  }

  Graph graph;
  Session session;
  Feeds feeds;
  Outputs inputs, varied, outputs;
};

void compare(BuiltRow& built, const char* what, const Outputs& results,
             const std::vector<Tensor>& expected, const RowOptions& options, DType floats) {
  ASSERT_LE(expected.size(), results.size()) << "the row expects too many of: " << what;
  const std::vector<Tensor> got = built.session.run(results, built.feeds);
  for (size_t i = 0; i < expected.size(); ++i) {
    if (!expected[i].has_value()) continue;
    const std::string problem =
        difference(got[i], with_floats(expected[i], floats), options.tolerance, options.relative);
    EXPECT_TRUE(problem.empty()) << what << ' ' << i << ": " << problem;
    EXPECT_TRUE(results[i].dtype() == got[i].dtype() &&
                results[i].shape().compatible_with(got[i].shape()))
        << what << ' ' << i << " was inferred as " << results[i] << " but is " << got[i];
  }
}

void compare_gradient(BuiltRow& built, const Row& row, DType floats) {
  ASSERT_LE(row.options.gradient.size(), built.inputs.size());
  Outputs xs;
  std::vector<Tensor> expected;
  for (size_t i = 0; i < row.options.gradient.size(); ++i) {
    if (!row.options.gradient[i].has_value()) continue;
    xs.push_back(built.inputs[i]);
    expected.push_back(row.options.gradient[i]);
  }
  Outputs results;
  for (const auto& dx : gradients(built.float_outputs(), xs, {.unconnected = Unconnected::kZero})) {
    results.push_back(dx.value());
  }
  compare(built, "gradient", results, expected, row.options, floats);
}

void check_form(const Row& row, const Form& form, Backend backend) {
  if (row.options.error != nullptr) {
    const auto run = [&] {
      BuiltRow built(row, form, backend);
      built.session.run(built.outputs, built.feeds);
    };
    expect_invalid(run, {row.options.error});
    return;
  }
  BuiltRow built(row, form, backend);
  compare(built, "output", built.outputs, row.outputs, row.options, form.floats);
  if (!row.options.gradient.empty()) compare_gradient(built, row, form.floats);
}

Output joined(Outputs parts) {
  for (Output& part : parts) part = flatten(cast(part, DType::kFloat64));
  return concat(parts, 0);
}

void differentiate_form(const Row& row, const Form& form, Backend backend) {
  BuiltRow built(row, form, backend);
  // One form takes the outputs one by one, leaving the rest unused; the other takes all together.
  Outputs ys = built.float_outputs();
  if (ys.size() > 1 && form.known != Known::kShapes) ys = {joined(ys)};
  for (const Output& y : ys) {
    const GradientCheck check =
        check_gradients(built.session, y, built.varied, built.feeds, {.order = kOrderChecked});
    EXPECT_LE(check.max_error, kFiniteDifferenceError * std::max(1.0, row.options.tolerance))
        << check.worst;
  }
}

/// Stops at the first form that fails, since the others would only repeat it.
void for_each_form(const Row& row, const std::vector<Form>& forms,
                   void (*check)(const Row&, const Form&, Backend)) {
  const testing::TestResult& result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  const int failures = result.total_part_count();
  for (const Backend backend : backends()) {
    for (const Form& form : forms) {
      SCOPED_TRACE(describe(row, form, backend));
      try {
        check(row, form, backend);
      } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
      }
      if (result.total_part_count() > failures) return;
    }
  }
}

bool is_all_finite(const Tensor& tensor) {
  if (!tensor.has_value() || !is_floating(tensor.dtype())) return true;
  return std::ranges::all_of(tensor.cast(DType::kFloat64).to_vector<double>(),
                             [](double value) { return std::isfinite(value); });
}

}  // namespace

void check_values(const Row& row) {
  std::vector<Form> forms = forms_of(row, DType::kFloat64);
  if (!row.options.as_written) {
    for (const Form& form : forms_of(row, DType::kFloat32)) forms.push_back(form);
  }
  for_each_form(row, forms, check_form);
}

bool suits_finite_differences(const Row& row) {
  const RowOptions& options = row.options;
  if (options.values_only || options.error != nullptr || !options.gradient.empty()) return false;
  const auto is_fit_input = [](const RowInput& input) {
    return is_all_finite(input.value) &&
           !(is_varied(input) && input.value.dtype() == DType::kFloat32);
  };
  const auto is_fit_output = [](const Tensor& output) {
    return is_all_finite(output) && !(output.has_value() && output.dtype() == DType::kFloat32);
  };
  return std::ranges::any_of(row.inputs, is_varied) &&
         std::ranges::all_of(row.inputs, is_fit_input) &&
         std::ranges::all_of(row.outputs, is_fit_output);
}

void check_finite_differences(const Row& row) {
  // The two extremes: a gradient rule uses what is known of shapes, or computes it.
  const std::vector<Form> forms = forms_of(row, DType::kFloat64);
  std::vector<Form> extremes{forms.front()};
  if (!row.options.static_shapes) extremes.push_back(forms.back());
  for_each_form(row, extremes, differentiate_form);
}

}  // namespace ebb::test
