// Describing operations, and looking at them.
#include "tour.h"

static void print_buffer(const char* label, TF_Buffer* buffer) {
  expect_ok(label);
  print_bytes(label, buffer->data, buffer->length);
  TF_DeleteBuffer(buffer);
}

static void set_every_kind(TF_OperationDescription* d) {
  TF_SetAttrString(d, "_string", "a\0b", 3);
  TF_SetAttrStringList(d, "_strings", (const void*[]){"one", "", "three"}, (size_t[]){3, 0, 5}, 3);
  TF_SetAttrInt(d, "_int", -(INT64_C(1) << 40));
  TF_SetAttrIntList(d, "_ints", DIMS(1, -2, 3));
  TF_SetAttrFloat(d, "_float", 0.1F);
  TF_SetAttrFloatList(d, "_floats", LIST(float, 1.5F, -2));
  TF_SetAttrBool(d, "_bool", 7);
  TF_SetAttrBoolList(d, "_bools", LIST(unsigned char, 1, 0, 2));
  TF_SetAttrType(d, "_type", TF_COMPLEX64);
  TF_SetAttrTypeList(d, "_types", LIST(TF_DataType, TF_HALF, TF_UINT16));
  TF_SetAttrShape(d, "_shape", DIMS(-1, 4));
  TF_SetAttrShape(d, "_unknown_shape", NULL, -1);
  TF_SetAttrShapeList(d, "_shapes", (const int64_t*[]){(int64_t[]){2, -1}, NULL, NULL},
                      (int[]){2, 0, -1}, 3);
  TF_SetAttrFuncName(d, "_function", "body!", 4);
  TF_SetAttrPlaceholder(d, "_placeholder", "T");

  const char five[] = {0x12, 2, 8, 5};  // dim {size: 5}
  TF_SetAttrTensorShapeProto(d, "_shape_proto", five, sizeof(five), status);
  print_code("a shape proto");
  TF_SetAttrTensorShapeProtoList(d, "_shape_protos", (const void*[]){five, ""}, (size_t[]){4, 0}, 2,
                                 status);
  print_code("shape protos");
  TF_SetAttrTensorShapeProto(d, "_bad", five, 3, status);
  print_code("a truncated shape proto");
  TF_SetAttrValueProto(d, "_proto", (char[]){0x18, 42}, 2, status);  // i: 42
  print_code("a value proto");
  TF_SetAttrValueProto(d, "_bad", (char[]){0x18}, 1, status);
  print_code("a truncated value proto");

  TF_Tensor* tensors[] = {FLOATS(SCALAR, 2.5F), tensor_of(TF_INT8, DIMS(3), (int8_t[]){-1, 0, 1}),
                          tensor_of(TF_HALF, SCALAR, (uint16_t[]){0x3c00}),
                          tensor_of(TF_BOOL, DIMS(2), (char[]){1, 0})};
  TF_SetAttrTensor(d, "_tensor", tensors[1], status);
  print_code("a tensor");
  TF_SetAttrTensorList(d, "_tensors", tensors, COUNT(tensors), status);
  print_code("tensors");
  for (int i = 0; i < COUNT(tensors); ++i) TF_DeleteTensor(tensors[i]);
}

static void attributes(void) {
  TF_Graph* graph = TF_NewGraph();
  TF_OperationDescription* description = TF_NewOperation(graph, "NoOp", "holder");
  set_every_kind(description);
  TF_Operation* oper = finish(description).oper;
  print_operation(graph, oper);

  const char* names[] = {"_string", "_ints", "_floats", "_types", "_shapes", "_function"};
  for (int i = 0; i < COUNT(names); ++i) {
    TF_Buffer* buffer = TF_NewBuffer();
    TF_OperationGetAttrValueProto(oper, names[i], buffer, status);
    print_buffer(names[i], buffer);
  }
  TF_Buffer* buffers[2] = {TF_NewBuffer()};
  TF_OperationGetAttrTensorShapeProto(oper, "_shape", buffers[0], status);
  TF_OperationGetAttrTensorShapeProto(oper, "_shape", buffers[0], status);
  print_code("into a full buffer");
  print_buffer("_shape", buffers[0]);
  TF_OperationGetAttrTensorShapeProtoList(oper, "_shape_protos", buffers, 2, status);
  for (int i = 0; i < 2; ++i) print_buffer("_shape_protos", buffers[i]);

  int64_t numbers[3] = {0, 0, 0};
  TF_OperationGetAttrIntList(oper, "_ints", numbers, 2, status);
  printf("room for two: %d %d %d\n", (int)numbers[0], (int)numbers[1], (int)numbers[2]);
  char text[] = "....";
  TF_OperationGetAttrString(oper, "_string", text, 1, status);
  printf("room for one: %s\n", text);
  TF_OperationGetAttrStringList(oper, "_strings", (void* [3]){0}, (size_t[3]){0}, 3, text, 4,
                                status);
  print_code("too little storage for strings");
  TF_OperationGetAttrShapeList(oper, "_shapes", (int64_t* [3]){0}, (int[3]){0}, 3, numbers, 1,
                               status);
  print_code("too little storage for shapes");
  TF_OperationGetAttrMetadata(oper, "absent", status);
  print_code("metadata of a missing attribute");
  TF_OperationGetAttrInt(oper, "absent", numbers, status);
  print_code("a missing int");
  TF_OperationGetAttrIntList(oper, "absent", numbers, 3, status);
  print_code("a missing list");
  TF_OperationGetAttrString(oper, "absent", text, 4, status);
  print_code("a missing string");
  TF_OperationGetAttrShape(oper, "absent", numbers, 3, status);
  print_code("a missing shape");
  TF_OperationGetAttrInt(oper, "_float", numbers, status);
  print_code("a float as an int");
  TF_OperationGetAttrIntList(oper, "_int", numbers, 3, status);
  print_code("an int as a list");
  TF_OperationGetAttrString(oper, "_int", text, 4, status);
  print_code("an int as a string");
  TF_OperationGetAttrName(oper, 99, text, status);
  print_code("the name of attribute 99");
  printf("its length: %d\n", TF_OperationGetAttrNameLength(oper, 99));
  TF_DeleteGraph(graph);
}

