// TensorFlow's C API, as far as building and running graphs needs it. Link ebb::c (libebb_c.so).
//
// Symbols, signatures, enum values and ownership are those of TensorFlow 2.19, so a program that
// was compiled against its headers can be linked to this library as it is.
//
// - What TF_NewX returns is freed by TF_DeleteX, which also accepts NULL. A function without a
//   status that returns a new object gives NULL if memory runs out.
// - A function with a status sets it, to TF_OK if it succeeds. One that fails leaves the graph and
//   the variables as they were.
// - Arguments are copied, unless a comment says otherwise.
// - Several threads may use one graph or session. Any other object is for one thread at a time.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The TensorFlow release that is followed, then Ebb's: "2.19.0-ebb.0.1.0".
const char* TF_Version(void);

// Status ------------------------------------------------------------------------------------------

typedef enum TF_Code {
  TF_OK = 0,
  TF_CANCELLED = 1,
  TF_UNKNOWN = 2,
  TF_INVALID_ARGUMENT = 3,
  TF_DEADLINE_EXCEEDED = 4,
  TF_NOT_FOUND = 5,
  TF_ALREADY_EXISTS = 6,
  TF_PERMISSION_DENIED = 7,
  TF_RESOURCE_EXHAUSTED = 8,
  TF_FAILED_PRECONDITION = 9,
  TF_ABORTED = 10,
  TF_OUT_OF_RANGE = 11,
  TF_UNIMPLEMENTED = 12,
  TF_INTERNAL = 13,
  TF_UNAVAILABLE = 14,
  TF_DATA_LOSS = 15,
  TF_UNAUTHENTICATED = 16,
} TF_Code;

typedef struct TF_Status TF_Status;

TF_Status* TF_NewStatus(void);
void TF_DeleteStatus(TF_Status* status);
TF_Code TF_GetCode(const TF_Status* status);
/// Empty for TF_OK. It lasts until the status is next set.
const char* TF_Message(const TF_Status* status);
void TF_SetStatus(TF_Status* status, TF_Code code, const char* message);
/// Takes the code and the end of the message from `error_number`, a value of errno.
void TF_SetStatusFromIOError(TF_Status* status, int error_number, const char* context);
/// Attaches a note to a failure, until the status is next set. TF_OK takes none.
void TF_SetPayload(TF_Status* status, const char* key, const char* value);
typedef void (*TF_PayloadVisitor)(const char* key, const char* value, void* capture);
void TF_ForEachPayload(const TF_Status* status, TF_PayloadVisitor visitor, void* capture);

// Buffers -----------------------------------------------------------------------------------------

/// Bytes, usually a serialized protocol buffer. One that a function fills must be empty before.
typedef struct TF_Buffer {
  const void* data;
  size_t length;
  void (*data_deallocator)(void* data, size_t length);  ///< TF_DeleteBuffer calls it, if set.
} TF_Buffer;

TF_Buffer* TF_NewBuffer(void);
TF_Buffer* TF_NewBufferFromString(const void* bytes, size_t length);
void TF_DeleteBuffer(TF_Buffer* buffer);
TF_Buffer TF_GetBuffer(TF_Buffer* buffer);  ///< `*buffer`, for languages that cannot say so.

// Strings -----------------------------------------------------------------------------------------

typedef enum TF_TString_Type {
  TF_TSTR_SMALL = 0,   ///< Up to 22 bytes, inside the struct.
  TF_TSTR_LARGE = 1,   ///< In memory from malloc(), which it owns.
  TF_TSTR_OFFSET = 2,  ///< At a distance from the struct.
  TF_TSTR_VIEW = 3,    ///< In someone else's memory.
  TF_TSTR_TYPE_MASK = 3,
} TF_TString_Type;

/// An element of a TF_STRING tensor: any bytes, zeros included.
typedef struct TF_TString {
  uint64_t words[3];
} TF_TString;

