// Lets LeakSanitizer check a rank, though Open MPI leaks as it starts and as it ends. Its plug-ins
// are unloaded by the time of the usual check, so that no suppression could name them.
#if __has_include(<sanitizer/lsan_interface.h>)
#include <mpi.h>
#include <sanitizer/lsan_interface.h>

// Null unless the sanitizer is linked.
#pragma weak __lsan_disable
#pragma weak __lsan_enable
#pragma weak __lsan_do_leak_check

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  if (__lsan_disable != nullptr) __lsan_disable();
  const int result = PMPI_Init_thread(argc, argv, required, provided);
  if (__lsan_enable != nullptr) __lsan_enable();
  return result;
}

int MPI_Finalize() {
  if (__lsan_do_leak_check != nullptr) __lsan_do_leak_check();  // In place of the one at exit.
  return PMPI_Finalize();
}

const char* __lsan_default_suppressions() { return "leak:libpmix\n"; }  // It has its own thread.

// Otherwise the sanitizer guesses where a plug-in's thread-local storage lies, and can crash on it.
extern "C" const char* __asan_default_options() { return "intercept_tls_get_addr=0"; }
#endif
