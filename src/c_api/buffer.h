// Protocol buffers, to and from the caller's bytes.
#pragma once

#include <google/protobuf/message_lite.h>

#include <memory>
#include <string_view>

#include "c_api/status.h"

namespace ebb::c_api {

struct DeleteBuffer {
  void operator()(TF_Buffer* buffer) const { TF_DeleteBuffer(buffer); }
};
using OwnedBuffer = std::unique_ptr<TF_Buffer, DeleteBuffer>;

/// Into an empty buffer, or a new one.
void serialize(const google::protobuf::MessageLite& message, TF_Buffer* buffer);
OwnedBuffer serialized(const google::protobuf::MessageLite& message);

/// `what` is the message's type, as the caller knows it.
void parse(const void* bytes, size_t length, std::string_view what,
           google::protobuf::MessageLite& message);

template <class Message>
Message parsed(const void* bytes, size_t length, std::string_view what) {
  Message message;
  parse(bytes, length, what, message);
  return message;
}

template <class Message>
Message parsed(const TF_Buffer* buffer, std::string_view what) {
  return parsed<Message>(given(buffer, what).data, buffer->length, what);
}

}  // namespace ebb::c_api