void TF_StringInit(TF_TString* string);     ///< Makes it empty. Call it before any other.
void TF_StringDealloc(TF_TString* string);  ///< Frees what it owns.
void TF_StringCopy(TF_TString* string, const char* bytes, size_t size);
/// Refers to `bytes`, which must outlast the use of the string.
void TF_StringAssignView(TF_TString* string, const char* bytes, size_t size);
const char* TF_StringGetDataPointer(const TF_TString* string);
size_t TF_StringGetSize(const TF_TString* string);
size_t TF_StringGetCapacity(const TF_TString* string);  ///< 0 unless it is small or large.
TF_TString_Type TF_StringGetType(const TF_TString* string);

// The names under which TensorFlow's headers also have these, inline.
#define TF_TString_Init TF_StringInit
#define TF_TString_Dealloc TF_StringDealloc
#define TF_TString_Copy TF_StringCopy
#define TF_TString_AssignView TF_StringAssignView
#define TF_TString_GetDataPointer TF_StringGetDataPointer
#define TF_TString_GetSize TF_StringGetSize
#define TF_TString_GetCapacity TF_StringGetCapacity
#define TF_TString_GetType TF_StringGetType

// Tensors -----------------------------------------------------------------------------------------

/// A TF_Tensor can have any of these, but a run only those of ebb::DType. The output of a reference
/// variable has the value of its element type plus 100.
typedef enum TF_DataType
#ifdef __cplusplus
    : int
#endif
{ TF_FLOAT = 1,
  TF_DOUBLE = 2,
  TF_INT32 = 3,
  TF_UINT8 = 4,
  TF_INT16 = 5,
  TF_INT8 = 6,
  TF_STRING = 7,
  TF_COMPLEX64 = 8,
  TF_COMPLEX = 8,
  TF_INT64 = 9,
  TF_BOOL = 10,
  TF_QINT8 = 11,
  TF_QUINT8 = 12,
  TF_QINT32 = 13,
  TF_BFLOAT16 = 14,
  TF_QINT16 = 15,
  TF_QUINT16 = 16,
  TF_UINT16 = 17,
  TF_COMPLEX128 = 18,
  TF_HALF = 19,
  TF_RESOURCE = 20,
  TF_VARIANT = 21,
  TF_UINT32 = 22,
  TF_UINT64 = 23,
  TF_FLOAT8_E5M2 = 24,
  TF_FLOAT8_E4M3FN = 25,
  TF_FLOAT8_E4M3FNUZ = 26,
  TF_FLOAT8_E4M3B11FNUZ = 27,
  TF_FLOAT8_E5M2FNUZ = 28,
  TF_INT4 = 29,
  TF_UINT4 = 30,
} TF_DataType;

/// The bytes of one element; 0 for strings, resources and variants.
size_t TF_DataTypeSize(TF_DataType type);

/// A row-major array. The elements of a TF_STRING tensor are TF_TStrings, which whoever made the
/// tensor must free: TF_DeleteTensor does so only for the tensors that this library returns.
typedef struct TF_Tensor TF_Tensor;

/// Takes over `data`, and calls `deallocator`, if given, when it has no more use for it. That is at
/// once if `data` is not aligned to TF_TensorDefaultAlignment(), since numbers are then copied; and
/// also if the result is NULL, because a size is negative or `length` bytes are too few.
TF_Tensor* TF_NewTensor(TF_DataType type, const int64_t* dims, int num_dims, void* data,
                        size_t length, void (*deallocator)(void* data, size_t length, void* arg),
                        void* deallocator_arg);
/// With `length` bytes of aligned memory, for the caller to fill. NULL as for TF_NewTensor.
TF_Tensor* TF_AllocateTensor(TF_DataType type, const int64_t* dims, int num_dims, size_t length);
void TF_DeleteTensor(TF_Tensor* tensor);

TF_DataType TF_TensorType(const TF_Tensor* tensor);
int TF_NumDims(const TF_Tensor* tensor);
int64_t TF_Dim(const TF_Tensor* tensor, int axis);  ///< -1 if there is no such axis.
int64_t TF_TensorElementCount(const TF_Tensor* tensor);
size_t TF_TensorByteSize(const TF_Tensor* tensor);
void* TF_TensorData(const TF_Tensor* tensor);  ///< The caller may write to it.
size_t TF_TensorDefaultAlignment(void);
bool TF_TensorIsAligned(const TF_Tensor* tensor);

