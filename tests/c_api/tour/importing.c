// GraphDefs: exported here and imported with each option, and exported from Python.
#include "tour.h"

static TF_Buffer* exported(TF_Graph* graph) {
  TF_Buffer* graph_def = TF_NewBuffer();
  TF_GraphToGraphDef(graph, graph_def, status);
  expect_ok("exporting");
  return graph_def;
}

// Imports, and replaces the options with new ones.
static void import(const char* label, TF_Graph* graph, const TF_Buffer* graph_def,
                   TF_ImportGraphDefOptions** options) {
  const int before = count_operations(graph);
  TF_GraphImportGraphDef(graph, graph_def, *options, status);
  print_code(label);
  printf("  it added %d\n", count_operations(graph) - before);
  TF_DeleteImportGraphDefOptions(*options);
  *options = TF_NewImportGraphDefOptions();
}

static TF_Buffer* small_graph(void) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, DIMS(-1));
  const TF_Output two = constant(graph, "two", FLOATS(SCALAR, 2));
  const TF_Output ready = apply(graph, "NoOp", "ready", NONE);
  TF_OperationDescription* description = start(graph, "Mul", "y", OUTPUTS(x, two));
  TF_AddControlInput(description, ready.oper);
  TF_ColocateWith(description, two.oper);
  TF_SetAttrInt(description, "_mine", 5);
  TF_SetDevice(description, "/device:CPU:0");
  finish(description);
  TF_Buffer* graph_def = exported(graph);
  TF_DeleteGraph(graph);
  return graph_def;
}

static void names(TF_Graph* graph, const TF_Buffer* graph_def) {
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  import("plainly", graph, graph_def, &options);
  print_operation(graph, named(graph, "y").oper);
  import("again", graph, graph_def, &options);
  TF_ImportGraphDefOptionsSetUniquifyNames(options, 1);
  import("with unique names", graph, graph_def, &options);
  print_operation(graph, named(graph, "y_1").oper);
  TF_ImportGraphDefOptionsSetPrefix(options, "p");
  TF_ImportGraphDefOptionsSetDefaultDevice(options, "/job:localhost");
  import("with a prefix and a device", graph, graph_def, &options);
  print_operation(graph, named(graph, "p/x").oper);
  print_operation(graph, named(graph, "p/y").oper);
  TF_ImportGraphDefOptionsSetPrefix(options, "p/");
  TF_ImportGraphDefOptionsSetUniquifyPrefix(options, 1);
  import("with a unique prefix", graph, graph_def, &options);
  print_output(graph, named(graph, "p_1/y"));
  TF_ImportGraphDefOptionsSetPrefix(options, "a b");
  import("with a bad prefix", graph, graph_def, &options);
  TF_DeleteImportGraphDefOptions(options);
}

static void mappings(TF_Graph* graph, const TF_Buffer* graph_def) {
  const TF_Output three = constant(graph, "three", FLOATS(DIMS(2), 3, -3));
  TF_Operation* gate = apply(graph, "NoOp", "gate", NONE).oper;
  TF_Operation* before = apply(graph, "NoOp", "before", NONE).oper;
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetPrefix(options, "m");
  TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, three);
  TF_ImportGraphDefOptionsAddInputMapping(options, "absent", 2, three);
  TF_ImportGraphDefOptionsRemapControlDependency(options, "ready", gate);
  TF_ImportGraphDefOptionsAddControlDependency(options, before);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "y", 0);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "x", 0);
  TF_ImportGraphDefOptionsAddReturnOperation(options, "two");
  printf("asked for %d and %d\n", TF_ImportGraphDefOptionsNumReturnOutputs(options),
         TF_ImportGraphDefOptionsNumReturnOperations(options));
  TF_ImportGraphDefResults* results =
      TF_GraphImportGraphDefWithResults(graph, graph_def, options, status);
  expect_ok("importing with mappings");
  int count;
  TF_Output* outputs;
  TF_ImportGraphDefResultsReturnOutputs(results, &count, &outputs);
  for (int i = 0; i < count; ++i) print_operation(graph, outputs[i].oper);
  TF_Session* session = open_session(graph);
  print_run("mapped", session, NONE, outputs, count, NULL);
  close_session(session);
  TF_Operation** opers;
  TF_ImportGraphDefResultsReturnOperations(results, &count, &opers);
  for (int i = 0; i < count; ++i) print_operation(graph, opers[i]);
  const char** unused;
  int* indices;
  TF_ImportGraphDefResultsMissingUnusedInputMappings(results, &count, &unused, &indices);
  for (int i = 0; i < count; ++i) printf("unused: %s:%d\n", unused[i], indices[i]);
  TF_DeleteImportGraphDefResults(results);

  TF_Output pair[2];
  TF_ImportGraphDefOptionsSetPrefix(options, "n");
  TF_GraphImportGraphDefWithReturnOutputs(graph, graph_def, options, pair, 1, status);
  print_code("with room for too few outputs");
  TF_GraphImportGraphDefWithReturnOutputs(graph, graph_def, options, pair, 2, status);
  print_code("with room for them");
  print_output(graph, pair[0]);

  TF_ImportGraphDefOptionsSetPrefix(options, "o");
  TF_ImportGraphDefOptionsAddReturnOutput(options, "absent", 0);
  import("returning a missing node's output", graph, graph_def, &options);
  TF_ImportGraphDefOptionsSetPrefix(options, "o");
  TF_ImportGraphDefOptionsAddReturnOutput(options, "y", 1);
  import("returning a missing output", graph, graph_def, &options);
  TF_ImportGraphDefOptionsSetPrefix(options, "o");
  TF_ImportGraphDefOptionsAddReturnOperation(options, "absent");
  import("returning a missing node", graph, graph_def, &options);
  TF_ImportGraphDefOptionsSetPrefix(options, "o");
  TF_ImportGraphDefOptionsAddInputMapping(options, "two", 0, constant(graph, "i", INTS(SCALAR, 1)));
  import("mapping to another type", graph, graph_def, &options);
  TF_ImportGraphDefOptionsSetPrefix(options, "o");
  import("after those failures", graph, graph_def, &options);
  TF_DeleteImportGraphDefOptions(options);
}

