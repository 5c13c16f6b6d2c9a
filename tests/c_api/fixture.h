// A graph, a session and shorthands for the C API.
#pragma once

#include <gmock/gmock.h>

#include <cstring>
#include <fstream>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "ebb/c_api.h"

template <class T>
using Owned = std::shared_ptr<T>;

inline Owned<TF_Status> new_status() { return {TF_NewStatus(), TF_DeleteStatus}; }

template <class T>
Owned<TF_Tensor> tensor_of(TF_DataType type, std::vector<int64_t> dims, std::vector<T> values) {
  const size_t bytes = values.size() * sizeof(T);
  TF_Tensor* tensor = TF_AllocateTensor(type, dims.data(), dims.size(), bytes);
  std::memcpy(TF_TensorData(tensor), values.data(), bytes);
  return {tensor, TF_DeleteTensor};
}

inline Owned<TF_Tensor> floats(std::vector<int64_t> dims, std::vector<float> values) {
  return tensor_of(TF_FLOAT, std::move(dims), std::move(values));
}

template <class T = float>
std::vector<T> values_of(const Owned<TF_Tensor>& tensor) {
  if (tensor == nullptr) return {};
  const T* first = static_cast<const T*>(TF_TensorData(tensor.get()));
  return {first, first + TF_TensorByteSize(tensor.get()) / sizeof(T)};
}

inline std::string file_content(const char* path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

MATCHER_P2(FailedWith, code, part, "") {
  *result_listener << TF_GetCode(arg) << ": " << TF_Message(arg);
  return TF_GetCode(arg) == code && std::strstr(TF_Message(arg), part) != nullptr;
}

MATCHER(Succeeded, "") {
  *result_listener << TF_Message(arg);
  return TF_GetCode(arg) == TF_OK;
}

class CApi : public testing::Test {
 protected:
  using Feeds = std::vector<std::pair<TF_Output, Owned<TF_Tensor>>>;

  CApi() {
    const Owned<TF_SessionOptions> options(TF_NewSessionOptions(), TF_DeleteSessionOptions);
    session = TF_NewSession(graph, options.get(), status);
  }
  ~CApi() override {
    TF_DeleteSession(session, status);
    TF_DeleteImportGraphDefOptions(import_options);
    TF_DeleteGraph(graph);
    TF_DeleteStatus(status);
  }

  TF_OperationDescription* start(const char* type, const std::string& name,
                                 const std::vector<TF_Output>& inputs = {}) const {
    TF_OperationDescription* description = TF_NewOperation(graph, type, name.c_str());
    for (const TF_Output input : inputs) TF_AddInput(description, input);
    return description;
  }
  TF_Output finish(TF_OperationDescription* description) const {
    return {TF_FinishOperation(description, status), 0};
  }
  TF_Output placeholder(const char* name, TF_DataType type = TF_FLOAT) const {
    TF_OperationDescription* description = start("Placeholder", name);
    TF_SetAttrType(description, "dtype", type);
    return finish(description);
  }
  TF_Output constant(const char* name, const Owned<TF_Tensor>& value) const {
    TF_OperationDescription* description = start("Const", name);
    TF_SetAttrType(description, "dtype", TF_TensorType(value.get()));
    TF_SetAttrTensor(description, "value", value.get(), status);
    return finish(description);
  }
  TF_Output named(const char* name) const { return {TF_GraphOperationByName(graph, name), 0}; }
  void import(const std::string& bytes) const {
    const TF_Buffer buffer{bytes.data(), bytes.size(), nullptr};
    TF_GraphImportGraphDef(graph, &buffer, import_options, status);
  }
  std::string exported() const {
    const Owned<TF_Buffer> buffer(TF_NewBuffer(), TF_DeleteBuffer);
    TF_GraphToGraphDef(graph, buffer.get(), status);
    return {static_cast<const char*>(buffer->data), buffer->length};
  }
  TF_Output gradient(TF_Output y, TF_Output x) const {
    TF_Output dy{};
    TF_AddGradients(graph, &y, 1, &x, 1, nullptr, status, &dy);
    return dy;
  }
  int operation_count() const {
    size_t position = 0;
    int count = 0;
    while (TF_GraphNextOperation(graph, &position) != nullptr) ++count;
    return count;
  }

  /// Null on failure.
  Owned<TF_Tensor> fetch(TF_Output output, const Feeds& feeds = {}, TF_Status* to = nullptr) const {
    std::vector<TF_Output> inputs;
    std::vector<TF_Tensor*> values;
    for (const auto& [input, value] : feeds) {
      inputs.push_back(input);
      values.push_back(value.get());
    }
    TF_Tensor* result = nullptr;
    TF_SessionRun(session, nullptr, inputs.data(), values.data(), inputs.size(), &output, &result,
                  1, nullptr, 0, nullptr, to != nullptr ? to : status);
    return {result, TF_DeleteTensor};
  }
  void run(const TF_Operation* target) const {
    TF_SessionRun(session, nullptr, nullptr, nullptr, 0, nullptr, nullptr, 0, &target, 1, nullptr,
                  status);
  }

  TF_Status* status = TF_NewStatus();
  TF_Graph* graph = TF_NewGraph();
  TF_ImportGraphDefOptions* import_options = TF_NewImportGraphDefOptions();
  TF_Session* session;
};