static void print_list_lengths(TF_Operation* oper, const char* input, const char* output) {
  printf("%s takes %d as ", TF_OperationName(oper),
         TF_OperationInputListLength(oper, input, status));
  print_code(input);
  printf("  and gives %d as ", TF_OperationOutputListLength(oper, output, status));
  print_code(output);
}

static void connections(void) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, DIMS(-1, 4));
  const TF_Output axis = constant(graph, "axis", INTS(SCALAR, 1));
  TF_OperationDescription* d = start(graph, "Split", "halves", OUTPUTS(axis, x));
  TF_SetAttrInt(d, "num_split", 2);
  TF_SetDevice(d, "/cpu:0");
  const TF_Output left = finish(d), right = {left.oper, 1};

  d = TF_NewOperation(graph, "ConcatV2", "joined");
  TF_AddInputList(d, OUTPUTS(right, x, right));
  TF_AddInput(d, axis);
  TF_ColocateWith(d, left.oper);
  TF_ColocateWith(d, axis.oper);
  TF_AddControlInput(d, x.oper);
  TF_AddControlInput(d, axis.oper);
  const TF_Output joined = finish(d);

  d = TF_NewOperation(graph, "IdentityN", "both");
  TF_AddInputList(d, OUTPUTS(joined, axis));
  TF_AddControlInput(d, x.oper);
  const TF_Output both = finish(d);
  d = start(graph, "MatMul", "scope/product", OUTPUTS(left, right));
  TF_SetAttrBool(d, "transpose_a", 1);
  const TF_Output product = finish(d);
  apply(graph, "Sum", "total", OUTPUTS(product, axis));
  apply(graph, "Squeeze", "squeezed", OUTPUTS(product));
  apply(graph, "Shape", "shape", OUTPUTS(x));
  apply(graph, "TopKV2", "top", OUTPUTS(x, axis));
  apply(graph, "Less", "less", OUTPUTS(left, right));

  TF_Operation* oper;
  for (size_t position = 0; (oper = TF_GraphNextOperation(graph, &position)) != NULL;) {
    print_operation(graph, oper);
  }
  print_list_lengths(left.oper, "value", "output");
  print_list_lengths(joined.oper, "values", "output");
  print_list_lengths(both.oper, "input", "output");
  print_list_lengths(both.oper, "absent", "absent");

  TF_Output inputs[4];
  TF_OperationAllInputs(joined.oper, inputs, 4);
  for (int i = 0; i < 4; ++i) print_output(graph, inputs[i]);
  TF_Input consumers[8];
  const int count = TF_OperationOutputConsumers(right, consumers, 8);
  printf("consumers: %d %d, with no room %d:", count, TF_OperationOutputNumConsumers(right),
         TF_OperationOutputConsumers(right, NULL, 0));
  for (size_t position = 0; (oper = TF_GraphNextOperation(graph, &position)) != NULL;) {
    for (int index = 0; index < TF_OperationNumInputs(oper); ++index) {
      for (int i = 0; i < count; ++i) {
        if (consumers[i].oper == oper && consumers[i].index == index) {
          printf(" %s:%d", TF_OperationName(oper), index);
        }
      }
    }
  }
  TF_Operation* after = NULL;
  printf("\ncontrols: %d in, %d out, %d\n", TF_OperationNumControlInputs(joined.oper),
         TF_OperationNumControlOutputs(x.oper),
         TF_OperationGetControlOutputs(axis.oper, &after, 1));
  printf("after axis: %s\n", TF_OperationName(after));
  printf("by name: %d %d\n", TF_GraphOperationByName(graph, "scope/product") == product.oper,
         TF_GraphOperationByName(graph, "product") == NULL);

  TF_Buffer* buffer = TF_NewBuffer();
  TF_OperationToNodeDef(apply(graph, "Neg", "negative", OUTPUTS(right)).oper, buffer, status);
  print_buffer("a NodeDef", buffer);
  buffer = TF_NewBuffer();
  TF_GraphGetOpDef(graph, "Identity", buffer, status);
  print_buffer("an OpDef", buffer);
  buffer = TF_NewBuffer();
  TF_GraphGetOpDef(graph, "Absent", buffer, status);
  print_code("a missing OpDef");
  TF_GraphVersions(graph, buffer, status);
  print_buffer("versions", buffer);
  TF_DeleteGraph(graph);
}

