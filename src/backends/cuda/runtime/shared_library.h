// NVIDIA's libraries are loaded when first needed, so that Ebb also runs where they are absent.
#pragma once

#include <string>

namespace ebb::cuda {

/// It stays loaded until the process ends.
class SharedLibrary {
 public:
  /// Looks where the dynamic linker does, then in the toolkit that Ebb was built with.
  /// These throw kUnavailable.
  explicit SharedLibrary(std::string name);
  void* find(const char* symbol) const;

 private:
  std::string name_;
  void* handle_;
};

#define EBB_QUOTED(text) #text
/// A member that points to the function `name` of the member `library`. The name is expanded first,
/// since NVIDIA's headers define some as their current versions.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared here.
#define EBB_IMPORT(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(library.find(EBB_QUOTED(name)))
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace ebb::cuda
