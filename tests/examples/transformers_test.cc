// The two language models, on a made-up text and a tiny GPT-2.
#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "ebb/io.h"
#include "examples/run_example.h"

namespace {

using testing::EndsWith;
using testing::HasSubstr;

class TextExample : public testing::Test {
 protected:
  TextExample() { std::filesystem::create_directories(folder); }
  ~TextExample() override { std::filesystem::remove_all(folder); }

  void write(const std::string& name, const std::string& content, int times = 1) const {
    std::ofstream file(folder + name, std::ios::binary);
    for (int i = 0; i < times; ++i) file << content;
  }
  static double first_loss(const std::string& output) {
    return std::stod(output.substr(output.find("held-out loss") + 13));
  }
  static double last_loss(const std::string& output) {
    return std::stod(output.substr(output.rfind("held-out loss") + 13));
  }
  static void expect_refusal(const Outcome& outcome, const std::string& phrase) {
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.output, HasSubstr(phrase));
  }

  std::string folder = fmt::format("{}ebb-text-{}/", testing::TempDir(), getpid());
};

class CharTransformer : public TextExample {
 protected:
  Outcome run(const std::string& flags) const {
    return run_example(
        fmt::format("char_transformer '{}text' --width 32 --layers 1 --batch 8 "
                    "--context 8 --temperature 0 --threads 1 {}",
                    folder, flags));
  }
};

TEST_F(CharTransformer, LearnsWhatOnlyEarlierCharactersTell) {
  // 9 characters, one of them a stray byte. What follows "é" depends on what came before it.
  write("text", "aéb€éc\xff😀éd\r\n", 50);
  const std::string output = run("--steps 200 --rate 0.01 --prompt 'b€é' --sample 16").output;
  EXPECT_THAT(output, HasSubstr("training on 496 tokens, holding out 54\n"));
  EXPECT_NEAR(first_loss(output), std::log(9), 0.2);
  EXPECT_LT(last_loss(output), 0.3);
  EXPECT_THAT(output, EndsWith("\nb€éc\xff😀éd\naéb€éc\xff😀éd\n"));
}

TEST_F(CharTransformer, TakesTheSameStepsOnAGpu) {
  write("text", "abracadabra\n", 4);
  const std::string flags = "--steps 2 --sample 0 --device ", gpu = run(flags + "gpu").output;
  if (gpu.find("Cannot use GPU 0") != std::string::npos) GTEST_SKIP() << gpu;
  EXPECT_NEAR(last_loss(gpu), last_loss(run(flags + "cpu").output), 1e-3);
}

TEST_F(CharTransformer, ExplainsWhatItCannotUse) {
  expect_refusal(run(""), "text\" is not a file");
  write("text", "");
  expect_refusal(run(""), "is empty");
  write("text", "\xFF\xFEh");
  expect_refusal(run(""), "UTF-16");
  write("text", "too short");
  expect_refusal(run(""), "has 9 tokens, but a --context of 8 needs 18");
  expect_refusal(run("--prompt é"), "the prompt has \"é\"");
  expect_refusal(run("--heads 5"), "5 heads do not divide");
}

