#include <inttypes.h>

#include "tour.h"

enum { kRoom = 32 };

void expect_ok(const char* what) {
  if (TF_GetCode(status) == TF_OK) return;
  fprintf(stderr, "%s: %s\n", what, TF_Message(status));
  exit(1);
}

void print_code(const char* label) {
  printf("%s: code %d\n", label, TF_GetCode(status));
  if (TF_GetCode(status) != TF_OK) fprintf(stderr, "%s: %s\n", label, TF_Message(status));
  TF_SetStatus(status, TF_OK, "");  // Some of TensorFlow's functions set it only if they fail.
}

static void print_dims(const int64_t* dims, int rank) {
  printf(rank < 0 ? " [..." : " [");
  for (int i = 0; i < rank; ++i) printf("%s%" PRId64, i > 0 ? "," : "", dims[i]);
  putchar(']');
}

static void print_text(const char* text, size_t length) {
  printf(" \"");
  for (size_t i = 0; i < length; ++i) {
    const unsigned char c = (unsigned char)text[i];
    printf(c >= ' ' && c <= '~' ? "%c" : "\\x%02x", c);
  }
  putchar('"');
}

void print_bytes(const char* label, const void* bytes, size_t length) {
  printf("%s: 0x", label);
  for (size_t i = 0; i < length; ++i) printf("%02x", ((const unsigned char*)bytes)[i]);
  putchar('\n');
}

static void print_elements(const TF_Tensor* tensor) {
  const TF_DataType type = TF_TensorType(tensor);
  int64_t dims[kRoom];
  for (int i = 0; i < TF_NumDims(tensor); ++i) dims[i] = TF_Dim(tensor, i);
  printf(" type %d", type);
  print_dims(dims, TF_NumDims(tensor));
  printf(" %zu bytes:", TF_TensorByteSize(tensor));
  const void* data = TF_TensorData(tensor);
  for (int64_t i = 0; i < TF_TensorElementCount(tensor); ++i) {
    if (type == TF_FLOAT) {
      printf(" %#.7g", ((const float*)data)[i]);
    } else if (type == TF_DOUBLE) {
      printf(" %#.7g", ((const double*)data)[i]);
    } else if (type == TF_INT32) {
      printf(" %d", ((const int32_t*)data)[i]);
    } else if (type == TF_INT64) {
      printf(" %" PRId64, ((const int64_t*)data)[i]);
    } else if (type == TF_STRING) {
      const TF_TString* string = (const TF_TString*)data + i;
      print_text(TF_TString_GetDataPointer(string), TF_TString_GetSize(string));
    } else {
      const size_t size = TF_DataTypeSize(type);
      printf(" 0x");
      for (size_t k = size; k-- > 0;) printf("%02x", ((const unsigned char*)data)[i * size + k]);
    }
  }
}

void print_tensor(const char* label, const TF_Tensor* tensor) {
  printf("%s:", label);
  print_elements(tensor);
  putchar('\n');
}

void print_output(TF_Graph* graph, TF_Output output) {
  int64_t dims[kRoom];
  const int rank = TF_GraphGetTensorNumDims(graph, output, status);
  expect_ok("a rank");
  if (rank >= 0) TF_GraphGetTensorShape(graph, output, dims, rank, status);
  expect_ok("a shape");
  printf("  output %s:%d type %d", TF_OperationName(output.oper), output.index,
         TF_OperationOutputType(output));
  print_dims(dims, rank);
  putchar('\n');
}

static void print_single(TF_Operation* oper, const char* name, TF_AttrMetadata about) {
  char text[256];
  int64_t numbers[kRoom];
  float real;
  unsigned char truth;
  TF_DataType type;
  TF_Tensor* tensor;
  switch (about.type) {
    case TF_ATTR_STRING:
      TF_OperationGetAttrString(oper, name, text, sizeof(text), status);
      print_text(text, (size_t)about.total_size);
      break;
    case TF_ATTR_INT:
      TF_OperationGetAttrInt(oper, name, numbers, status);
      printf(" %" PRId64, numbers[0]);
      break;
    case TF_ATTR_FLOAT:
      TF_OperationGetAttrFloat(oper, name, &real, status);
      printf(" %#.7g", real);
      break;
    case TF_ATTR_BOOL:
      TF_OperationGetAttrBool(oper, name, &truth, status);
      printf(" %d", truth);
      break;
    case TF_ATTR_TYPE:
      TF_OperationGetAttrType(oper, name, &type, status);
      printf(" %d", type);
      break;
    case TF_ATTR_SHAPE:
      TF_OperationGetAttrShape(oper, name, numbers, (int)about.total_size, status);
      print_dims(numbers, (int)about.total_size);
      break;
    case TF_ATTR_TENSOR:
      TF_OperationGetAttrTensor(oper, name, &tensor, status);
      expect_ok(name);
      print_elements(tensor);
      TF_DeleteTensor(tensor);
      break;
    default:
      break;
  }
}

