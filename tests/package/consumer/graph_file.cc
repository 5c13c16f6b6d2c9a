// Writes a graph to the file that it is given, and reads it back.
#include <ebb/graph_def.h>

int main(int argc, char** argv) {
  const char* path = argc > 1 ? argv[1] : "graph.pb";
  const ebb::Graph g;
  square(ebb::constant(g, 3)).named("nine");
  ebb::write_graph_def(path, g);
  return ebb::Session(ebb::read_graph_def(path)).run("nine").item<int32_t>() == 9 ? 0 : 1;
}
