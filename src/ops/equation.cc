#include "ops/equation.h"

#include <algorithm>

#include "tensor/fail.h"

namespace ebb::ops {
namespace {

class EquationParser {
 public:
  EquationParser(std::string_view text, std::string_view prefix) : text_(text), prefix_(prefix) {}

  Equation parse(size_t operands) {
    Equation equation;
    do {
      equation.inputs.push_back(term());
    } while (accept(","));
    const bool has_output = accept("->");
    if (has_output) equation.output = term();
    if (at_ < text_.size()) reject_character();

    if (const size_t terms = equation.inputs.size(); terms != operands) {
      reject(fmt::format("is for {} operand{}, not {}", terms, terms == 1 ? "" : "s", operands));
    }
    Term all;
    for (const Term& input : equation.inputs) all += input;
    if (!has_output) equation.output = implicit_output(all);
    for (const char label : letters_of(equation.output)) {
      if (!has_label(all, label)) {
        reject(fmt::format("has the label '{}' in its output but in no input", label));
      }
    }
    return equation;
  }

 private:
  static Term implicit_output(const Term& all) {
    Term output = has_ellipsis(all) ? Term{kEllipsis} : Term();
    for (const char letter : kLetters) {
      if (std::count(all.begin(), all.end(), letter) == 1) output += letter;
    }
    std::sort(output.begin(), output.end());  // The ellipsis sorts before any letter.
    return output;
  }

  bool accept(std::string_view token) {
    if (!text_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  Term term() {
    Term labels;
    while (at_ < text_.size()) {
      if (accept("...")) {
        if (has_ellipsis(labels)) reject("has two ellipses in one term");
        labels += kEllipsis;
      } else if (has_label(kLetters, text_[at_])) {
        labels += text_[at_++];
      } else if (!accept(" ")) {
        break;
      }
    }
    return labels;
  }

  [[noreturn]] void reject_character() const {
    const char found = text_[at_];
    const std::string shown = found > ' ' && found <= '~'
                                  ? fmt::format("'{}'", found)
                                  : fmt::format("byte {:#04x}", static_cast<unsigned char>(found));
    reject(fmt::format(
        R"(has an unexpected {} at position {}. Its terms are letters and "...", as in )"
        R"("...ij,jk->...ik")",
        shown, at_));
  }

  [[noreturn]] void reject(const std::string& fault) const {
    // A null would cut the message short.
    std::string shown(text_);
    std::replace(shown.begin(), shown.end(), '\0', '?');
    fail(R"({}the equation "{}" {}.)", prefix_, shown, fault);
  }

  std::string_view text_, prefix_;
  size_t at_ = 0;
};

}  // namespace

Equation parse_equation(std::string_view text, size_t operands, std::string_view prefix) {
  return EquationParser(text, prefix).parse(operands);
}

std::string spelled(const Term& term) {
  std::string text = term;
  if (has_ellipsis(term)) text.replace(term.find(kEllipsis), 1, "...");
  return text;
}

std::string spelled(const Equation& equation) {
  std::string text;
  for (size_t i = 0; i < equation.inputs.size(); ++i) {
    if (i > 0) text += ',';
    text += spelled(equation.inputs[i]);
  }
  return text + "->" + spelled(equation.output);
}

Term letters_of(const Term& term) {
  Term letters = term;
  std::erase(letters, kEllipsis);
  return letters;
}

Term shared_labels(const Term& term, std::string_view others) {
  Term shared;
  for (const char label : term) {
    if (has_label(others, label) && !has_label(shared, label)) shared += label;
  }
  return shared;
}

}  // namespace ebb::ops
