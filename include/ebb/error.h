// The exception that Ebb throws.
#pragma once

#include <stdexcept>
#include <string>

namespace ebb {

/// What a comment means by "throws". Its message names the operation or file, the cause and the
/// values, in words that may change: test code() instead. After it, the Graph or Session that threw
/// is unchanged and usable. The standard library may also throw std::bad_alloc.
class Error : public std::runtime_error {
 public:
  enum class Code {
    kInvalidArgument,     ///< A shape, dtype, attribute or value is wrong.
    kNotFound,            ///< No such op type, name, gradient or file.
    kFailedPrecondition,  ///< Something else must happen first, such as initializing a variable.
    kResourceExhausted,   ///< It would not fit in memory or on disk.
    kUnimplemented,       ///< Meaningful, but Ebb cannot do it.
    kUnavailable,         ///< This machine or build lacks the device.
    kDataLoss,            ///< A file is truncated or corrupt.
    kCancelled,           ///< The run was stopped on request.
  };

  Error(Code code, const std::string& message) : std::runtime_error(message), code_(code) {}
  Code code() const { return code_; }

 private:
  Code code_;
};

}  // namespace ebb