/// Changes only the shape. A tensor with too few bytes for its shape is refused where it is used.
void TF_SetShape(TF_Tensor* tensor, const int64_t* dims, int num_dims);
/// Makes `to` share the memory of `from`, as another type and shape of the same number of bytes.
void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType type, TF_Tensor* to,
                          const int64_t* dims, int num_dims, TF_Status* status);
/// `tensor`, if it alone holds its memory and this library allocated that; otherwise NULL.
TF_Tensor* TF_TensorMaybeMove(TF_Tensor* tensor);
/// Gives `to` the type, shape and values of a serialized TensorProto.
void TF_TensorFromProto(const TF_Buffer* from, TF_Tensor* to, TF_Status* status);

// Graphs ------------------------------------------------------------------------------------------

typedef struct TF_Graph TF_Graph;
typedef struct TF_Operation TF_Operation;  ///< Belongs to its graph, as do the strings it returns.

typedef struct TF_Input {
  TF_Operation* oper;
  int index;
} TF_Input;

typedef struct TF_Output {
  TF_Operation* oper;
  int index;
} TF_Output;

TF_Graph* TF_NewGraph(void);
/// The graph and its operations live on until its sessions have been deleted too.
void TF_DeleteGraph(TF_Graph* graph);

TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name);  ///< NULL if none.
/// Each operation in turn, then NULL. Start with `*position` at 0.
TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position);

/// The rank that is known before running, or -1.
int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status);
/// Writes the sizes, with -1 for an unknown one. `num_dims` must be the rank.
void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims,
                            TF_Status* status);
/// Adds to what is known of a shape, also for later operations. Fails if it contradicts that.
void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims, int num_dims,
                            TF_Status* status);

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status);
void TF_GraphVersions(TF_Graph* graph, TF_Buffer* version_def, TF_Status* status);
/// The arguments and attributes of an op type, as an OpDef.
void TF_GraphGetOpDef(TF_Graph* graph, const char* op_type, TF_Buffer* op_def, TF_Status* status);
/// A new buffer with the OpList of every type that Ebb runs.
TF_Buffer* TF_GetAllOpList(void);

// Adding an operation -----------------------------------------------------------------------------

/// An operation in the making. Mistakes in it are reported by TF_FinishOperation.
typedef struct TF_OperationDescription TF_OperationDescription;

TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op_type, const char* name);
/// Checks the operation and adds it, or returns NULL. Either way, it deletes `description`.
/// Attributes that have defaults, or that follow from the inputs, may have been left out.
TF_Operation* TF_FinishOperation(TF_OperationDescription* description, TF_Status* status);

/// One call for each of the op's arguments, in order: a list for one such as AddN's.
void TF_AddInput(TF_OperationDescription* description, TF_Output input);
void TF_AddInputList(TF_OperationDescription* description, const TF_Output* inputs, int count);
void TF_AddControlInput(TF_OperationDescription* description, TF_Operation* input);
void TF_SetDevice(TF_OperationDescription* description, const char* device);
/// Adds "loc:@" and the name of `oper` to the attribute "_class".
void TF_ColocateWith(TF_OperationDescription* description, TF_Operation* oper);

// An attribute whose name starts with "_" may have any value, and is kept.
void TF_SetAttrString(TF_OperationDescription* description, const char* name, const void* value,
                      size_t length);
void TF_SetAttrStringList(TF_OperationDescription* description, const char* name,
                          const void* const* values, const size_t* lengths, int count);
void TF_SetAttrInt(TF_OperationDescription* description, const char* name, int64_t value);
void TF_SetAttrIntList(TF_OperationDescription* description, const char* name,
                       const int64_t* values, int count);
void TF_SetAttrFloat(TF_OperationDescription* description, const char* name, float value);
void TF_SetAttrFloatList(TF_OperationDescription* description, const char* name,
                         const float* values, int count);
