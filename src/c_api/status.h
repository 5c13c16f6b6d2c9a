// Turning exceptions into statuses, at the edge of the library.
#pragma once

#include <fmt/core.h>

#include <exception>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "ebb/c_api.h"

struct TF_Status {
  TF_Code code = TF_OK;
  std::string message;
  std::map<std::string, std::string> payloads;
};

namespace ebb::c_api {

/// A failure with one of TensorFlow's codes, of which ebb::Error has only some.
struct Refusal : std::runtime_error {
  Refusal(TF_Code why, const std::string& message) : std::runtime_error(message), code(why) {}
  TF_Code code;
};

template <class... Args>
[[noreturn]] void refuse(TF_Code code, fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(code, fmt::vformat(format, fmt::make_format_args(args...)));
}

/// `*pointer`, which the caller of the API knows as `what`.
template <class T>
T& given(T* pointer, std::string_view what) {
  if (pointer == nullptr) refuse(TF_INVALID_ARGUMENT, "{} is NULL.", what);
  return *pointer;
}

/// Likewise for a C string.
inline std::string given_text(const char* text, std::string_view what) {
  return &given(text, what);
}

/// Likewise for an array, which may be null if it is empty.
template <class T>
std::span<T> given_array(T* first, int64_t count, std::string_view what) {
  if (count < 0) refuse(TF_INVALID_ARGUMENT, "The length of {} is {}.", what, count);
  return {count == 0 ? first : &given(first, what), static_cast<size_t>(count)};
}

inline std::string_view given_bytes(const void* first, size_t length, std::string_view what) {
  const auto bytes = given_array(static_cast<const char*>(first), length, what);
  return {bytes.data(), bytes.size()};
}

/// Sets `status`, unless it is null, from the exception that is being handled.
void report_exception(TF_Status* status) noexcept;

/// Runs the body of a function of the API. If it throws, the result is `otherwise`.
template <class Body>
auto guarded(TF_Status* status, std::invoke_result_t<Body> otherwise, const Body& body) noexcept {
  try {
    auto result = body();
    TF_SetStatus(status, TF_OK, "");
    return result;
  } catch (...) {
    report_exception(status);
    return otherwise;
  }
}

template <class Body>
void guarded(TF_Status* status, const Body& body) noexcept {
  guarded(status, false, [&] {
    body();
    return true;
  });
}

/// Runs the body of a function that changes `*object` and has no status. If it throws, the object
/// keeps that as its `mistake`, for the function that uses it to report, and changes no more.
void keeping_mistake(auto* object, const auto& body) noexcept {
  if (object == nullptr || object->mistake) return;
  try {
    body();
  } catch (...) {
    object->mistake = std::current_exception();
  }
}

}  // namespace ebb::c_api
