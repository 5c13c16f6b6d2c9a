// A tour of the C API that prints all it sees, so that two libraries can be compared. It prints
// the codes of failures but not their messages, and nothing whose order is unspecified.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef TENSORFLOW_HEADERS
#include <tensorflow/c/c_api.h>
#else
#include <ebb/c_api.h>
#endif

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
/// A list as two arguments: its elements and their number.
#define LIST(type, ...) (type[]){__VA_ARGS__}, COUNT(((type[]){__VA_ARGS__}))
#define DIMS(...) LIST(int64_t, __VA_ARGS__)
#define OUTPUTS(...) LIST(TF_Output, __VA_ARGS__)
#define SCALAR NULL, 0
#define NONE NULL, 0

extern TF_Status* status;

/// Ends the program unless `status` is TF_OK.
void expect_ok(const char* what);
void print_code(const char* label);
void print_tensor(const char* label, const TF_Tensor* tensor);
void print_bytes(const char* label, const void* bytes, size_t length);
void print_output(TF_Graph* graph, TF_Output output);
/// Its name, type, device, inputs, outputs and, in the order of their names, attributes.
void print_operation(TF_Graph* graph, TF_Operation* oper);
void print_attr(TF_Operation* oper, const char* name);
int count_operations(TF_Graph* graph);

TF_Tensor* tensor_of(TF_DataType type, const int64_t* dims, int rank, const void* values);
TF_Tensor* floats(const int64_t* dims, int rank, const float* values, int count);
TF_Tensor* ints(const int64_t* dims, int rank, const int32_t* values, int count);
#define FLOATS(dims, ...) floats(dims, LIST(float, __VA_ARGS__))
#define INTS(dims, ...) ints(dims, LIST(int32_t, __VA_ARGS__))

// These must succeed. They delete the tensors that they are given.
TF_Output finish(TF_OperationDescription* description);
TF_OperationDescription* start(TF_Graph* graph, const char* type, const char* name,
                               const TF_Output* inputs, int count);
TF_Output apply(TF_Graph* graph, const char* type, const char* name, const TF_Output* inputs,
                int count);
TF_Output constant(TF_Graph* graph, const char* name, TF_Tensor* value);
TF_Output placeholder(TF_Graph* graph, const char* name, TF_DataType type, const int64_t* dims,
                      int rank);
TF_Output named(TF_Graph* graph, const char* name);
TF_Session* open_session(TF_Graph* graph);
void close_session(TF_Session* session);

typedef struct {
  TF_Output output;
  TF_Tensor* value;
} Feed;
#define FEEDS(...) LIST(Feed, __VA_ARGS__)

/// Prints the results, or the code of the failure. It deletes the feeds. `target` may be NULL.
void print_run(const char* label, TF_Session* session, const Feed* feeds, int feed_count,
               const TF_Output* fetches, int fetch_count, const TF_Operation* target);

void tour_values(void);
void tour_operations(void);
void tour_sessions(void);
void tour_gradients(void);
void tour_importing(const char* training_graph, const char* loop_graph);