static void shapes(void) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, NULL, -1);
  print_output(graph, x);
  int64_t dims[3];
  TF_GraphGetTensorShape(graph, x, dims, -1, status);
  print_code("an unknown shape");
  TF_GraphSetTensorShape(graph, x, DIMS(-1, 3), status);
  print_output(graph, x);
  TF_GraphSetTensorShape(graph, x, NULL, -1, status);
  TF_GraphSetTensorShape(graph, x, DIMS(2, -1), status);
  print_output(graph, x);
  const TF_Output y = apply(graph, "Exp", "y", OUTPUTS(x));
  print_output(graph, y);
  TF_GraphSetTensorShape(graph, x, DIMS(2, 4), status);
  print_code("another size");
  TF_GraphSetTensorShape(graph, x, DIMS(2), status);
  print_code("another rank");
  TF_GraphGetTensorShape(graph, x, dims, 3, status);
  print_code("the wrong rank");
  TF_Session* session = open_session(graph);
  print_run("with the shape that was set", session,
            FEEDS({x, FLOATS(DIMS(2, 3), 0, 1, 2, 3, 4, 5)}), OUTPUTS(y), NULL);
  close_session(session);
  TF_DeleteGraph(graph);
}

static void refused(const char* label, TF_OperationDescription* description) {
  if (TF_FinishOperation(description, status) != NULL) printf("added: ");
  print_code(label);
}

static void mistakes(void) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, DIMS(2, 3));
  const TF_Output n = constant(graph, "n", INTS(SCALAR, 1));
  refused("an unknown type", start(graph, "Absent", "a", NONE));
  refused("a name that is taken", start(graph, "Neg", "x", OUTPUTS(x)));
  refused("too few inputs", start(graph, "AddV2", "a", OUTPUTS(x)));
  refused("too many inputs", start(graph, "Neg", "a", OUTPUTS(x, x)));
  refused("a missing output", start(graph, "Neg", "a", OUTPUTS({x.oper, 1})));
  refused("two types", start(graph, "AddV2", "a", OUTPUTS(x, n)));
  refused("a type that the op does not take", start(graph, "Sigmoid", "a", OUTPUTS(n)));
  refused("shapes that do not fit", start(graph, "MatMul", "a", OUTPUTS(x, x)));
  refused("one input for a list", start(graph, "AddN", "a", OUTPUTS(x)));
  refused("a missing attribute", start(graph, "Cast", "a", OUTPUTS(x)));

  TF_OperationDescription* d = TF_NewOperation(graph, "Neg", "a");
  TF_AddInputList(d, OUTPUTS(x));
  refused("a list for one input", d);
  d = start(graph, "Neg", "a", OUTPUTS(x));
  TF_SetAttrType(d, "T", TF_DOUBLE);
  refused("a type attribute that differs from the input", d);
  d = start(graph, "Squeeze", "a", OUTPUTS(x));
  TF_SetAttrInt(d, "squeeze_dims", 0);
  refused("an attribute of the wrong kind", d);
  d = start(graph, "BiasAddGrad", "a", OUTPUTS(x));
  TF_SetAttrString(d, "data_format", "CHWN", 4);
  refused("a string that is not among the choices", d);
  d = start(graph, "Cast", "a", OUTPUTS(x));
  TF_SetAttrType(d, "DstT", TF_INT32);
  TF_SetAttrType(d, "DstT", TF_INT64);
  refused("an attribute with two values", d);
  printf("operations left: %d\n", count_operations(graph));

  d = start(graph, "Neg", "a", OUTPUTS(x));
  TF_SetAttrType(d, "T", TF_FLOAT);
  TF_SetAttrInt(d, "unheard_of", 1);
  refused("an attribute that the op does not have", d);
  TF_DeleteGraph(graph);
}

void tour_operations(void) {
  attributes();
  connections();
  shapes();
  mistakes();
}
