// A job of one rank.
#include <ebb/distributed.h>

int main() { return ebb::Cluster().size() == 1 ? 0 : 1; }
