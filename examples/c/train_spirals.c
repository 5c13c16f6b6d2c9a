// Trains a graph that was defined in Python, by export_spirals.py, to tell three spirals apart.
// Nothing but the header's name is particular to Ebb.
//
//     train_spirals examples/c/spirals.pb
#include <ebb/c_api.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { kClasses = 3, kBatch = 64, kSteps = 1000, kTestPoints = 1000 };

static TF_Status* status;

static void die(const char* what, const char* why) {
  fprintf(stderr, "%s: %s\n", what, why);
  exit(1);
}

static void check(const char* what) {
  if (TF_GetCode(status) != TF_OK) die(what, TF_Message(status));
}

static TF_Graph* read_graph(const char* path) {
  FILE* file = fopen(path, "rb");
  if (file == NULL || fseek(file, 0, SEEK_END) != 0) die(path, "cannot open it");
  const size_t length = (size_t)ftell(file);
  void* bytes = malloc(length);
  rewind(file);
  if (bytes == NULL || fread(bytes, 1, length, file) != length) die(path, "cannot read it");
  fclose(file);

  TF_Graph* graph = TF_NewGraph();
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_GraphImportGraphDef(graph, &(TF_Buffer){bytes, length, NULL}, options, status);
  check(path);
  TF_DeleteImportGraphDefOptions(options);
  free(bytes);
  return graph;
}

static TF_Operation* find(TF_Graph* graph, const char* name) {
  TF_Operation* oper = TF_GraphOperationByName(graph, name);
  if (oper == NULL) die(name, "the graph has no such operation");
  return oper;
}

static double uniform(void) { return rand() / (double)RAND_MAX; }

// Makes the tensors of `count` random points and of the spirals that they lie on.
static void draw(int count, TF_Tensor* batch[2]) {
  const int64_t dims[] = {count, 2};
  batch[0] = TF_AllocateTensor(TF_FLOAT, dims, 2, sizeof(float) * count * 2);
  batch[1] = TF_AllocateTensor(TF_INT32, dims, 1, sizeof(int32_t) * count);
  float* points = TF_TensorData(batch[0]);
  int32_t* labels = TF_TensorData(batch[1]);
  for (int i = 0; i < count; ++i) {
    labels[i] = i % kClasses;
    const double radius = 0.2 + 2 * uniform();
    const double angle = 2 * acos(-1) * labels[i] / kClasses + 2.5 * radius + uniform();
    points[2 * i] = (float)(radius * cos(angle));
    points[2 * i + 1] = (float)(radius * sin(angle));
  }
}

static double accuracy(const float* logits, const int32_t* labels, int count) {
  int right = 0;
  for (int i = 0; i < count; ++i, logits += kClasses) {
    int best = 0;
    for (int k = 1; k < kClasses; ++k) best = logits[k] > logits[best] ? k : best;
    right += best == labels[i];
  }
  return (double)right / count;
}

int main(int argc, char** argv) {
  if (argc != 2) die("usage", "train_spirals GRAPH.pb");
  status = TF_NewStatus();
  TF_Graph* graph = read_graph(argv[1]);
  const TF_Output inputs[] = {{find(graph, "points"), 0}, {find(graph, "labels"), 0}};
  const TF_Output loss = {find(graph, "loss"), 0}, logits = {find(graph, "logits"), 0};
  const TF_Operation *init = find(graph, "init"), *train = find(graph, "train");

  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_Session* session = TF_NewSession(graph, options, status);
  check("opening a session");
  TF_SessionRun(session, NULL, NULL, NULL, 0, NULL, NULL, 0, &init, 1, NULL, status);
  check("initializing");

  TF_Tensor *batch[2], *result;
  for (int step = 0; step < kSteps; ++step) {
    draw(kBatch, batch);
    TF_SessionRun(session, NULL, inputs, batch, 2, &loss, &result, 1, &train, 1, NULL, status);
    check("training");
    if (step % 100 == 0) printf("step %3d: loss %.4f\n", step, *(float*)TF_TensorData(result));
    TF_DeleteTensor(result);
    TF_DeleteTensor(batch[0]);
    TF_DeleteTensor(batch[1]);
  }

  draw(kTestPoints, batch);
  TF_SessionRun(session, NULL, inputs, batch, 1, &logits, &result, 1, NULL, 0, NULL, status);
  check("testing");
  printf("accuracy on new points: %.3f\n",
         accuracy(TF_TensorData(result), TF_TensorData(batch[1]), kTestPoints));
  TF_DeleteTensor(result);
  TF_DeleteTensor(batch[0]);
  TF_DeleteTensor(batch[1]);
  TF_DeleteSession(session, status);
  TF_DeleteSessionOptions(options);
  TF_DeleteGraph(graph);
  TF_DeleteStatus(status);
  return 0;
}