// Token n, below 256, is the byte n.
class FinetuneGpt2 : public TextExample {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(EBB_EXAMPLES "/finetune_gpt2")) GTEST_SKIP() << "needs PCRE2";
    nlohmann::json vocabulary = {{"he", 256}, {"Ġt", 257}, {"Ġthe", 258}, {"th", 259},
                                 {"'s", 260}, {"Ã©", 261}, {"e1", 262},   {"<|endoftext|>", 263}};
    for (int byte = 0, next = 256; byte < 256; ++byte) {
      const bool shown = (byte > 32 && byte < 127) || (byte > 160 && byte != 173);
      const int code = shown ? byte : next++;
      vocabulary[nlohmann::json::parse(fmt::format("\"\\u{:04x}\"", code)).get<std::string>()] =
          byte;
    }
    write("vocab.json", vocabulary.dump());
    write("merges.txt", "#version: 0.2\nh e\nĠ t\nĠt he\nt h\n' s\nÃ ©\ne 1\n");
    write("config.json", config.dump());
    write("text", "the café's  the1 e1\n<|endoftext|>", 20);

    add("wte.weight", {264, 8});
    add("wpe.weight", {16, 8});
    add_layer("ln_f", {8});
    for (const std::string block : {"h.0.", "h.1."}) {
      add_layer(block + "ln_1", {8});
      add_layer(block + "attn.c_attn", {8, 24});
      add_layer(block + "attn.c_proj", {8, 8});
      add_layer(block + "ln_2", {8});
      add_layer(block + "mlp.c_fc", {8, 32});
      add_layer(block + "mlp.c_proj", {32, 8});
    }
    ebb::write_safetensors(folder + "model.safetensors", weights, {{"format", "pt"}});
  }

  void add(const std::string& name, const ebb::Shape& shape) {
    ebb::Tensor& tensor = weights[name] = ebb::Tensor::zeros(ebb::DType::kFloat32, shape);
    for (float& x : tensor.mutable_values<float>()) {
      state_ = state_ * 48271 % 2147483647;
      x = static_cast<float>(state_ % 201 - 100) / 128;
    }
  }
  void add_layer(const std::string& name, const ebb::Shape& shape) {
    add(name + ".weight", shape);
    add(name + ".bias", {shape[-1]});
  }
  Outcome run(const std::string& flags, const std::string& model = "") const {
    return run_example(
        fmt::format("finetune_gpt2 '{0}text' --model '{0}{1}' --context 16 "
                    "--threads 1 {2}",
                    folder, model, flags));
  }

  nlohmann::json config = {{"model_type", "gpt2"}, {"vocab_size", 264}, {"n_positions", 16},
                           {"n_embd", 8},          {"n_head", 2},       {"n_layer", 2}};
  std::map<std::string, ebb::Tensor> weights;

 private:
  int64_t state_ = 1;
};

TEST_F(FinetuneGpt2, HasTheTokensAndLogitsOfTransformers) {
  const std::string output = run("--steps 0 --sample 0 --logits '" + folder + "out'").output;
  const auto out = ebb::read_safetensors(folder + "out");
  EXPECT_THAT(out.at("tokens").rows(0, 16).to_vector<int32_t>(),
              testing::ElementsAre('t', 256, ' ', 'c', 'a', 'f', 261, 260, ' ', 258, '1', ' ', 'e',
                                   '1', '\n', 263));
  // Recorded from transformers' GPT2LMHeadModel on this folder.
  const ebb::Tensor last = out.at("logits").reshape({-1}).rows(15 * 264, 15 * 264 + 4);
  EXPECT_THAT(
      last.to_vector<float>(),
      testing::Pointwise(testing::FloatNear(2e-5), {0.126233F, -0.058209F, 0.585155F, -0.671285F}));
  EXPECT_NEAR(first_loss(output), 6.0061, 2e-4);
}

TEST_F(FinetuneGpt2, LearnsTheTextAndSavesWhatItLearned) {
  const std::string tuned =
      run("--steps 300 --rate 0.03 --dropout 0 --sample 0 --save '" + folder + "tuned'").output;
  EXPECT_LT(last_loss(tuned), 0.3) << tuned;
  const std::string again =
      run("--steps 0 --prompt 'the caf' --temperature 0 --sample 12", "tuned").output;
  EXPECT_EQ(first_loss(again), last_loss(tuned));
  EXPECT_THAT(again, EndsWith("\nthe café's  the1 e1\n<|endoftext|>the\n"));
}

TEST_F(FinetuneGpt2, ExplainsWhatItCannotUse) {
  expect_refusal(run("--save '" + folder + ".'"), "the model's own folder");
  weights.erase("h.1.ln_2.weight");
  ebb::write_safetensors(folder + "model.safetensors", weights);
  expect_refusal(run(""), "lacks h.1.ln_2.weight");
  write("text", "caf\xE9 au lait");
  expect_refusal(run(""), "not UTF-8 near byte 3");
  write("merges.txt", "x y\n");
  expect_refusal(run(""), "lacks the token \"xy\"");
  config["n_positions"] = 8;
  write("config.json", config.dump());
  expect_refusal(run(""), "--context of at most 8");
  config["activation_function"] = "relu";
  write("config.json", config.dump());
  expect_refusal(run(""), "activation_function \"relu\"");
  write("config.json", "{");
  expect_refusal(run(""), "config.json\" does not hold a JSON object");
}

}  // namespace
