// Making sure that a gradient has the graph, dtype and shape of the value it belongs to.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ebb/graph.h"

namespace ebb::autodiff {

/// Throws, naming `function` and its argument `list`, unless all of `outputs` are in `graph`.
void expect_in_graph(std::string_view function, std::string_view list, const Outputs& outputs,
                     const Graph& graph);

/// Why `gradient` cannot belong to `x`, to follow a subject ("is ..."); nothing if it can.
std::optional<std::string> mismatch(const Output& gradient, const Output& x);

// These keep a sparse gradient sparse, and add nothing where the static shapes are enough.

/// `gradient`, failing any run in which its shape is not that of `x`.
Output with_checked_shape(const Output& gradient, const Output& x);
/// `gradient`, trusted to have the shape of `x`, with all that is statically known of that shape.
Output with_static_shape(const Output& gradient, const Output& x);
/// `given`, which the caller of `function` passed as `list`, checked against `values` now and,
/// where shapes are unknown, in each run.
Outputs checked_against(std::string_view function, std::string_view list, const Outputs& given,
                        const Outputs& values);

// Where the shape of `x` is known, these do not depend on it, so a run need not feed it.

Output shape_for(const Output& x);  ///< As int64.
Output zeros_for(const Output& x);
Output ones_for(const Output& x);

/// Whether `a` tells the rank or a size that `b` leaves unknown. They must be compatible.
bool knows_more(const Shape& a, const Shape& b);

}  // namespace ebb::autodiff
