// Trains a small transformer on the characters of a text file, then writes in its style.
//
//     char_transformer book.txt --prompt "Once upon a time"
#include <bit>
#include <iostream>
#include <map>

#include "language_model.h"

namespace {

// Numbers the characters of a text. A byte that starts no UTF-8 sequence is one by itself.
class Alphabet {
 public:
  explicit Alphabet(std::string_view text) {
    while (!text.empty()) {
      const std::string character = take_first(text);
      if (numbers_.try_emplace(character, size()).second) characters_.push_back(character);
    }
  }

  int32_t size() const { return static_cast<int32_t>(characters_.size()); }
  const std::string& text_of(int32_t token) const { return characters_[token]; }
  Tokens encode(std::string_view text) const {
    Tokens tokens;
    while (!text.empty()) {
      const std::string character = take_first(text);
      if (!numbers_.contains(character)) {
        throw std::runtime_error("the prompt has \"" + character + "\", which the text lacks.");
      }
      tokens.push_back(numbers_.at(character));
    }
    return tokens;
  }

 private:
  static std::string take_first(std::string_view& text) {
    const size_t most = std::min<size_t>(std::countl_one<uint8_t>(text[0]), text.size());
    size_t length = 1;
    while (length < most && (text[length] & 0xC0) == 0x80) ++length;
    std::string first(text.substr(0, length));
    text.remove_prefix(length);
    return first;
  }

  std::vector<std::string> characters_;
  std::map<std::string, int32_t> numbers_;
};

struct Sizes {
  int width = 128, heads = 4, layers = 3;
};

ebb::Output small_normal(const ebb::Graph& graph, const ebb::Shape& shape, ebb::DType dtype) {
  return 0.02 * ebb::random_normal(graph, shape, dtype);
}

struct Block {
  Block(const ebb::Graph& g, const std::string& name, const Sizes& sizes)
      : attention_norm(g, name + "/attention_norm", sizes.width),
        attention(g, name + "/attention", sizes.width, sizes.heads, {.initializer = small_normal}),
        dense_norm(g, name + "/dense_norm", sizes.width),
        widen(g, name + "/widen", sizes.width, 4 * sizes.width),
        narrow(g, name + "/narrow", 4 * sizes.width, sizes.width, {.initializer = small_normal}) {}

  ebb::Output operator()(ebb::Output x, double dropout) const {
    x = x + drop(attention(attention_norm(x), {.causal = true}), dropout);
    return x + drop(narrow(gelu(widen(dense_norm(x)))), dropout);
  }

  ebb::LayerNorm attention_norm;
  ebb::MultiHeadAttention attention;
  ebb::LayerNorm dense_norm;
  ebb::Dense widen, narrow;
};

struct Transformer {
  Transformer(int alphabet, int context, const Sizes& sizes)
      : characters(graph, "characters", alphabet, sizes.width, {.initializer = small_normal}),
        positions(graph, "positions", context, sizes.width, {.initializer = small_normal}),
        norm(graph, "norm", sizes.width),
        logits(graph, "logits", sizes.width, alphabet, {.initializer = small_normal}) {
    for (int i = 0; i < sizes.layers; ++i) blocks.emplace_back(graph, fmt::format("b{}", i), sizes);
  }

  ebb::Output features(const ebb::Output& tokens, double dropout) const {
    ebb::Output x = characters(tokens) + positions(positions_of(tokens));
    for (const Block& block : blocks) x = block(x, dropout);
    return norm(x);
  }

  ebb::Graph graph;
  ebb::Embedding characters, positions;
  std::vector<Block> blocks;
  ebb::LayerNorm norm;
  ebb::Dense logits;
};

}  // namespace

int main(int argc, char** argv) try {
  Training training{.steps = 1500, .batch = 16, .context = 64, .rate = 0.004, .sample = 400};
  Sizes sizes;
  CLI::App app("Trains a transformer on the characters of a text file, and samples from it.");
  training.add_flags(app);
  app.add_option("--width", sizes.width, "Features of a character")->check(CLI::Range(1, 1 << 14));
  app.add_option("--heads", sizes.heads, "They must divide the width")->check(CLI::Range(1, 1024));
  app.add_option("--layers", sizes.layers, "Transformer blocks")->check(CLI::Range(1, 1024));
  CLI11_PARSE(app, argc, argv);

  const std::string text = read_text(training.text);
  if (text.empty()) throw bad_file(training.text, "is empty");
  const Alphabet alphabet(text);
  const Tokens prompt = alphabet.encode(training.prompt);
  const Transformer network(alphabet.size(), training.context, sizes);
  LanguageModel model(network, alphabet.encode(text), training);
  model.train();
  model.write(alphabet, prompt);
} catch (const std::exception& error) {
  std::cerr << "char_transformer: " << error.what() << '\n';
  return 1;
}
