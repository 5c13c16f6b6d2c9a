// Feeds, fetches, variables, options and devices.
#include "tour.h"

static void feeds_and_fetches(void) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, DIMS(-1, 2));
  const TF_Output w = constant(graph, "w", FLOATS(DIMS(2, 2), 1, -2, 0.5F, 3));
  const TF_Output product = apply(graph, "MatMul", "product", OUTPUTS(x, w));
  const TF_Output y = apply(graph, "Softmax", "y", OUTPUTS(product));
  TF_Session* session = open_session(graph);
  print_run("one row", session, FEEDS({x, FLOATS(DIMS(1, 2), 1, 2)}), OUTPUTS(y, product, y), NULL);
  print_run("two rows", session, FEEDS({x, FLOATS(DIMS(2, 2), 1, 0, 0, 1)}), OUTPUTS(y), NULL);
  print_run("no rows", session, FEEDS({x, tensor_of(TF_FLOAT, DIMS(0, 2), NULL)}), OUTPUTS(y),
            NULL);
  print_run("feeding the middle", session, FEEDS({product, FLOATS(DIMS(1, 2), 0, 0)}), OUTPUTS(y),
            NULL);
  print_run("feeding a constant", session,
            FEEDS({x, FLOATS(DIMS(1, 2), 1, 2)}, {w, FLOATS(DIMS(2, 2), 0, 1, 1, 0)}),
            OUTPUTS(product), NULL);
  print_run("only a target", session, FEEDS({x, FLOATS(DIMS(1, 2), 1, 2)}), NONE, y.oper);
  print_run("nothing", session, NONE, NONE, NULL);
  print_run("a missing feed", session, NONE, OUTPUTS(y), NULL);
  print_run("a feed of the wrong shape", session, FEEDS({x, FLOATS(DIMS(1, 3), 1, 2, 3)}),
            OUTPUTS(y), NULL);
  print_run("a feed of the wrong type", session, FEEDS({x, INTS(DIMS(1, 2), 1, 2)}), OUTPUTS(y),
            NULL);
  print_run("two feeds for one", session,
            FEEDS({x, FLOATS(DIMS(1, 2), 1, 2)}, {x, FLOATS(DIMS(1, 2), 1, 2)}), OUTPUTS(y), NULL);
  print_run("a missing output", session, NONE, OUTPUTS({w.oper, 1}), NULL);

  const TF_Output at = placeholder(graph, "at", TF_INT32, SCALAR);
  const TF_Output zero = constant(graph, "zero", INTS(SCALAR, 0));
  const TF_Output row = apply(graph, "GatherV2", "row", OUTPUTS(w, at, zero));
  TF_DeleteGraph(graph);
  print_run("the graph has grown", session, FEEDS({at, INTS(SCALAR, 1)}), OUTPUTS(row), NULL);
  print_run("an index out of range", session, FEEDS({at, INTS(SCALAR, 2)}), OUTPUTS(row), NULL);

  TF_Tensor* result;
  TF_Buffer* metadata = TF_NewBuffer();
  TF_SessionRun(session, &(TF_Buffer){"", 0, NULL}, NULL, NULL, 0, &w, &result, 1, NULL, 0,
                metadata, status);
  print_code("with options and metadata");
  printf("the result is aligned: %d\n", TF_TensorIsAligned(result));
  TF_DeleteTensor(result);
  TF_DeleteBuffer(metadata);
  TF_SessionRun(session, &(TF_Buffer){"\x08", 1, NULL}, NULL, NULL, 0, &w, &result, 1, NULL, 0,
                NULL, status);
  print_code("with truncated options");
  TF_CloseSession(session, status);
  print_run("after closing", session, NONE, OUTPUTS(w), NULL);
  close_session(session);
}

static TF_Output cast(TF_Graph* graph, const char* name, TF_Output x, TF_DataType type) {
  TF_OperationDescription* description = start(graph, "Cast", name, OUTPUTS(x));
  TF_SetAttrType(description, "DstT", type);
  return finish(description);
}

static void types(void) {
  TF_Graph* graph = TF_NewGraph();
  TF_Session* session = open_session(graph);
  const TF_DataType all[] = {TF_DOUBLE, TF_INT32, TF_INT64,   TF_UINT8,
                             TF_BOOL,   TF_HALF,  TF_BFLOAT16};
  const TF_Output x = constant(graph, "x", FLOATS(DIMS(3), 0, 1.5F, 100));
  for (int i = 0; i < COUNT(all); ++i) {
    char name[16];
    sprintf(name, "to_%d", all[i]);
    const TF_Output there = cast(graph, name, x, all[i]);
    sprintf(name, "from_%d", all[i]);
    const TF_Output back = cast(graph, name, there, TF_FLOAT);
    TF_Tensor* value;
    TF_SessionRun(session, NULL, NULL, NULL, 0, &there, &value, 1, NULL, 0, NULL, status);
    expect_ok(name);
    print_tensor("cast", value);
    print_run("and fed back", session, FEEDS({there, value}), OUTPUTS(back), NULL);
  }

  TF_Tensor* words = TF_AllocateTensor(TF_STRING, DIMS(3), 3 * sizeof(TF_TString));
  TF_TString* strings = TF_TensorData(words);
  for (int i = 0; i < 3; ++i) TF_TString_Init(&strings[i]);
  TF_TString_Copy(&strings[0], "a\0b", 3);
  TF_TString_AssignView(&strings[1], "a string too long to fit in the struct", 38);
  const TF_Output text = placeholder(graph, "text", TF_STRING, DIMS(-1));
  const TF_Output order = constant(graph, "order", INTS(DIMS(4), 1, 2, 0, 1));
  const TF_Output zero = constant(graph, "zero", INTS(SCALAR, 0));
  const TF_Output picked = apply(graph, "GatherV2", "picked", OUTPUTS(text, order, zero));
  print_run("strings", session, FEEDS({text, words}), OUTPUTS(picked), NULL);

  TF_Tensor* word = TF_AllocateTensor(TF_STRING, SCALAR, sizeof(TF_TString));
  TF_TString_Init(TF_TensorData(word));
  TF_TString_Copy(TF_TensorData(word), "hello", 5);
  const TF_Output hello = constant(graph, "hello", word);
  print_attr(hello.oper, "value");
  print_run("a string constant", session, NONE, OUTPUTS(hello), NULL);
  close_session(session);
  TF_DeleteGraph(graph);
}

