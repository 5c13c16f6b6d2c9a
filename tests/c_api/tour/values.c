// Statuses, buffers, strings and tensors.
#include <errno.h>

#include "tour.h"

static void print_payload(const char* key, const char* value, void* capture) {
  printf("%s %s=%s\n", (const char*)capture, key, value);
}

static void statuses(void) {
  printf("version: %.4s\n", TF_Version());
  printf("codes: %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d\n", TF_OK, TF_CANCELLED,
         TF_UNKNOWN, TF_INVALID_ARGUMENT, TF_DEADLINE_EXCEEDED, TF_NOT_FOUND, TF_ALREADY_EXISTS,
         TF_PERMISSION_DENIED, TF_RESOURCE_EXHAUSTED, TF_FAILED_PRECONDITION, TF_ABORTED,
         TF_OUT_OF_RANGE, TF_UNIMPLEMENTED, TF_INTERNAL, TF_UNAVAILABLE, TF_DATA_LOSS,
         TF_UNAUTHENTICATED);
  printf("a new status: %d \"%s\"\n", TF_GetCode(status), TF_Message(status));
  TF_SetStatus(status, TF_DATA_LOSS, "gone");
  TF_SetPayload(status, "where", "here");
  printf("a failure: %d \"%s\"\n", TF_GetCode(status), TF_Message(status));
  TF_ForEachPayload(status, print_payload, "its payload:");
  TF_SetStatusFromIOError(status, ENOENT, "model.pb");
  printf("from errno: %d \"%s\"\n", TF_GetCode(status), TF_Message(status));
  printf("codes of errno:");
  for (int number = 0; number <= EHWPOISON; ++number) {
    TF_SetStatusFromIOError(status, number, "");
    printf(" %d", TF_GetCode(status));
  }
  TF_SetStatus(status, TF_OK, "ignored");
  TF_SetPayload(status, "also", "ignored");
  printf("\nsuccess: %d \"%s\"\n", TF_GetCode(status), TF_Message(status));
  TF_ForEachPayload(status, print_payload, "its payload:");
}

static void release_buffer(void* data, size_t length) {
  printf("a buffer released: %.*s\n", (int)length, (const char*)data);
}

static void buffers(void) {
  char bytes[] = {1, 0, 2};
  TF_Buffer* buffer = TF_NewBufferFromString(bytes, sizeof(bytes));
  bytes[0] = 9;
  print_bytes("a copied buffer", TF_GetBuffer(buffer).data, TF_GetBuffer(buffer).length);
  TF_DeleteBuffer(buffer);
  buffer = TF_NewBuffer();
  printf("a new buffer: %d %zu\n", buffer->data == NULL, buffer->length);
  *buffer = (TF_Buffer){"mine", 4, release_buffer};
  TF_DeleteBuffer(buffer);
}

// With TensorFlow's headers, TF_TString_* is their inline code and TF_String* the library's.
static void print_string(const char* label, const TF_TString* s) {
  printf("%s: type %d size %zu capacity %zu \"%.*s\"", label, TF_StringGetType(s),
         TF_StringGetSize(s), TF_StringGetCapacity(s), (int)TF_StringGetSize(s),
         TF_StringGetDataPointer(s));
  printf(", inline %d %zu %zu %d\n", TF_TString_GetType(s), TF_TString_GetSize(s),
         TF_TString_GetCapacity(s), TF_TString_GetDataPointer(s) == TF_StringGetDataPointer(s));
}

static void strings(void) {
  const char* text = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  const size_t sizes[] = {0, 1, 22, 23, 31, 32, 62};
  printf("a string has %zu bytes\n", sizeof(TF_TString));
  TF_TString string;
  for (int i = 0; i < COUNT(sizes); ++i) {
    TF_StringInit(&string);
    TF_StringCopy(&string, text, sizes[i]);
    print_string("copied", &string);
    if (sizes[i] <= 22) print_bytes("its layout", &string, sizeof(string));
    TF_TString_Dealloc(&string);
    TF_TString_Copy(&string, text, sizes[i]);
    print_string("copied inline", &string);
    TF_StringAssignView(&string, text + 1, sizes[i] / 2);
    print_string("viewed", &string);
    TF_StringDealloc(&string);
  }
  struct {
    uint32_t size_and_type, offset, rest[4];
    char characters[8];
  } apart = {5 * 4 + TF_TSTR_OFFSET, 24, {0}, "apart"};
  TF_TString pair[2];
  memcpy(pair, &apart, sizeof(apart));
  print_string("at an offset", pair);
}

