// Uses the optional component, in the folder that it is given.
#include <ebb/summary.h>

int main(int argc, char** argv) {
  ebb::SummaryWriter log(argc > 1 ? argv[1] : "events");
  const auto before = std::filesystem::file_size(log.path());
  log.scalar("loss", 0.5, 0);
  return std::filesystem::file_size(log.path()) > before ? 0 : 1;
}