void TF_SetAttrBool(TF_OperationDescription* description, const char* name, unsigned char value);
void TF_SetAttrBoolList(TF_OperationDescription* description, const char* name,
                        const unsigned char* values, int count);
void TF_SetAttrType(TF_OperationDescription* description, const char* name, TF_DataType value);
void TF_SetAttrTypeList(TF_OperationDescription* description, const char* name,
                        const TF_DataType* values, int count);
/// A size of -1 is unknown, and so is a rank of -1.
void TF_SetAttrShape(TF_OperationDescription* description, const char* name, const int64_t* dims,
                     int num_dims);
void TF_SetAttrShapeList(TF_OperationDescription* description, const char* name,
                         const int64_t* const* dims, const int* num_dims, int count);
void TF_SetAttrTensorShapeProto(TF_OperationDescription* description, const char* name,
                                const void* proto, size_t length, TF_Status* status);
void TF_SetAttrTensorShapeProtoList(TF_OperationDescription* description, const char* name,
                                    const void* const* protos, const size_t* lengths, int count,
                                    TF_Status* status);
void TF_SetAttrTensor(TF_OperationDescription* description, const char* name, TF_Tensor* value,
                      TF_Status* status);
void TF_SetAttrTensorList(TF_OperationDescription* description, const char* name,
                          TF_Tensor* const* values, int count, TF_Status* status);
/// Names a function, which an imported GraphDef has brought into the graph.
void TF_SetAttrFuncName(TF_OperationDescription* description, const char* name,
                        const char* function, size_t length);
/// Stands for an attribute of an enclosing function.
void TF_SetAttrPlaceholder(TF_OperationDescription* description, const char* name,
                           const char* placeholder);
/// Any value, as a serialized AttrValue.
void TF_SetAttrValueProto(TF_OperationDescription* description, const char* name, const void* proto,
                          size_t length, TF_Status* status);

// Looking at an operation -------------------------------------------------------------------------

const char* TF_OperationName(TF_Operation* oper);
const char* TF_OperationOpType(TF_Operation* oper);
const char* TF_OperationDevice(TF_Operation* oper);  ///< As it was asked for.
void TF_OperationToNodeDef(TF_Operation* oper, TF_Buffer* node_def, TF_Status* status);

// Inputs and outputs are numbered through all lists. Where an index is out of range, a type or a
// count is 0 and an operation is NULL.
int TF_OperationNumInputs(TF_Operation* oper);
int TF_OperationNumOutputs(TF_Operation* oper);
TF_DataType TF_OperationInputType(TF_Input input);
TF_DataType TF_OperationOutputType(TF_Output output);
/// How many inputs or outputs the op's argument of this name stands for; -1 on failure.
int TF_OperationInputListLength(TF_Operation* oper, const char* argument, TF_Status* status);
int TF_OperationOutputListLength(TF_Operation* oper, const char* argument, TF_Status* status);
TF_Output TF_OperationInput(TF_Input input);  ///< What it is connected to.
void TF_OperationAllInputs(TF_Operation* oper, TF_Output* inputs, int room);

// Those that fill an array write no more than `room` entries, and return how many there are.
int TF_OperationOutputNumConsumers(TF_Output output);
int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int room);
int TF_OperationNumControlInputs(TF_Operation* oper);
int TF_OperationGetControlInputs(TF_Operation* oper, TF_Operation** inputs, int room);
int TF_OperationNumControlOutputs(TF_Operation* oper);
int TF_OperationGetControlOutputs(TF_Operation* oper, TF_Operation** outputs, int room);

typedef enum TF_AttrType {
  TF_ATTR_STRING = 0,
  TF_ATTR_INT = 1,
  TF_ATTR_FLOAT = 2,
  TF_ATTR_BOOL = 3,
  TF_ATTR_TYPE = 4,
  TF_ATTR_SHAPE = 5,
  TF_ATTR_TENSOR = 6,
  TF_ATTR_PLACEHOLDER = 7,
  TF_ATTR_FUNC = 8,
} TF_AttrType;

