// TF_Status and TF_Version.
#include "c_api/status.h"

#include <algorithm>
#include <cerrno>
#include <new>
#include <system_error>

#include "ebb/error.h"

namespace ebb::c_api {
namespace {

TF_Code code_of(Error::Code code) {
  switch (code) {
    case Error::Code::kInvalidArgument:
      return TF_INVALID_ARGUMENT;
    case Error::Code::kNotFound:
      return TF_NOT_FOUND;
    case Error::Code::kFailedPrecondition:
      return TF_FAILED_PRECONDITION;
    case Error::Code::kResourceExhausted:
      return TF_RESOURCE_EXHAUSTED;
    case Error::Code::kUnimplemented:
      return TF_UNIMPLEMENTED;
    case Error::Code::kUnavailable:  // To TensorFlow, a missing device is the caller's mistake.
      return TF_INVALID_ARGUMENT;
    case Error::Code::kDataLoss:
      return TF_DATA_LOSS;
    case Error::Code::kCancelled:
      return TF_CANCELLED;
  }
  return TF_UNKNOWN;
}

// Two of a Session's messages advise what only C++ can do. The code never depends on the text.
void reword_advice(std::string& message) {
  constexpr std::pair<std::string_view, std::string_view> kAdvice[]{
      {"Call Session::initialize()", "Run its initializer"},
      {"SessionOptions::soft_placement", "allow_soft_placement"}};
  for (const auto& [in_cpp, in_c] : kAdvice) {
    const size_t at = message.find(in_cpp);
    if (at != std::string::npos) message.replace(at, in_cpp.size(), in_c);  // Shorter: no throw.
  }
}

TF_Code code_of_errno(int number) {
  const auto among = [&](std::initializer_list<int> numbers) {
    return std::ranges::find(numbers, number) != numbers.end();
  };
  if (number == 0) return TF_OK;
  if (number == ECANCELED) return TF_CANCELLED;
  if (among({ETIME, ETIMEDOUT})) return TF_DEADLINE_EXCEEDED;
  if (among({EACCES, EPERM, EROFS})) return TF_PERMISSION_DENIED;
  if (among({EFBIG, EOVERFLOW, ERANGE})) return TF_OUT_OF_RANGE;
  if (among({EDEADLK, ESTALE})) return TF_ABORTED;
  if (among({ENODEV, ENOENT, ENXIO, ESRCH})) return TF_NOT_FOUND;
  if (among({EADDRNOTAVAIL, EALREADY, EEXIST})) return TF_ALREADY_EXISTS;
  if (among({E2BIG, EDESTADDRREQ, EDOM, EFAULT, EILSEQ, EINVAL, ENAMETOOLONG, ENOPROTOOPT, ENOSTR,
             ENOTSOCK, ENOTTY, EPROTOTYPE, ESPIPE})) {
    return TF_INVALID_ARGUMENT;
  }
  if (among({EADDRINUSE, EBADF, EBUSY, ECHILD, EISCONN, EISDIR, ENOTBLK, ENOTCONN, ENOTDIR,
             ENOTEMPTY, EPIPE, ESHUTDOWN, ETXTBSY})) {
    return TF_FAILED_PRECONDITION;
  }
  if (among({EDQUOT, EMFILE, EMLINK, ENFILE, ENOBUFS, ENODATA, ENOMEM, ENOSPC, ENOSR, EUSERS})) {
    return TF_RESOURCE_EXHAUSTED;
  }
  if (among(
          {EAFNOSUPPORT, ENOSYS, ENOTSUP, EPFNOSUPPORT, EPROTONOSUPPORT, ESOCKTNOSUPPORT, EXDEV})) {
    return TF_UNIMPLEMENTED;
  }
  if (among({EAGAIN, ECONNABORTED, ECONNREFUSED, ECONNRESET, EHOSTDOWN, EHOSTUNREACH, EINTR,
             ENETDOWN, ENETRESET, ENETUNREACH, ENOLCK, ENOLINK, ENONET})) {
    return TF_UNAVAILABLE;
  }
  return TF_UNKNOWN;
}

}  // namespace

void report_exception(TF_Status* status) noexcept {
  try {
    throw;
  } catch (const Refusal& refusal) {
    TF_SetStatus(status, refusal.code, refusal.what());
  } catch (const Error& error) {
    TF_SetStatus(status, code_of(error.code()), error.what());
    if (status != nullptr) reword_advice(status->message);
  } catch (const std::bad_alloc&) {
    TF_SetStatus(status, TF_RESOURCE_EXHAUSTED, "Out of memory.");
  } catch (const std::exception& error) {
    TF_SetStatus(status, TF_INTERNAL, error.what());
  } catch (...) {
    TF_SetStatus(status, TF_UNKNOWN, "An exception of unknown type was thrown.");
  }
}

}  // namespace ebb::c_api

using namespace ebb::c_api;

const char* TF_Version() { return "2.19.0-ebb." EBB_VERSION; }

TF_Status* TF_NewStatus() { return new (std::nothrow) TF_Status; }
void TF_DeleteStatus(TF_Status* status) { delete status; }
TF_Code TF_GetCode(const TF_Status* status) { return status->code; }
const char* TF_Message(const TF_Status* status) { return status->message.c_str(); }

void TF_SetStatus(TF_Status* status, TF_Code code, const char* message) {
  if (status == nullptr) return;
  status->code = code;
  try {
    status->message = code == TF_OK || message == nullptr ? "" : message;
  } catch (const std::bad_alloc&) {
    status->message.clear();
  }
  status->payloads.clear();
}

void TF_SetStatusFromIOError(TF_Status* status, int error_number, const char* context) {
  std::string message;
  guarded(nullptr, [&] {
    message = fmt::format("{}; {}", context != nullptr ? context : "",
                          std::generic_category().message(error_number));
  });
  TF_SetStatus(status, code_of_errno(error_number), message.c_str());
}

void TF_SetPayload(TF_Status* status, const char* key, const char* value) {
  if (status->code == TF_OK) return;
  guarded(nullptr, [&] { status->payloads[given_text(key, "key")] = given_text(value, "value"); });
}

void TF_ForEachPayload(const TF_Status* status, TF_PayloadVisitor visitor, void* capture) {
  for (const auto& [key, value] : status->payloads) visitor(key.c_str(), value.c_str(), capture);
}
