// Mistakes, most of which TensorFlow does not check, get a status that names them.
#include "fixture.h"

namespace {

TEST_F(CApi, RefusesOperationsOfAnotherGraph) {
  const Owned<TF_Graph> other(TF_NewGraph(), TF_DeleteGraph);
  TF_OperationDescription* description = TF_NewOperation(other.get(), "Placeholder", "far");
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  const TF_Output far = finish(description), x = placeholder("x");
  const auto is_foreign = FailedWith(TF_INVALID_ARGUMENT, "\"far\", which is from another graph");

  finish(start("Neg", "y", {far}));
  EXPECT_THAT(status, is_foreign);
  fetch(far);
  EXPECT_THAT(status, is_foreign);
  run(far.oper);
  EXPECT_THAT(status, is_foreign);
  gradient(x, far);
  EXPECT_THAT(status, is_foreign);
  TF_GraphGetTensorNumDims(graph, far, status);
  EXPECT_THAT(status, is_foreign);
  TF_ImportGraphDefOptionsAddInputMapping(import_options, "x", 0, far);
  import("");
  EXPECT_THAT(status, is_foreign);
}

TEST_F(CApi, ReportsTheResultOfAFailureWhereItIsUsed) {
  const TF_Output failed = finish(start("Absent", "a"));
  EXPECT_THAT(status, FailedWith(TF_INVALID_ARGUMENT, "Absent \"a\""));
  finish(start("Neg", "b", {failed}));
  EXPECT_THAT(status, FailedWith(TF_INVALID_ARGUMENT, "Neg \"b\": input 0 is NULL"));
  EXPECT_EQ(fetch(failed), nullptr);
  EXPECT_THAT(status, FailedWith(TF_INVALID_ARGUMENT, "An output is NULL"));
  const TF_Output x = placeholder("x");
  fetch(x, {{x, nullptr}});
  EXPECT_THAT(status, FailedWith(TF_INVALID_ARGUMENT, "The value for \"x\" is NULL"));
}

TEST_F(CApi, KeepsTheMistakeOfASetterForTheFinish) {
  TF_OperationDescription* description = start("NoOp", "a");
  TF_SetAttrIntList(description, "_list", nullptr, -2);
  TF_SetAttrInt(description, "_fine", 1);
  EXPECT_EQ(finish(description).oper, nullptr);
  EXPECT_THAT(status, FailedWith(TF_INVALID_ARGUMENT, "is -2"));
}

TEST_F(CApi, QuietlyRefusesNamesThatAGraphDefCannotHold) {
  const auto is_not_utf8 = FailedWith(TF_INVALID_ARGUMENT, R"("_\xff" is not UTF-8)");
  testing::internal::CaptureStderr();
  TF_OperationDescription* description = start("NoOp", "a");
  TF_SetAttrInt(description, "_\xFF", 1);
  finish(description);
  EXPECT_THAT(status, is_not_utf8);

  description = start("NoOp", "a");
  TF_SetAttrFuncName(description, "_f", "_\xFF", 2);
  finish(description);
  EXPECT_THAT(status, is_not_utf8);

  description = start("NoOp", "a");
  TF_SetDevice(description, "_\xFF");
  finish(description);
  EXPECT_THAT(status, is_not_utf8);

  import("\x0A\x03\x0A\x01\xFF");  // node { name: "\377" }
  EXPECT_THAT(status, FailedWith(TF_INVALID_ARGUMENT, "Cannot read a binary"));
  EXPECT_EQ(operation_count(), 0);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(CApi, MakesNoTensorOfAnImpossibleSize) {
  const int64_t negative[] = {2, -1}, huge[] = {INT64_MAX / 2, 8};
  EXPECT_EQ(TF_AllocateTensor(TF_FLOAT, negative, 2, 64), nullptr);
  EXPECT_EQ(TF_AllocateTensor(TF_FLOAT, huge, 2, 64), nullptr);
  EXPECT_EQ(TF_AllocateTensor(TF_FLOAT, nullptr, 0, SIZE_MAX), nullptr);
  EXPECT_EQ(TF_AllocateTensor(TF_STRING, negative, 1, 47), nullptr);
}

TEST_F(CApi, RefusesAFeedWithTooFewBytes) {
  const TF_Output x = placeholder("x");
  const Owned<TF_Tensor> value = floats({2}, {1, 2});
  const int64_t more = 3;
  TF_SetShape(value.get(), &more, 1);
  fetch(x, {{x, value}});
  EXPECT_THAT(status, FailedWith(TF_INVALID_ARGUMENT, "takes 12 bytes, but it has 8"));
}

TEST_F(CApi, ConvertsNoFeed) {
  const TF_Output x = placeholder("x");
  fetch(x, {{x, tensor_of<int32_t>(TF_INT32, {}, {1})}});
  EXPECT_THAT(status, FailedWith(TF_INVALID_ARGUMENT, "is DT_INT32, but must be DT_FLOAT"));
}

TEST_F(CApi, HoldsADtypeThatEbbLacksButDoesNotRunIt) {
  const Owned<TF_Tensor> value = tensor_of<int16_t>(TF_INT16, {2}, {-1, 2});
  const TF_Output x = placeholder("x", TF_INT16), c = constant("c", value);
  ASSERT_THAT(status, Succeeded());
  EXPECT_EQ(TF_OperationOutputType(c), TF_INT16);
  fetch(c);
  EXPECT_THAT(status, FailedWith(TF_UNIMPLEMENTED, "\"c\""));
  fetch(x, {{x, value}});
  EXPECT_THAT(status, FailedWith(TF_UNIMPLEMENTED, "DT_INT16[2]"));
}

TEST_F(CApi, NamesTheUnsupportedOpsThatARunNeeds) {
  import(file_content(EBB_SPIRALS));
  run(named("save/restore_all").oper);
  EXPECT_THAT(status, FailedWith(TF_UNIMPLEMENTED, "RestoreV2"));
  fetch(named("first/Variable"));
  EXPECT_THAT(status, FailedWith(TF_UNIMPLEMENTED, "DT_RESOURCE"));
}

TEST_F(CApi, ImportsAllOfAGraphDefOrNothing) {
  const std::string whole = file_content(EBB_LOOP);
  for (size_t length = 0; length < whole.size(); length += 17) {
    const Owned<TF_Graph> fresh(TF_NewGraph(), TF_DeleteGraph);
    const TF_Buffer start{whole.data(), length, nullptr};
    TF_GraphImportGraphDef(fresh.get(), &start, import_options, status);
    if (TF_GetCode(status) == TF_OK) continue;  // It was cut between two nodes.
    size_t position = 0;
    EXPECT_EQ(TF_GraphNextOperation(fresh.get(), &position), nullptr) << length;
    EXPECT_NE(TF_GetCode(status), TF_INTERNAL) << TF_Message(status);
  }
}

TEST_F(CApi, RefusesToImportTwiceUnderOnePrefix) {
  TF_ImportGraphDefOptionsSetPrefix(import_options, "p");
  import(file_content(EBB_LOOP));
  const int once = operation_count();
  import(file_content(EBB_LOOP));
  EXPECT_THAT(status, FailedWith(TF_INVALID_ARGUMENT, "already has Placeholder \"p/x\""));
  EXPECT_EQ(operation_count(), once);
}

TEST_F(CApi, TrainsAfterAnImportThatFailedAtItsEnd) {
  const std::string bytes = file_content(EBB_SPIRALS);
  TF_ImportGraphDefOptionsAddReturnOutput(import_options, "loss", 1);
  import(bytes);
  ASSERT_THAT(status, FailedWith(TF_INVALID_ARGUMENT, "output 1 of Mean \"loss\""));
  EXPECT_EQ(operation_count(), 0);

  TF_DeleteImportGraphDefOptions(import_options);
  import_options = TF_NewImportGraphDefOptions();
  import(bytes);
  ASSERT_THAT(status, Succeeded());
  run(named("init").oper);
  // The biases start at 0, so the origin gives each of the three classes the same chance.
  const Feeds origin{{named("points"), floats({1, 2}, {0, 0})},
                     {named("labels"), tensor_of<int32_t>(TF_INT32, {1}, {2})}};
  EXPECT_THAT(values_of(fetch(named("loss"), origin)),
              testing::ElementsAre(testing::FloatEq(1.0986123F)));
}

TEST_F(CApi, AdvisesWhatACallerCanDoInC) {
  import(file_content(EBB_SPIRALS));
  fetch(named("logits"), {{named("points"), floats({1, 2}, {0, 0})}});
  EXPECT_THAT(status, FailedWith(TF_FAILED_PRECONDITION, "Run its initializer first."));
  TF_OperationDescription* description = start("NoOp", "far");
  TF_SetDevice(description, "/device:GPU:99");
  run(finish(description).oper);
  EXPECT_THAT(status, FailedWith(TF_INVALID_ARGUMENT, "Set allow_soft_placement"));
}

TEST_F(CApi, ImportsALoopOfSwitchAndMergeButDoesNotRunIt) {
  import(file_content(EBB_LOOP));
  fetch(named("counted"), {{named("n"), tensor_of<int32_t>(TF_INT32, {}, {2})}});
  EXPECT_THAT(status, FailedWith(TF_UNIMPLEMENTED, "Merge"));
}

TEST_F(CApi, RefusesAGradientThatWouldDrawAgain) {
  import(file_content(EBB_LOOP));
  const int before = operation_count();
  gradient(named("noisy"), named("x"));
  EXPECT_THAT(status, FailedWith(TF_UNIMPLEMENTED, "RandomUniform"));
  EXPECT_EQ(operation_count(), before);
}

TEST_F(CApi, AddsNothingForAnUnconnectedInput) {
  const TF_Output x = placeholder("x"), apart = placeholder("apart");
  TF_Output y = finish(start("Exp", "y", {x})), xs[] = {x, apart}, dy[2];
  TF_AddGradients(graph, &y, 1, xs, 2, nullptr, status, dy);
  EXPECT_THAT(status, FailedWith(TF_INVALID_ARGUMENT, "No gradient reaches \"apart\""));
  EXPECT_EQ(operation_count(), 3);
  EXPECT_THAT(TF_OperationName(gradient(y, x).oper), testing::StartsWith("gradients/"));
}

}  // namespace
