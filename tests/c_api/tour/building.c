// Shorthands for making tensors, operations and sessions.
#include "tour.h"

TF_Tensor* tensor_of(TF_DataType type, const int64_t* dims, int rank, const void* values) {
  size_t bytes = TF_DataTypeSize(type);
  for (int i = 0; i < rank; ++i) bytes *= (size_t)dims[i];
  TF_Tensor* tensor = TF_AllocateTensor(type, dims, rank, bytes);
  if (bytes > 0) memcpy(TF_TensorData(tensor), values, bytes);
  return tensor;
}

static void expect_count(const int64_t* dims, int rank, int count) {
  int64_t elements = 1;
  for (int i = 0; i < rank; ++i) elements *= dims[i];
  if (elements != count) abort();
}

TF_Tensor* floats(const int64_t* dims, int rank, const float* values, int count) {
  expect_count(dims, rank, count);
  return tensor_of(TF_FLOAT, dims, rank, values);
}

TF_Tensor* ints(const int64_t* dims, int rank, const int32_t* values, int count) {
  expect_count(dims, rank, count);
  return tensor_of(TF_INT32, dims, rank, values);
}

TF_Output finish(TF_OperationDescription* description) {
  TF_Operation* oper = TF_FinishOperation(description, status);
  expect_ok("finishing an operation");
  return (TF_Output){oper, 0};
}

TF_OperationDescription* start(TF_Graph* graph, const char* type, const char* name,
                               const TF_Output* inputs, int count) {
  TF_OperationDescription* description = TF_NewOperation(graph, type, name);
  for (int i = 0; i < count; ++i) TF_AddInput(description, inputs[i]);
  return description;
}

TF_Output apply(TF_Graph* graph, const char* type, const char* name, const TF_Output* inputs,
                int count) {
  return finish(start(graph, type, name, inputs, count));
}

TF_Output constant(TF_Graph* graph, const char* name, TF_Tensor* value) {
  TF_OperationDescription* description = TF_NewOperation(graph, "Const", name);
  TF_SetAttrType(description, "dtype", TF_TensorType(value));
  TF_SetAttrTensor(description, "value", value, status);
  expect_ok(name);
  TF_DeleteTensor(value);
  return finish(description);
}

TF_Output placeholder(TF_Graph* graph, const char* name, TF_DataType type, const int64_t* dims,
                      int rank) {
  TF_OperationDescription* description = TF_NewOperation(graph, "Placeholder", name);
  TF_SetAttrType(description, "dtype", type);
  TF_SetAttrShape(description, "shape", dims, rank);
  return finish(description);
}

TF_Output named(TF_Graph* graph, const char* name) {
  TF_Operation* oper = TF_GraphOperationByName(graph, name);
  if (oper == NULL) {
    fprintf(stderr, "there is no operation %s\n", name);
    exit(1);
  }
  return (TF_Output){oper, 0};
}

TF_Session* open_session(TF_Graph* graph) {
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_Session* session = TF_NewSession(graph, options, status);
  expect_ok("opening a session");
  TF_DeleteSessionOptions(options);
  return session;
}

void close_session(TF_Session* session) {
  TF_CloseSession(session, status);
  expect_ok("closing a session");
  TF_DeleteSession(session, status);
  expect_ok("deleting a session");
}