/// What a caller needs to make room for an attribute's value.
typedef struct TF_AttrMetadata {
  unsigned char is_list;
  int64_t list_size;   ///< -1 unless it is a list.
  TF_AttrType type;    ///< Of the value, or of each in the list.
  int64_t total_size;  ///< The bytes of all its strings or the axes of all its shapes; else -1.
} TF_AttrMetadata;

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* oper, const char* name,
                                            TF_Status* status);
int TF_OperationGetNumAttrs(TF_Operation* oper);
int TF_OperationGetAttrNameLength(TF_Operation* oper, int index);  ///< -1 if out of range.
/// Writes the name without a final zero.
void TF_OperationGetAttrName(TF_Operation* oper, int index, char* name, TF_Status* status);

// These fail if the attribute is missing or of another type. They write no more than `room` bytes
// or entries, and no final zero.
void TF_OperationGetAttrString(TF_Operation* oper, const char* name, void* value, size_t room,
                               TF_Status* status);
/// The strings go into `storage`, which must hold them all, and `values` point to them there.
void TF_OperationGetAttrStringList(TF_Operation* oper, const char* name, void** values,
                                   size_t* lengths, int room, void* storage, size_t storage_size,
                                   TF_Status* status);
void TF_OperationGetAttrInt(TF_Operation* oper, const char* name, int64_t* value,
                            TF_Status* status);
void TF_OperationGetAttrIntList(TF_Operation* oper, const char* name, int64_t* values, int room,
                                TF_Status* status);
void TF_OperationGetAttrFloat(TF_Operation* oper, const char* name, float* value,
                              TF_Status* status);
void TF_OperationGetAttrFloatList(TF_Operation* oper, const char* name, float* values, int room,
                                  TF_Status* status);
void TF_OperationGetAttrBool(TF_Operation* oper, const char* name, unsigned char* value,
                             TF_Status* status);
void TF_OperationGetAttrBoolList(TF_Operation* oper, const char* name, unsigned char* values,
                                 int room, TF_Status* status);
void TF_OperationGetAttrType(TF_Operation* oper, const char* name, TF_DataType* value,
                             TF_Status* status);
void TF_OperationGetAttrTypeList(TF_Operation* oper, const char* name, TF_DataType* values,
                                 int room, TF_Status* status);
void TF_OperationGetAttrShape(TF_Operation* oper, const char* name, int64_t* dims, int room,
                              TF_Status* status);
/// The sizes go into `storage`, which must hold them all, and `dims` point to them there.
void TF_OperationGetAttrShapeList(TF_Operation* oper, const char* name, int64_t** dims,
                                  int* num_dims, int room, int64_t* storage, int storage_size,
                                  TF_Status* status);
void TF_OperationGetAttrTensorShapeProto(TF_Operation* oper, const char* name, TF_Buffer* value,
                                         TF_Status* status);
void TF_OperationGetAttrValueProto(TF_Operation* oper, const char* name, TF_Buffer* value,
                                   TF_Status* status);
// The caller deletes the buffers and tensors that these give.
void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* oper, const char* name,
                                             TF_Buffer** values, int room, TF_Status* status);
void TF_OperationGetAttrTensor(TF_Operation* oper, const char* name, TF_Tensor** value,
                               TF_Status* status);
void TF_OperationGetAttrTensorList(TF_Operation* oper, const char* name, TF_Tensor** values,
                                   int room, TF_Status* status);

// Importing a GraphDef ----------------------------------------------------------------------------

/// Names in the options are those of the GraphDef, without the prefix.
typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions(void);
void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options);
/// Names become "prefix/name".
void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix);
/// For the nodes that have none.
void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options,
                                              const char* device);
/// A name, or a prefix, that is taken gets a suffix such as "_1". Otherwise it is an error.
void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* options,
                                              unsigned char uniquify);
void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* options,
                                               unsigned char uniquify);
/// The nodes that read `name:index` read `replacement` instead, which is already in the graph.
void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options, const char* name,
                                             int index, TF_Output replacement);
