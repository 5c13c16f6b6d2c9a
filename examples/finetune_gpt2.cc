// Fine-tunes a published GPT-2, such as distilbert/distilgpt2, on a text file.
//
//     finetune_gpt2 book.txt --model distilgpt2 --save tuned --prompt "Once upon a time"
//
// The model's folder has its config.json, model.safetensors, vocab.json and merges.txt.
#include <iostream>

#include "gpt2_tokenizer.h"
#include "language_model.h"

namespace {

namespace fs = std::filesystem;

struct Config {
  int64_t vocabulary, positions, width, inner, heads, layers;
  double epsilon;
};

Config read_config(const fs::path& path) {
  const nlohmann::json json = read_json(path);
  const nlohmann::json assumed = {{"model_type", "gpt2"},
                                  {"activation_function", "gelu_new"},
                                  {"scale_attn_weights", true},
                                  {"scale_attn_by_inverse_layer_idx", false},
                                  {"tie_word_embeddings", true}};
  for (const auto& [key, value] : assumed.items()) {
    if (json.value(key, value) == value) continue;
    throw bad_file(path, fmt::format("has {} {}, not {}", key, json[key].dump(), value.dump()));
  }
  const auto size = [&](const std::string& key) -> int64_t {
    const nlohmann::json value = json.value(key, nlohmann::json());
    if (value.is_number_unsigned() && value > 0 && value <= INT32_MAX) return value;
    throw bad_file(path, fmt::format("needs a size for {}, not {}", key, value.dump()));
  };
  const int64_t width = size("n_embd");
  if (width % size("n_head") != 0)
    throw bad_file(path, "has an n_head that does not divide n_embd");
  const bool has_inner = !json.value("n_inner", nlohmann::json()).is_null();
  return {size("vocab_size"),
          size("n_positions"),
          width,
          has_inner ? size("n_inner") : 4 * width,
          size("n_head"),
          size("n_layer"),
          json.value("layer_norm_epsilon", 1e-5)};
}

// The layers have the names that they have in the file.
struct Block {
  Block(const ebb::Graph& g, const std::string& name, const Config& c)
      : heads(c.heads),
        attention_norm(g, name + "/ln_1", c.width, {.epsilon = c.epsilon}),
        dense_norm(g, name + "/ln_2", c.width, {.epsilon = c.epsilon}),
        project(g, name + "/attn/c_attn", c.width, 3 * c.width),
        combine(g, name + "/attn/c_proj", c.width, c.width),
        widen(g, name + "/mlp/c_fc", c.width, c.inner),
        narrow(g, name + "/mlp/c_proj", c.inner, c.width) {}

  ebb::Output attend(const ebb::Output& x) const {
    const int64_t width = x.shape()[-1];
    const ebb::Output batch = ebb::gather(ebb::shape(x), 0);
    const ebb::Output all = ebb::reshape(project(x), {batch, -1, 3, heads, width / heads});
    const ebb::Outputs qkv = ebb::unstack(ebb::transpose(all, {2, 0, 3, 1, 4}));
    const ebb::Output mixed = ebb::attention(qkv[0], qkv[1], qkv[2], {.causal = true});
    return combine(ebb::reshape(ebb::transpose(mixed, {0, 2, 1, 3}), {batch, -1, width}));
  }

  ebb::Output operator()(ebb::Output x, double dropout) const {
    x = x + drop(attend(attention_norm(x)), dropout);
    return x + drop(narrow(gelu(widen(dense_norm(x)), {.approximate = true})), dropout);
  }

  int64_t heads;
  ebb::LayerNorm attention_norm, dense_norm;
  ebb::Dense project, combine, widen, narrow;
};

struct Gpt2 {
  explicit Gpt2(const Config& c)
      : words(graph, "wte", c.vocabulary, c.width),
        positions(graph, "wpe", c.positions, c.width),
        norm(graph, "ln_f", c.width, {.epsilon = c.epsilon}) {
    for (int i = 0; i < c.layers; ++i) blocks.emplace_back(graph, fmt::format("h/{}", i), c);
  }

