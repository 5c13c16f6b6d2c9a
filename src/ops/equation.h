// Equations in Einstein's notation, such as "...ij,...jk->...ik".
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ebb::ops {

/// The labels of one tensor's axes: letters, and at most one kEllipsis.
using Term = std::string;
inline constexpr char kEllipsis = '.';
inline constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

struct Equation {
  std::vector<Term> inputs;
  Term output;
};

/// Spaces are ignored. Without "->", the output is any ellipsis, then the labels that appear only
/// once, in ASCII order. Throws unless `text` is well formed, has a term for each of `operands`,
/// and has only labels of its inputs in its output. The message starts with `prefix`.
Equation parse_equation(std::string_view text, size_t operands, std::string_view prefix = "");

std::string spelled(const Term& term);          ///< "...ij"
std::string spelled(const Equation& equation);  ///< Always with "->".

inline bool has_label(std::string_view labels, char label) {
  return labels.find(label) != std::string_view::npos;
}
inline bool has_ellipsis(const Term& term) { return has_label(term, kEllipsis); }

Term letters_of(const Term& term);  ///< Without its ellipsis.
/// The labels of `term` that are among `others`, each once.
Term shared_labels(const Term& term, std::string_view others);

}  // namespace ebb::ops