/// Likewise for the nodes that have `name` as a control input.
void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions* options,
                                                    const char* name, TF_Operation* replacement);
/// Every imported operation will run after `oper`.
void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions* options,
                                                  TF_Operation* oper);
/// Asks for what `name:index`, or `name`, has become.
void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* options, const char* name,
                                             int index);
void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* options,
                                                const char* name);
int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* options);
int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* options);

/// It owns the arrays that it gives.
typedef struct TF_ImportGraphDefResults TF_ImportGraphDefResults;

void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results);
void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results, int* count,
                                           TF_Output** outputs);
void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results, int* count,
                                              TF_Operation*** opers);
/// The input mappings for outputs that the GraphDef neither has nor reads.
void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults* results,
                                                        int* count, const char*** names,
                                                        int** indices);

/// Adds the nodes and functions of a binary GraphDef. Ops that Ebb lacks are imported too: only a
/// run that needs them fails. If the import fails, it adds no node, but may have added functions.
void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                            const TF_ImportGraphDefOptions* options, TF_Status* status);
/// `count` must be the number of outputs that the options ask for.
void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options,
                                             TF_Output* outputs, int count, TF_Status* status);
/// New results, or NULL on failure.
TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(TF_Graph* graph,
                                                            const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options,
                                                            TF_Status* status);

// Gradients ---------------------------------------------------------------------------------------

/// Adds operations for the gradient of sum(y) by each of `x`, and writes their outputs to `dy`.
/// `dx` is NULL, or has for each y the weights of its elements in that sum. It is an error if no
/// gradient reaches some x.
void TF_AddGradients(TF_Graph* graph, TF_Output* y, int ny, TF_Output* x, int nx, TF_Output* dx,
                     TF_Status* status, TF_Output* dy);
/// The new names start with "prefix/", which none may yet. NULL picks "gradients", or
/// "gradients_1" and so on.
void TF_AddGradientsWithPrefix(TF_Graph* graph, const char* prefix, TF_Output* y, int ny,
                               TF_Output* x, int nx, TF_Output* dx, TF_Status* status,
                               TF_Output* dy);

// Sessions ----------------------------------------------------------------------------------------

typedef struct TF_SessionOptions TF_SessionOptions;

TF_SessionOptions* TF_NewSessionOptions(void);
void TF_DeleteSessionOptions(TF_SessionOptions* options);
/// Only "", this process, makes a session.
void TF_SetTarget(TF_SessionOptions* options, const char* target);
/// Of a serialized ConfigProto, it uses intra_op_parallelism_threads and allow_soft_placement.
void TF_SetConfig(TF_SessionOptions* options, const void* proto, size_t length, TF_Status* status);

/// Holds the values of a graph's variables. The graph may grow between runs.
typedef struct TF_Session TF_Session;

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status);
/// Cancels the runs in progress and refuses later ones.
void TF_CloseSession(TF_Session* session, TF_Status* status);
void TF_DeleteSession(TF_Session* session, TF_Status* status);

/// Feeds `input_values` to `inputs`, runs `targets`, and writes a new tensor for each of `outputs`
/// to `output_values`: all NULL on failure. The caller deletes those, and keeps the inputs.
/// `run_options` and `run_metadata` may be NULL; the first is checked but has no effect, and the
/// second stays empty.
void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* inputs,
                   TF_Tensor* const* input_values, int num_inputs, const TF_Output* outputs,
                   TF_Tensor** output_values, int num_outputs, const TF_Operation* const* targets,
                   int num_targets, TF_Buffer* run_metadata, TF_Status* status);

/// It owns the strings that it gives.
typedef struct TF_DeviceList TF_DeviceList;

TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status);
void TF_DeleteDeviceList(TF_DeviceList* list);
int TF_DeviceListCount(const TF_DeviceList* list);
/// "/job:localhost/replica:0/task:0/device:CPU:0"
const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status);
const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status);  ///< "CPU"
int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index, TF_Status* status);
/// A number, never 0, that differs from one session to the next.
uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index, TF_Status* status);

#ifdef __cplusplus
}
#endif
