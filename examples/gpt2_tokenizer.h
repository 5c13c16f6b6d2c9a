// GPT-2's byte-pair encoding, from its vocab.json and merges.txt.
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <sstream>
#include <unordered_map>

#include "text.h"

inline nlohmann::json read_json(const std::filesystem::path& path) {
  nlohmann::json json = nlohmann::json::parse(read_text(path), nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) throw bad_file(path, "does not hold a JSON object");
  return json;
}

class Gpt2Tokenizer {
 public:
  explicit Gpt2Tokenizer(const std::filesystem::path& folder) : vocabulary_(folder / "vocab.json") {
    const nlohmann::json names = read_json(vocabulary_);
    for (const auto& [name, token] : names.items()) {
      if (!token.is_number_unsigned()) throw bad_file(vocabulary_, "has no number for " + name);
      texts_[token] = bytes_of(name);
      tokens_[texts_[token]] = token;
    }
    std::istringstream lines(read_text(folder / "merges.txt"));
    for (std::string line, left, right; std::getline(lines, line);) {
      if (line.starts_with("#version") || !(std::istringstream(line) >> left >> right)) continue;
      merges_.try_emplace({token_of(bytes_of(left)), token_of(bytes_of(right))}, merges_.size(),
                          token_of(bytes_of(left + right)));
    }
  }

  /// A model may have more rows than the vocabulary has tokens.
  std::string text_of(int32_t token) const {
    return texts_.contains(token) ? texts_.at(token) : "";
  }

  Tokens encode(std::string_view text) const {
    const std::string separator = "<|endoftext|>";
    Tokens tokens;
    for (size_t begin = 0;;) {
      const size_t end = text.find(separator, begin);
      for (const std::string_view word : words_of(text.substr(0, end), begin)) {
        for (const int32_t token : encode_word(word)) tokens.push_back(token);
      }
      if (end == std::string_view::npos) return tokens;
      tokens.push_back(token_of(separator));
      begin = end + separator.size();
    }
  }

 private:
  // In the files, a byte that Latin-1 shows is that character, and the others count from U+0100.
  static std::string bytes_of(std::string_view name) {
    static const std::string hidden = [] {
      std::string bytes;
      for (int byte = 0; byte < 256; ++byte) {
        if (byte <= ' ' || (byte >= 0x7F && byte <= 0xA0) || byte == 0xAD) bytes += char(byte);
      }
      return bytes;
    }();
    std::string bytes;
    for (size_t i = 0; i < name.size(); ++i) {
      size_t code = static_cast<uint8_t>(name[i]);
      if (code >= 0x80 && ++i < name.size()) code = (code & 0x3F) << 6 | (name[i] & 0x3F);
      if (code >= 256 + hidden.size()) return std::string(name);  // An added token is plain text.
      bytes += code < 256 ? static_cast<char>(code) : hidden[code - 256];
    }
    return bytes;
  }

  // Contractions, and runs of letters, digits, other signs or spaces. No token spans two of these.
  static std::vector<std::string_view> words_of(std::string_view text, size_t begin) {
    const auto utf8 = [](const char* chars) { return reinterpret_cast<PCRE2_SPTR>(chars); };
    int error = 0;
    size_t where = 0;
    static const std::shared_ptr<pcre2_code> pattern(
        pcre2_compile(utf8(R"('(?:[stmd]|re|ve|ll)| ?(?:\pL+|\pN+|[^\p{WSpace}\pL\pN]+))"
                           R"(|\p{WSpace}+(?!\P{WSpace})|\p{WSpace}+)"),
                      PCRE2_ZERO_TERMINATED, PCRE2_UTF, &error, &where, nullptr),
        pcre2_code_free);
    const std::shared_ptr<pcre2_match_data> match(pcre2_match_data_create(1, nullptr),
                                                  pcre2_match_data_free);
    std::vector<std::string_view> words;
    for (size_t at = begin; at < text.size(); at += words.back().size()) {
      // The first match checks all of the text.
      error = pcre2_match(pattern.get(), utf8(text.data()), text.size(), at,
                          at > begin ? PCRE2_NO_UTF_CHECK : 0, match.get(), nullptr);
      if (error < 0) {
        throw std::runtime_error(
            fmt::format("the text is not UTF-8 near byte {}.", pcre2_get_startchar(match.get())));
      }
      words.push_back(text.substr(at, pcre2_get_ovector_pointer(match.get())[1] - at));
    }
    return words;
  }

  // Starts from bytes, and keeps making the merge that comes first in merges.txt.
  Tokens encode_word(std::string_view word) const {
    Tokens parts;
    for (const char byte : word) parts.push_back(token_of({byte}));
    while (true) {
      auto best = merges_.end();
      for (size_t i = 1; i < parts.size(); ++i) {
        const auto merge = merges_.find({parts[i - 1], parts[i]});
        if (merge == merges_.end()) continue;
        if (best == merges_.end() || merge->second < best->second) best = merge;
      }
      if (best == merges_.end()) return parts;
      Tokens merged;
      for (size_t i = 0; i < parts.size(); ++i) {
        const bool joins = i + 1 < parts.size() && std::pair(parts[i], parts[i + 1]) == best->first;
        merged.push_back(joins ? best->second.second : parts[i]);
        if (joins) ++i;
      }
      parts = std::move(merged);
    }
  }

  int32_t token_of(const std::string& bytes) const {
    const auto found = tokens_.find(bytes);
    if (found == tokens_.end()) throw bad_file(vocabulary_, "lacks the token \"" + bytes + '"');
    return found->second;
  }

  std::filesystem::path vocabulary_;
  std::unordered_map<std::string, int32_t> tokens_;
  std::unordered_map<int32_t, std::string> texts_;
  std::map<std::pair<int32_t, int32_t>, std::pair<size_t, int32_t>> merges_;  // To rank and token.
};
