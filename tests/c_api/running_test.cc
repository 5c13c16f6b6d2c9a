// What the tour cannot compare with TensorFlow: memory, threads, and gradients that it lacks.
#include <cmath>
#include <thread>

#include "fixture.h"

namespace {

using testing::ElementsAre;
using testing::FloatNear;

TEST_F(CApi, GivesResultsThatShareNoMemory) {
  const TF_Output x = placeholder("x"), c = constant("c", floats({32}, std::vector(32, 1.0F)));
  const Owned<TF_Tensor> fed = floats({32}, std::vector(32, 2.0F));
  for (const TF_Output output : {x, c}) {
    const Owned<TF_Tensor> first = fetch(output, {{x, fed}});
    const std::vector<float> before = values_of(first);
    ASSERT_EQ(before.size(), 32);
    EXPECT_EQ(TF_TensorMaybeMove(first.get()), first.get());
    static_cast<float*>(TF_TensorData(first.get()))[0] = -1;
    EXPECT_EQ(values_of(fetch(output, {{x, fed}})), before);
  }
}

TEST_F(CApi, AdvisesOnlyWhatCCanDo) {
  TF_OperationDescription* variable = start("VariableV2", "v");
  TF_SetAttrType(variable, "dtype", TF_FLOAT);
  TF_SetAttrShape(variable, "shape", nullptr, 0);
  fetch(finish(variable));
  EXPECT_THAT(status, FailedWith(TF_FAILED_PRECONDITION, "Run its initializer"));

  TF_OperationDescription* far = start("Neg", "far", {constant("c", floats({}, {1}))});
  TF_SetDevice(far, "/gpu:99");
  fetch(finish(far));
  EXPECT_THAT(status, FailedWith(TF_INVALID_ARGUMENT, "allow_soft_placement"));
}

TEST_F(CApi, TakesAnyByteButZeroAsTrue) {
  const TF_Output x = placeholder("x", TF_BOOL), y = finish(start("LogicalNot", "y", {x}));
  const Owned<TF_Tensor> result = fetch(y, {{x, tensor_of<uint8_t>(TF_BOOL, {3}, {0, 1, 254})}});
  EXPECT_THAT(values_of<uint8_t>(result), ElementsAre(1, 0, 0));
}

TEST_F(CApi, ReadsListedElementsOfADtypeThatEbbLacks) {
  // dtype: DT_INT16, tensor_shape {dim {size: 3}}, int_val: [300, 7]
  const char bytes[] = "\x08\x05\x12\x04\x12\x02\x08\x03\x3a\x03\xac\x02\x07";
  const TF_Buffer proto{bytes, sizeof(bytes) - 1, nullptr};
  const Owned<TF_Tensor> tensor = floats({}, {0});
  TF_TensorFromProto(&proto, tensor.get(), status);
  EXPECT_THAT(values_of<int16_t>(tensor), ElementsAre(300, 7, 7));
}

TEST_F(CApi, CopiesAStringFromItself) {
  const std::string text(40, 'a');
  TF_TString string;
  TF_StringInit(&string);
  TF_StringCopy(&string, (text + "end").data(), 43);
  for (const size_t size : {30, 5}) {
    const char* end = TF_StringGetDataPointer(&string) + TF_StringGetSize(&string);
    TF_StringCopy(&string, end - size, size);
    EXPECT_EQ(TF_StringGetDataPointer(&string), text.substr(0, size - 3) + "end");
  }
  TF_StringDealloc(&string);
}

TEST_F(CApi, BuildsAndRunsOnSeveralThreads) {
  const TF_Output x = placeholder("x");
  const auto work = [&](int thread) {
    const Owned<TF_Status> own = new_status();
    TF_Output y = x;
    for (int i = 0; i < 20; ++i) {
      const std::string name = std::to_string(thread) + '/' + std::to_string(i);
      y = {TF_FinishOperation(start("AddV2", name, {y, x}), own.get()), 0};
      EXPECT_THAT(values_of(fetch(y, {{x, floats({}, {3})}}, own.get())), ElementsAre(3 * i + 6));
    }
  };
  {
    const std::jthread threads[] = {std::jthread(work, 0), std::jthread(work, 1),
                                    std::jthread(work, 2)};
  }
  EXPECT_EQ(TF_OperationOutputNumConsumers(x), 3 * 21);
}

TEST_F(CApi, DifferentiatesALoopAndABranchAndExportsTheResult) {
  import(file_content(EBB_LOOP));
  const std::string slope = TF_OperationName(
      finish(start("Identity", "slope", {gradient(named("chosen"), named("x"))})).oper);
  ASSERT_THAT(status, Succeeded());
  TF_ImportGraphDefOptionsSetPrefix(import_options, "copy");
  import(exported());
  ASSERT_THAT(status, Succeeded());
  for (const std::string scope : {"", "copy/"}) {
    const auto at = [&](int n) {
      return values_of(fetch(named((scope + slope).c_str()),
                             {{named((scope + "x").c_str()), floats({2}, {0.5, -1})},
                              {named((scope + "n").c_str()), tensor_of<int>(TF_INT32, {}, {n})}}));
    };
    EXPECT_THAT(at(1), ElementsAre(-1, -1)) << TF_Message(status);           // Of -x.
    EXPECT_THAT(at(3), ElementsAre(FloatNear(0.75 * std::cos(0.125), 1e-6),  // Of sin(x^3).
                                   FloatNear(3 * std::cos(1), 1e-6)));
  }
}

TEST_F(CApi, DifferentiatesALoopAgainAndAgain) {
  import(file_content(EBB_LOOP));
  const TF_Output x = named("x"), slope = gradient(named("power"), x);
  const TF_Output same_slope = gradient(named("power"), x), curvature = gradient(slope, x);
  ASSERT_THAT(status, Succeeded());
  const Feeds cube{{x, floats({2}, {2, -1})}, {named("n"), tensor_of<int>(TF_INT32, {}, {3})}};
  EXPECT_THAT(values_of(fetch(slope, cube)), ElementsAre(12, 3));
  EXPECT_THAT(values_of(fetch(same_slope, cube)), ElementsAre(12, 3));
  EXPECT_THAT(values_of(fetch(curvature, cube)), ElementsAre(12, -6));
}

TEST_F(CApi, ListsTheOpsThatItRuns) {
  const Owned<TF_Buffer> list(TF_GetAllOpList(), TF_DeleteBuffer);
  const std::string all(static_cast<const char*>(list->data), list->length);
  const auto is_listed = [&](const char* type) {
    const Owned<TF_Buffer> one(TF_NewBuffer(), TF_DeleteBuffer);
    TF_GraphGetOpDef(graph, type, one.get(), status);
    return all.find(static_cast<const char*>(one->data), 0, one->length) != std::string::npos;
  };
  EXPECT_TRUE(is_listed("MatMul"));
  EXPECT_TRUE(is_listed("ResourceApplyAdam"));
  EXPECT_FALSE(is_listed("RestoreV2"));
}

TEST_F(CApi, DifferentiatesByAVariablesHandle) {
  import(file_content(EBB_SPIRALS));
  const TF_Output by_bias = gradient(named("loss"), named("third/Variable_1"));
  ASSERT_THAT(status, Succeeded());
  run(named("init").oper);
  const Feeds origin{{named("points"), floats({1, 2}, {0, 0})},
                     {named("labels"), tensor_of<int32_t>(TF_INT32, {1}, {2})}};
  const auto third = FloatNear(1 / 3.0, 1e-6);  // Each chance, less 1 for the label.
  EXPECT_THAT(values_of(fetch(by_bias, origin)),
              ElementsAre(third, third, FloatNear(-2 / 3.0, 1e-6)));
}

TEST_F(CApi, HoldsLaterOperationsToAShapeThatWasSet) {
  const TF_Output x = placeholder("x");
  const int64_t two = 2;
  TF_GraphSetTensorShape(graph, x, &two, 1, status);
  const TF_Output y = finish(start("Square", "y", {x})), slope = gradient(y, x);
  EXPECT_THAT(values_of(fetch(slope, {{x, floats({2}, {3, -4})}})), ElementsAre(6, -8));
  fetch(y, {{x, floats({3}, {1, 2, 3})}});
  EXPECT_THAT(status, FailedWith(TF_INVALID_ARGUMENT, "[2]"));
}

}  // namespace
