// TF_TString. Its layout is part of the ABI, since TensorFlow's headers read and write it inline.
// It starts with the size times four plus the type, in as many bytes as the type has for that:
//
//   small    1 byte, then up to 22 characters and a zero
//   large    8 bytes, the capacity, and a pointer from malloc()
//   offset   4 bytes, then 4 for the distance from the struct to the characters
//   view     8 bytes, and a pointer
#include <bit>
#include <cstdlib>
#include <cstring>

#include "ebb/c_api.h"

static_assert(std::endian::native == std::endian::little && sizeof(void*) == sizeof(uint64_t));

namespace {

constexpr size_t kSmallCapacity = sizeof(TF_TString) - 2;

uint64_t size_and_type(size_t size, TF_TString_Type type) { return size * 4 + type; }

}  // namespace

void TF_StringInit(TF_TString* string) { *string = {}; }

TF_TString_Type TF_StringGetType(const TF_TString* string) {
  return static_cast<TF_TString_Type>(string->words[0] % 4);
}

size_t TF_StringGetSize(const TF_TString* string) {
  const TF_TString_Type type = TF_StringGetType(string);
  if (type == TF_TSTR_SMALL) return static_cast<uint8_t>(string->words[0]) / 4;
  if (type == TF_TSTR_OFFSET) return static_cast<uint32_t>(string->words[0]) / 4;
  return string->words[0] / 4;
}

size_t TF_StringGetCapacity(const TF_TString* string) {
  const TF_TString_Type type = TF_StringGetType(string);
  return type == TF_TSTR_SMALL ? kSmallCapacity : type == TF_TSTR_LARGE ? string->words[1] : 0;
}

const char* TF_StringGetDataPointer(const TF_TString* string) {
  const TF_TString_Type type = TF_StringGetType(string);
  const char* start = reinterpret_cast<const char*>(string);
  if (type == TF_TSTR_SMALL) return start + 1;
  if (type == TF_TSTR_OFFSET) return start + (string->words[0] >> 32);
  return reinterpret_cast<const char*>(string->words[type == TF_TSTR_LARGE ? 2 : 1]);
}

void TF_StringDealloc(TF_TString* string) {
  if (TF_StringGetType(string) != TF_TSTR_LARGE) return;
  std::free(reinterpret_cast<void*>(string->words[2]));
  TF_StringInit(string);
}

void TF_StringAssignView(TF_TString* string, const char* bytes, size_t size) {
  TF_StringDealloc(string);
  *string = {{size_and_type(size, TF_TSTR_VIEW), reinterpret_cast<uint64_t>(bytes)}};
}

// The copy is made first, since `bytes` may be the string's own. Without memory it is empty.
void TF_StringCopy(TF_TString* string, const char* bytes, size_t size) {
  TF_TString copy{};
  if (size <= kSmallCapacity) {
    copy.words[0] = size_and_type(size, TF_TSTR_SMALL);
    if (size > 0) std::memcpy(reinterpret_cast<char*>(&copy) + 1, bytes, size);
  } else {
    const size_t capacity = size | 15;  // With the final zero, a multiple of 16.
    if (char* memory = static_cast<char*>(std::malloc(capacity + 1))) {
      std::memcpy(memory, bytes, size);
      memory[size] = '\0';
      copy = {{size_and_type(size, TF_TSTR_LARGE), capacity, reinterpret_cast<uint64_t>(memory)}};
    }
  }
  TF_StringDealloc(string);
  *string = copy;
}