// node {name: NAME, op: "NoOp", input: "^" AFTER}, for names of one letter.
#define NO_OP(name, after) "\x0a\x0d\x0a\x01" name "\x12\x04NoOp\x1a\x02^" after
#define FIRST_NO_OP(name) "\x0a\x09\x0a\x01" name "\x12\x04NoOp"
#define BYTES(text) \
  &(TF_Buffer) { text, sizeof(text) - 1, NULL }

static void broken_graphs(const TF_Buffer* graph_def) {
  TF_Graph* graph = TF_NewGraph();
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  import("truncated", graph, &(TF_Buffer){graph_def->data, 20, NULL}, &options);
  import("a cycle", graph, BYTES(FIRST_NO_OP("c") NO_OP("a", "b") NO_OP("b", "a")), &options);
  import("a missing input", graph, BYTES(NO_OP("a", "b")), &options);
  import("one name twice", graph, BYTES(FIRST_NO_OP("a") FIRST_NO_OP("a")), &options);
  import("empty", graph, BYTES(""), &options);
  import("out of order", graph, BYTES(NO_OP("a", "b") FIRST_NO_OP("b")), &options);
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteGraph(graph);
}

// The graph in a file, after it has been imported, exported and imported again.
static TF_Graph* from_file(const char* path) {
  static char bytes[1 << 18];
  FILE* file = fopen(path, "rb");
  if (file == NULL) {
    perror(path);
    exit(1);
  }
  const TF_Buffer original = {bytes, fread(bytes, 1, sizeof(bytes), file), NULL};
  fclose(file);
  TF_Graph *first = TF_NewGraph(), *second = TF_NewGraph();
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  import("from a file", first, &original, &options);
  TF_Buffer* graph_def = exported(first);
  import("from its export", second, graph_def, &options);
  TF_DeleteBuffer(graph_def);
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteGraph(first);
  return second;
}

// A digest of every operation's name, type, input types and output types, in any order.
static void print_digest(TF_Graph* graph) {
  uint32_t total = 0;
  TF_Operation* oper;
  for (size_t position = 0; (oper = TF_GraphNextOperation(graph, &position)) != NULL;) {
    uint32_t hash = (uint32_t)TF_OperationGetNumAttrs(oper);
    for (const char* c = TF_OperationName(oper); *c != '\0'; ++c) hash = hash * 31 + (uint8_t)*c;
    for (const char* c = TF_OperationOpType(oper); *c != '\0'; ++c) hash = hash * 31 + (uint8_t)*c;
    for (int i = 0; i < TF_OperationNumInputs(oper); ++i) {
      hash = hash * 31 + TF_OperationInputType((TF_Input){oper, i});
    }
    for (int i = 0; i < TF_OperationNumOutputs(oper); ++i) {
      hash = hash * 31 + TF_OperationOutputType((TF_Output){oper, i});
      hash = hash * 31 + (uint32_t)TF_OperationOutputNumConsumers((TF_Output){oper, i});
    }
    total += hash * 31 + (uint32_t)TF_OperationNumControlInputs(oper);
  }
  printf("its digest: 0x%08x\n", total);
}

static void training(const char* path) {
  TF_Graph* graph = from_file(path);
  print_digest(graph);
  print_operation(graph, named(graph, "loss").oper);
  print_output(graph, named(graph, "logits"));
  TF_Session* session = open_session(graph);
  print_run("init", session, NONE, NONE, named(graph, "init").oper);
  for (int step = 0; step < 10; ++step) {
    print_run("loss", session,
              FEEDS({named(graph, "points"), FLOATS(DIMS(4, 2), 0, 1, 1, 0, -1, 0.5F, 0.5F, -1)},
                    {named(graph, "labels"), INTS(DIMS(4), 0, 1, 2, 1)}),
              OUTPUTS(named(graph, "loss")), named(graph, "train").oper);
  }
  close_session(session);
  TF_DeleteGraph(graph);
}

static void loops(const char* path) {
  TF_Graph* graph = from_file(path);
  print_digest(graph);
  TF_Session* session = open_session(graph);
  for (int n = 0; n < 5; n += 2) {
    print_run(
        "a loop and a branch", session,
        FEEDS({named(graph, "x"), FLOATS(DIMS(2), 0.5F, -2)}, {named(graph, "n"), INTS(SCALAR, n)}),
        OUTPUTS(named(graph, "power"), named(graph, "chosen")), NULL);
  }
  close_session(session);
  TF_DeleteGraph(graph);
}

void tour_importing(const char* training_graph, const char* loop_graph) {
  TF_Buffer* graph_def = small_graph();
  TF_Graph* graph = TF_NewGraph();
  names(graph, graph_def);
  mappings(graph, graph_def);
  broken_graphs(graph_def);
  TF_DeleteGraph(graph);
  TF_DeleteBuffer(graph_def);
  training(training_graph);
  loops(loop_graph);
}
