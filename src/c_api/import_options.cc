// The options of an import, and its results.
#include "c_api/import.h"
#include "graph_def/order.h"

using namespace ebb::c_api;

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions() {
  return new (std::nothrow) TF_ImportGraphDefOptions;
}

void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options) { delete options; }

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix) {
  keeping_mistake(options, [&] { options->prefix = given_text(prefix, "The prefix"); });
}

void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options,
                                              const char* device) {
  keeping_mistake(options, [&] { options->default_device = given_text(device, "The device"); });
}

void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* options,
                                              unsigned char uniquify) {
  options->uniquify_names = uniquify != 0;
}

void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* options,
                                               unsigned char uniquify) {
  options->uniquify_prefix = uniquify != 0;
}

void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options, const char* name,
                                             int index, TF_Output replacement) {
  keeping_mistake(options, [&] {
    options->replacements[{given_text(name, "The name to map"), index}] = replacement;
  });
}

void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions* options,
                                                    const char* name, TF_Operation* replacement) {
  constexpr int kControl = ebb::graph_def::InputName::kControl;
  TF_ImportGraphDefOptionsAddInputMapping(options, name, kControl, {replacement, kControl});
}

void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions* options,
                                                  TF_Operation* oper) {
  keeping_mistake(options, [&] { options->controls.push_back(oper); });
}

void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* options, const char* name,
                                             int index) {
  keeping_mistake(options, [&] {
    options->returned_outputs.emplace_back(given_text(name, "The name to return"), index);
  });
}

void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* options,
                                                const char* name) {
  keeping_mistake(options, [&] {
    options->returned_operations.push_back(given_text(name, "The name to return"));
  });
}

int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* options) {
  return options->returned_outputs.size();
}

int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* options) {
  return options->returned_operations.size();
}

void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results) { delete results; }

void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results, int* count,
                                           TF_Output** outputs) {
  *count = results->outputs.size();
  *outputs = results->outputs.data();
}

void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results, int* count,
                                              TF_Operation*** opers) {
  *count = results->operations.size();
  *opers = results->operations.data();
}

void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults* results,
                                                        int* count, const char*** names,
                                                        int** indices) {
  *count = results->unused_names.size();
  *names = results->unused_name_pointers.data();
  *indices = results->unused_indices.data();
}
