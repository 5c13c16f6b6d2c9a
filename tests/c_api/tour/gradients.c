// TF_AddGradients. The two libraries add different operations, so only their values are printed.
#include "tour.h"

static void print_scope(const char* label, TF_Output output) {
  const char* name = TF_OperationName(output.oper);
  printf("%s: in \"%.*s\", type %d\n", label, (int)strcspn(name, "/"), name,
         TF_OperationOutputType(output));
}

static TF_Tensor* batch(void) { return FLOATS(DIMS(3, 2), 1, 2, -1, 0.5F, 0, -3); }

static void network(void) {
  TF_Graph* graph = TF_NewGraph();
  TF_Output x = placeholder(graph, "x", TF_FLOAT, DIMS(-1, 2));
  const TF_Output w = constant(graph, "w", FLOATS(DIMS(2, 2), 0.5F, -1, 0.25F, 0.75F));
  const TF_Output b = constant(graph, "b", FLOATS(DIMS(2), 0.1F, -0.2F));
  const TF_Output axes = constant(graph, "axes", INTS(DIMS(2), 0, 1));
  const TF_Output product = apply(graph, "MatMul", "product", OUTPUTS(x, w));
  TF_Output sum = apply(graph, "Add", "sum", OUTPUTS(product, b));
  TF_Output y = apply(graph, "Tanh", "y", OUTPUTS(sum));
  const TF_Output positive = apply(graph, "Relu", "positive", OUTPUTS(sum));
  const TF_Output both = apply(graph, "Mul", "both", OUTPUTS(y, positive));
  TF_Output loss = apply(graph, "Mean", "loss", OUTPUTS(both, axes));
  TF_Session* session = open_session(graph);

  TF_Output dy[3];
  TF_AddGradients(graph, &loss, 1, OUTPUTS(w, b, x), NULL, status, dy);
  expect_ok("gradients");
  print_scope("first", dy[0]);
  print_run("of the loss", session, FEEDS({x, batch()}), dy, 3, NULL);

  TF_Output weights[] = {constant(graph, "dy", FLOATS(DIMS(3, 2), 1, 0, 0, 2, -1, 1)),
                         constant(graph, "dloss", FLOATS(SCALAR, 10))};
  TF_AddGradients(graph, OUTPUTS(y, loss), OUTPUTS(w, sum), weights, status, dy);
  expect_ok("gradients with dx");
  print_scope("second", dy[0]);
  print_run("of two, weighted", session, FEEDS({x, batch()}), dy, 2, NULL);

  TF_Output cube = apply(graph, "Square", "square", OUTPUTS(x));
  cube = apply(graph, "Mul", "cube", OUTPUTS(cube, x));
  // TensorFlow cannot differentiate the ones that it would put in.
  TF_Output slope, ones = constant(graph, "ones", FLOATS(DIMS(3, 2), 1, 1, 1, 1, 1, 1));
  TF_AddGradientsWithPrefix(graph, "slope", &cube, 1, &x, 1, &ones, status, &slope);
  expect_ok("gradients with a prefix");
  print_scope("with a prefix", slope);
  TF_AddGradientsWithPrefix(graph, "curvature", &slope, 1, &x, 1, NULL, status, dy);
  expect_ok("second derivatives");
  const TF_Output used = apply(graph, "Sub", "used", OUTPUTS(slope, dy[0]));
  print_run("3x^2, 6x and their difference", session, FEEDS({x, batch()}),
            OUTPUTS(slope, dy[0], used), NULL);

  TF_AddGradientsWithPrefix(graph, "slope", &cube, 1, &x, 1, NULL, status, dy);
  print_code("a prefix that is taken");
  TF_AddGradientsWithPrefix(graph, "cube", &cube, 1, &x, 1, NULL, status, dy);
  print_code("a prefix that is a name");
  TF_AddGradients(graph, &cube, 1, OUTPUTS(x, w), NULL, status, dy);
  print_code("an unconnected input");
  close_session(session);

  // The gradients are part of the graph like any other operation.
  TF_Buffer* graph_def = TF_NewBuffer();
  TF_GraphToGraphDef(graph, graph_def, status);
  expect_ok("exporting gradients");
  TF_Graph* copy = TF_NewGraph();
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_GraphImportGraphDef(copy, graph_def, options, status);
  expect_ok("importing gradients");
  session = open_session(copy);
  print_run("in a copy", session, FEEDS({named(copy, "x"), batch()}), OUTPUTS(named(copy, "used")),
            NULL);
  close_session(session);
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteBuffer(graph_def);
  TF_DeleteGraph(copy);
  TF_DeleteGraph(graph);
}

static void descent(const char* variable_type) {
  const int resource = strcmp(variable_type, "VarHandleOp") == 0;
  TF_Graph* graph = TF_NewGraph();
  TF_OperationDescription* description = TF_NewOperation(graph, variable_type, "v");
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", DIMS(2));
  const TF_Output v = finish(description);
  TF_Output value = v;
  if (resource) {
    description = start(graph, "ReadVariableOp", "value", OUTPUTS(v));
    TF_SetAttrType(description, "dtype", TF_FLOAT);
    value = finish(description);
  }
  const TF_Output first = constant(graph, "first", FLOATS(DIMS(2), 1, -2));
  const TF_Output goal = constant(graph, "goal", FLOATS(DIMS(2), 3, 4));
  const TF_Output rate = constant(graph, "rate", FLOATS(SCALAR, 0.2F));
  const TF_Output init =
      apply(graph, resource ? "AssignVariableOp" : "Assign", "init", OUTPUTS(v, first));
  TF_Output loss = apply(graph, "SquaredDifference", "loss", OUTPUTS(value, goal));
  TF_Output gradient;
  TF_AddGradients(graph, &loss, 1, &value, 1, NULL, status, &gradient);
  expect_ok("the gradient by a variable");
  const TF_Output step =
      apply(graph, resource ? "ResourceApplyGradientDescent" : "ApplyGradientDescent", "step",
            OUTPUTS(v, rate, gradient));

  TF_Session* session = open_session(graph);
  print_run(variable_type, session, NONE, NONE, init.oper);
  for (int i = 0; i < 3; ++i) {
    print_run("a step", session, NONE, OUTPUTS(gradient), step.oper);
    print_run("after it", session, NONE, OUTPUTS(value), NULL);
  }
  close_session(session);
  TF_DeleteGraph(graph);
}

void tour_gradients(void) {
  network();
  descent("VariableV2");
  descent("VarHandleOp");
}
