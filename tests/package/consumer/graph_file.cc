// Writes a graph to the file that it is given, and reads it back. The C library, which has its own
// copy of the schema, is in the same process.
#include <ebb/c_api.h>
#include <ebb/graph_def.h>

int main(int argc, char** argv) {
  const char* path = argc > 1 ? argv[1] : "graph.pb";
  TF_DeleteGraph(TF_NewGraph());
  const ebb::Graph g;
  square(ebb::constant(g, 3)).named("nine");
  ebb::write_graph_def(path, g);
  return ebb::Session(ebb::read_graph_def(path)).run("nine").item<int32_t>() == 9 ? 0 : 1;
}