  ebb::Output features(const ebb::Output& tokens, double dropout) const {
    ebb::Output x = drop(words(tokens) + positions(positions_of(tokens)), dropout);
    for (const Block& block : blocks) x = block(x, dropout);
    return norm(x);
  }
  ebb::Output logits(const ebb::Output& x) const { return tensordot(x, words.weight, {-1}, {1}); }

  ebb::Graph graph;
  ebb::Embedding words, positions;
  std::vector<Block> blocks;
  ebb::LayerNorm norm;
};

// "h/0/ln_1/gain" is "h.0.ln_1.weight".
std::string published_name(std::string name) {
  std::ranges::replace(name, '/', '.');
  return name.ends_with(".gain") ? name.substr(0, name.size() - 4) + "weight" : name;
}

void load(ebb::Session& session, const fs::path& file) {
  const std::map<std::string, ebb::Tensor> stored = ebb::read_safetensors(file);
  const std::string prefix = stored.contains("wte.weight") ? "" : "transformer.";
  const auto source = [&](const std::string& name) {
    return ebb::WeightSource{prefix + published_name(name)};
  };
  // What is left over is the causal masks, and perhaps a copy of the word embeddings.
  const ebb::WeightReport report = ebb::load_weights(session, stored, {.source = source});
  if (!report.missing.empty()) throw bad_file(file, "lacks " + source(report.missing[0]).name);
}

// As a folder that this program, and Hugging Face's transformers, can load.
void save(ebb::Session& session, const Gpt2& network, const fs::path& from, const fs::path& to) {
  std::map<std::string, ebb::Tensor> weights;
  for (const ebb::Variable& variable : ebb::trainable_variables(network.graph)) {
    weights["transformer." + published_name(variable.op().name())] = session.run(variable);
  }
  ebb::write_safetensors(to / "model.safetensors", weights, {{"format", "pt"}});
  for (const char* name : {"config.json", "vocab.json", "merges.txt"}) {
    fs::remove(to / name);
    fs::copy_file(from / name, to / name);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  Training training{.steps = 40, .batch = 4, .context = 128, .rate = 1e-4, .sample = 40};
  std::string folder, save_to, logits_file;
  CLI::App app("Fine-tunes a GPT-2 on a text file, and samples from it.");
  training.add_flags(app);
  app.add_option("--model", folder, "The model's folder")
      ->required()
      ->check(CLI::ExistingDirectory);
  app.add_option("--save", save_to, "Another folder, for the fine-tuned model");
  app.add_option("--logits", logits_file,
                 "A safetensors file for the tokens, and the logits of a passage before training");
  CLI11_PARSE(app, argc, argv);

  const Config config = read_config(fs::path(folder) / "config.json");
  if (training.context > config.positions) {
    throw bad_file(folder, fmt::format("takes a --context of at most {}", config.positions));
  }
  if (!save_to.empty() && !fs::create_directories(save_to) && fs::equivalent(save_to, folder)) {
    throw bad_file(save_to, "is the model's own folder. Save to another");
  }
  const Gpt2Tokenizer tokenizer(folder);
  const Tokens text = tokenizer.encode(read_text(training.text));
  const Tokens prompt = tokenizer.encode(training.prompt);
  const Gpt2 network(config);
  LanguageModel model(network, text, training);
  load(model.session, fs::path(folder) / "model.safetensors");

  if (!logits_file.empty()) {
    const ebb::Tensor all({std::ssize(text)}, text);
    const ebb::Output first =
        ebb::constant(network.graph, all.rows(0, training.context).reshape({1, -1}));
    const ebb::Tensor logits = model.session.run(network.logits(network.features(first, 0)));
    ebb::write_safetensors(logits_file,
                           {{"tokens", all}, {"held_out", model.held_out}, {"logits", logits}});
  }
  model.train();
  if (!save_to.empty()) save(model.session, network, folder, save_to);
  model.write(tokenizer, prompt);
} catch (const std::exception& error) {
  std::cerr << "finetune_gpt2: " << error.what() << '\n';
  return 1;
}