static void release_tensor(void* data, size_t length, void* label) {
  (void)data;
  printf("%s: %zu bytes released\n", (const char*)label, length);
}

static void tensors(void) {
  printf("sizes of types:");
  for (int type = TF_FLOAT; type <= TF_UINT4; ++type) {
    printf(" %zu", TF_DataTypeSize((TF_DataType)type));
  }
  printf("\ntypes: %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d\n",
         TF_FLOAT, TF_DOUBLE, TF_INT32, TF_UINT8, TF_INT16, TF_INT8, TF_STRING, TF_COMPLEX64,
         TF_INT64, TF_BOOL, TF_QINT8, TF_QUINT8, TF_QINT32, TF_BFLOAT16, TF_QINT16, TF_QUINT16,
         TF_UINT16, TF_COMPLEX128, TF_HALF, TF_RESOURCE, TF_VARIANT, TF_UINT32, TF_UINT64, TF_INT4);
  printf("alignment: %zu\n", TF_TensorDefaultAlignment());

  static _Alignas(64) float values[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  TF_Tensor* tensor = TF_NewTensor(TF_FLOAT, DIMS(2, 3), values, 24, release_tensor, "aligned");
  printf("in place %d, aligned %d, movable %d\n", TF_TensorData(tensor) == values,
         TF_TensorIsAligned(tensor), TF_TensorMaybeMove(tensor) != NULL);
  print_tensor("aligned", tensor);
  TF_SetShape(tensor, DIMS(3, 1, 2));
  print_tensor("reshaped", tensor);
  TF_Tensor* alias = TF_AllocateTensor(TF_UINT8, DIMS(0), 0);
  TF_TensorBitcastFrom(tensor, TF_INT32, alias, DIMS(5), status);
  print_code("a bitcast to another size");
  TF_TensorBitcastFrom(tensor, TF_INT32, alias, DIMS(6), status);
  print_code("a bitcast");
  TF_DeleteTensor(tensor);
  print_tensor("it outlives its source", alias);
  TF_DeleteTensor(alias);

  tensor = TF_NewTensor(TF_FLOAT, DIMS(3), values + 1, 12, release_tensor, "misaligned");
  printf("in place %d, aligned %d\n", TF_TensorData(tensor) == values + 1,
         TF_TensorIsAligned(tensor));
  print_tensor("misaligned", tensor);
  TF_DeleteTensor(tensor);
  tensor = TF_NewTensor(TF_FLOAT, DIMS(4), values, 12, release_tensor, "too short");
  printf("too short: %d\n", tensor == NULL);
  tensor = TF_NewTensor(TF_FLOAT, DIMS(2), values, 32, release_tensor, "too long");
  print_tensor("too long", tensor);
  TF_DeleteTensor(tensor);

  tensor = tensor_of(TF_FLOAT, DIMS(2, 0), NULL);
  print_tensor("empty", tensor);
  TF_DeleteTensor(tensor);
  tensor = tensor_of(TF_INT16, DIMS(2), (int16_t[]){-2, 3});
  print_tensor("int16", tensor);
  // dtype: DT_INT32, tensor_shape {dim {size: 3}}, int_val: [7, 8]
  const char proto[] = {8, 3, 0x12, 4, 0x12, 2, 8, 3, 0x3a, 2, 7, 8};
  TF_TensorFromProto(&(TF_Buffer){proto, sizeof(proto), NULL}, tensor, status);
  print_tensor("from a proto", tensor);
  TF_TensorFromProto(&(TF_Buffer){proto, sizeof(proto) - 1, NULL}, tensor, status);
  print_code("from a truncated proto");
  TF_DeleteTensor(tensor);
}

void tour_values(void) {
  statuses();
  buffers();
  strings();
  tensors();
  TF_DeleteStatus(NULL);
  TF_DeleteBuffer(NULL);
  TF_DeleteTensor(NULL);
  TF_DeleteGraph(NULL);
  TF_DeleteSessionOptions(NULL);
  TF_DeleteImportGraphDefOptions(NULL);
  TF_DeleteImportGraphDefResults(NULL);
  TF_DeleteDeviceList(NULL);
  TF_DeleteSession(NULL, status);
  print_code("deleting NULL");
}