static TF_Output variable(TF_Graph* graph, const char* type, const char* name) {
  TF_OperationDescription* description = TF_NewOperation(graph, type, name);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", DIMS(2));
  TF_SetAttrString(description, "shared_name", name, strlen(name));
  return finish(description);
}

static void variables(void) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output first = constant(graph, "first", FLOATS(DIMS(2), 1, 2));
  const TF_Output rate = constant(graph, "rate", FLOATS(SCALAR, 0.25F));
  const TF_Output ref = variable(graph, "VariableV2", "ref");
  const TF_Output assign = apply(graph, "Assign", "assign", OUTPUTS(ref, first));
  const TF_Output add = apply(graph, "AssignAdd", "add", OUTPUTS(ref, first));
  const TF_Output twice = apply(graph, "AddV2", "twice", OUTPUTS(ref, ref));

  const TF_Output handle = variable(graph, "VarHandleOp", "handle");
  const TF_Output store = apply(graph, "AssignVariableOp", "store", OUTPUTS(handle, first));
  const TF_Output descend =
      apply(graph, "ResourceApplyGradientDescent", "descend", OUTPUTS(handle, rate, first));
  TF_OperationDescription* description = start(graph, "ReadVariableOp", "read", OUTPUTS(handle));
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  const TF_Output read = finish(description);
  description = start(graph, "ReadVariableOp", "read_after", OUTPUTS(handle));
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_AddControlInput(description, descend.oper);
  const TF_Output read_after = finish(description);
  const TF_Output shown[] = {ref, assign, twice, handle, store, descend, read};
  for (int i = 0; i < COUNT(shown); ++i) print_operation(graph, shown[i].oper);
  TF_FinishOperation(start(graph, "Assign", "a", OUTPUTS(first, first)), status);
  print_code("assigning to a constant");

  TF_Session* session = open_session(graph);
  print_run("no value yet", session, NONE, OUTPUTS(twice), NULL);
  print_run("no resource yet", session, NONE, OUTPUTS(read), NULL);
  print_run("assign", session, NONE, OUTPUTS(assign), store.oper);
  print_run("add", session, NONE, OUTPUTS(add), descend.oper);
  print_run("both have changed", session, NONE, OUTPUTS(ref, twice, read), NULL);
  print_run("a read after an update", session, NONE, OUTPUTS(read_after), NULL);
  TF_Session* other = open_session(graph);
  print_run("another session", other, NONE, OUTPUTS(read), NULL);
  close_session(other);
  close_session(session);
  TF_DeleteGraph(graph);
}

static void options_and_devices(void) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, SCALAR);
  TF_OperationDescription* description = start(graph, "Square", "far", OUTPUTS(x));
  TF_SetDevice(description, "/device:GPU:7");
  const TF_Output far = finish(description);
  TF_Session* session = open_session(graph);
  print_run("on a missing device", session, FEEDS({x, FLOATS(SCALAR, 3)}), OUTPUTS(far), NULL);
  close_session(session);

  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_SetConfig(options, "\x10", 1, status);
  print_code("a truncated config");
  // intra_op_parallelism_threads: 1, inter_op_parallelism_threads: 1, allow_soft_placement: true
  TF_SetConfig(options, (char[]){0x10, 1, 0x28, 1, 0x38, 1}, 6, status);
  print_code("a config");
  TF_SetTarget(options, "nonsense");
  printf("an unknown target: %d, ", TF_NewSession(graph, options, status) == NULL);
  print_code("with");
  TF_SetTarget(options, "");
  session = TF_NewSession(graph, options, status);
  expect_ok("a session with options");
  TF_DeleteSessionOptions(options);
  print_run("placed softly", session, FEEDS({x, FLOATS(SCALAR, 3)}), OUTPUTS(far), NULL);

  TF_DeviceList* devices = TF_SessionListDevices(session, status);
  expect_ok("listing devices");
  printf("the first device: %s %s %d %d\n", TF_DeviceListName(devices, 0, status),
         TF_DeviceListType(devices, 0, status), TF_DeviceListMemoryBytes(devices, 0, status) > 0,
         TF_DeviceListIncarnation(devices, 0, status) != 0);
  printf("past the last: %d, ",
         TF_DeviceListName(devices, TF_DeviceListCount(devices), status) == NULL);
  print_code("with");
  TF_DeleteDeviceList(devices);
  close_session(session);
  TF_DeleteGraph(graph);
}

void tour_sessions(void) {
  feeds_and_fetches();
  types();
  variables();
  options_and_devices();
}
