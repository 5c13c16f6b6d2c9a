#include "c_api/buffer.h"

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "graph_def/encoding.h"

namespace ebb::c_api {
namespace {

char* allocate_in(TF_Buffer& buffer, size_t length) {
  void* memory = std::malloc(std::max<size_t>(length, 1));
  if (memory == nullptr) throw std::bad_alloc();
  buffer = {memory, length, [](void* data, size_t /*length*/) { std::free(data); }};
  return static_cast<char*>(memory);
}

void expect_within_limit(size_t length, std::string_view what) {
  if (length <= INT_MAX) return;
  refuse(TF_INVALID_ARGUMENT, "{} has {} bytes, but a protocol buffer must be under 2 GiB.", what,
         length);
}

}  // namespace

void serialize(const google::protobuf::MessageLite& message, TF_Buffer* buffer) {
  if (given(buffer, "The buffer to fill").data != nullptr) {
    refuse(TF_INVALID_ARGUMENT, "The buffer to fill must be empty, but it holds {} bytes.",
           buffer->length);
  }
  const size_t length = message.ByteSizeLong();
  expect_within_limit(length, "The result");
  message.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(allocate_in(*buffer, length)));
}

OwnedBuffer serialized(const google::protobuf::MessageLite& message) {
  OwnedBuffer buffer(new TF_Buffer{});
  serialize(message, buffer.get());
  return buffer;
}

void parse(const void* bytes, size_t length, std::string_view what,
           google::protobuf::MessageLite& message) {
  expect_within_limit(length, what);
  if (graph_def::try_parse(given_bytes(bytes, length, what), message)) return;
  refuse(TF_INVALID_ARGUMENT,
         "Cannot read a binary {} of length {}: it is truncated, corrupt or something else.", what,
         length);
}

}  // namespace ebb::c_api

using namespace ebb::c_api;

TF_Buffer* TF_NewBuffer() { return new (std::nothrow) TF_Buffer{}; }

TF_Buffer* TF_NewBufferFromString(const void* bytes, size_t length) {
  return guarded(nullptr, nullptr, [&] {
    const std::string_view source = given_bytes(bytes, length, "bytes");
    OwnedBuffer buffer(new TF_Buffer{});
    std::ranges::copy(source, allocate_in(*buffer, length));
    return buffer.release();
  });
}

void TF_DeleteBuffer(TF_Buffer* buffer) {
  if (buffer != nullptr && buffer->data_deallocator != nullptr) {
    buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
  }
  delete buffer;
}

TF_Buffer TF_GetBuffer(TF_Buffer* buffer) { return *buffer; }
