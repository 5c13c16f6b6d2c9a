// Uses the optional component, in the folder that it is given. The second argument is a plug-in
// with another copy of it.
#include <dlfcn.h>
#include <ebb/summary.h>

int main(int argc, char** argv) {
  if (argc > 2 && dlopen(argv[2], RTLD_NOW) == nullptr) return 1;
  ebb::SummaryWriter log(argc > 1 ? argv[1] : "events");
  const auto before = std::filesystem::file_size(log.path());
  log.scalar("loss", 0.5, 0);
  return std::filesystem::file_size(log.path()) > before ? 0 : 1;
}