static void print_list(TF_Operation* oper, const char* name, TF_AttrMetadata about) {
  const int count = (int)about.list_size;
  char text[256];
  void* strings[kRoom];
  size_t lengths[kRoom];
  int64_t numbers[kRoom];
  int64_t* shapes[kRoom];
  int ranks[kRoom];
  float reals[kRoom];
  unsigned char truths[kRoom];
  TF_DataType types[kRoom];
  TF_Tensor* tensors[kRoom];
  switch (about.type) {
    case TF_ATTR_STRING:
      TF_OperationGetAttrStringList(oper, name, strings, lengths, count, text, sizeof(text),
                                    status);
      for (int i = 0; i < count; ++i) print_text(strings[i], lengths[i]);
      break;
    case TF_ATTR_INT:
      TF_OperationGetAttrIntList(oper, name, numbers, count, status);
      print_dims(numbers, count);
      break;
    case TF_ATTR_FLOAT:
      TF_OperationGetAttrFloatList(oper, name, reals, count, status);
      for (int i = 0; i < count; ++i) printf(" %#.7g", reals[i]);
      break;
    case TF_ATTR_BOOL:
      TF_OperationGetAttrBoolList(oper, name, truths, count, status);
      for (int i = 0; i < count; ++i) printf(" %d", truths[i]);
      break;
    case TF_ATTR_TYPE:
      TF_OperationGetAttrTypeList(oper, name, types, count, status);
      for (int i = 0; i < count; ++i) printf(" %d", types[i]);
      break;
    case TF_ATTR_SHAPE:
      TF_OperationGetAttrShapeList(oper, name, shapes, ranks, count, numbers, kRoom, status);
      for (int i = 0; i < count; ++i) print_dims(shapes[i], ranks[i]);
      break;
    case TF_ATTR_TENSOR:
      TF_OperationGetAttrTensorList(oper, name, tensors, count, status);
      expect_ok(name);
      for (int i = 0; i < count; ++i) {
        print_elements(tensors[i]);
        TF_DeleteTensor(tensors[i]);
      }
      break;
    default:
      break;
  }
}

void print_attr(TF_Operation* oper, const char* name) {
  const TF_AttrMetadata about = TF_OperationGetAttrMetadata(oper, name, status);
  expect_ok(name);
  printf("  attr %s (kind %d, list %d of %" PRId64, name, about.type, about.is_list,
         about.is_list ? about.list_size : -1);
  if (about.type == TF_ATTR_STRING || about.type == TF_ATTR_SHAPE) {
    printf(", total %" PRId64, about.total_size);
  }
  printf("):");
  (about.is_list ? print_list : print_single)(oper, name, about);
  expect_ok(name);
  putchar('\n');
}

static int by_text(const void* a, const void* b) { return strcmp(a, b); }

void print_operation(TF_Graph* graph, TF_Operation* oper) {
  printf("%s \"%s\" on \"%s\"\n", TF_OperationOpType(oper), TF_OperationName(oper),
         TF_OperationDevice(oper));
  for (int i = 0; i < TF_OperationNumInputs(oper); ++i) {
    const TF_Input input = {oper, i};
    const TF_Output source = TF_OperationInput(input);
    printf("  input %s:%d type %d\n", TF_OperationName(source.oper), source.index,
           TF_OperationInputType(input));
  }
  char names[kRoom][64] = {{0}};
  TF_Operation* controls[kRoom];
  int count = TF_OperationGetControlInputs(oper, controls, kRoom);
  for (int i = 0; i < count; ++i) strcpy(names[i], TF_OperationName(controls[i]));
  qsort(names, (size_t)count, sizeof(names[0]), by_text);
  for (int i = 0; i < count; ++i) printf("  after %s\n", names[i]);
  for (int i = 0; i < TF_OperationNumOutputs(oper); ++i) print_output(graph, (TF_Output){oper, i});

  count = TF_OperationGetNumAttrs(oper);
  for (int i = 0; i < count; ++i) {
    TF_OperationGetAttrName(oper, i, names[i], status);
    expect_ok("an attribute's name");
    names[i][TF_OperationGetAttrNameLength(oper, i)] = '\0';
  }
  qsort(names, (size_t)count, sizeof(names[0]), by_text);
  for (int i = 0; i < count; ++i) print_attr(oper, names[i]);
}

int count_operations(TF_Graph* graph) {
  int count = 0;
  for (size_t position = 0; TF_GraphNextOperation(graph, &position) != NULL;) ++count;
  return count;
}

void print_run(const char* label, TF_Session* session, const Feed* feeds, int feed_count,
               const TF_Output* fetches, int fetch_count, const TF_Operation* target) {
  TF_Output inputs[kRoom] = {{NULL, 0}};
  TF_Tensor* values[kRoom] = {NULL};
  TF_Tensor* results[kRoom] = {NULL};
  for (int i = 0; i < feed_count; ++i) {
    inputs[i] = feeds[i].output;
    values[i] = feeds[i].value;
  }
  TF_SessionRun(session, NULL, inputs, values, feed_count, fetches, results, fetch_count, &target,
                target != NULL, NULL, status);
  if (TF_GetCode(status) != TF_OK || fetch_count == 0) print_code(label);
  // First, since a result must not need the feed that it passes on.
  for (int i = 0; i < feed_count; ++i) TF_DeleteTensor(values[i]);
  for (int i = 0; i < fetch_count; ++i) {
    if (results[i] != NULL) print_tensor(label, results[i]);
    TF_DeleteTensor(results[i]);
  }
}
